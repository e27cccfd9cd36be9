"""Streams that the vendors' SDKs accept, with the oddities of real providers and gateways. They use none of seamtap.

The same seed gives the same reply whatever the secret, so that one can hold a value and the other its placeholder.
"""

import json
import random


class Reply:
    def __init__(self, seed, secret):
        self.dice, self._cutter = random.Random(seed), random.Random(seed)
        words = ["a", " b", "你好", "🌍", '"', "\\", "\n", "{", "}", "\u2028", "data:", f" {secret} "]
        self.text, *commands = ("x" + "".join(self.dice.choices(words, k=self.dice.randint(0, 8))) for _ in range(4))
        self.text *= self.maybe(0.8)
        self.inputs = [{"command": each, "n": [1.5, None]} for each in commands[: self.dice.randint(not self.text, 3)]]

    def maybe(self, odds=0.35):
        return self.dice.random() < odds

    def cut(self, text):
        cuts = sorted(self._cutter.randint(1, len(text)) for _ in range(self._cutter.randint(0, 5))) if text else []
        return [text[start:end] for start, end in zip([0, *cuts], [*cuts, len(text)], strict=True)]

    def arguments(self, given):
        return json.dumps(given, ensure_ascii=self.maybe(), indent=self.dice.choice([None, 1]))

    def framed(self, events, is_named, has_comments=True):
        end, space = self.dice.choice(["\n", "\r\n"]), " " if not has_comments or self.maybe(0.7) else ""
        comment, is_ascii = f": wait{end}{end}" * (has_comments and self.maybe()), self.maybe()
        stream = ""
        for data in events:
            stream += f"event:{space}{data['type']}{end}" if is_named and data != "[DONE]" else ""
            payload = data if data == "[DONE]" else json.dumps(data, ensure_ascii=is_ascii)
            stream += f"data:{space}{payload}{end}{end}{comment}"
        return stream.encode()

    def interleaved(self, lanes):
        """Each lane in its order, and begun in theirs."""
        if not self.maybe():
            return [each for lane in lanes for each in lane]
        merged, lanes = [lane[0] for lane in lanes], [lane[1:] for lane in lanes]
        while lanes := [lane for lane in lanes if lane]:
            merged.append(self._cutter.choice(lanes).pop(0))
        return merged


def anthropic(reply):
    usage = {"input_tokens": 100, "output_tokens": 1, "cache_read_input_tokens": 40}
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": "m", "content": [], "usage": usage}
    blocks = []
    if reply.maybe():
        deltas = [{"type": "thinking_delta", "thinking": "Hm."}, {"type": "signature_delta", "signature": "c2ln"}]
        blocks.append(({"type": "thinking", "thinking": "", "signature": ""}, deltas))
    if reply.text:
        first, *rest = reply.cut(reply.text) if reply.maybe() else ["", *reply.cut(reply.text)]
        blocks.append(({"type": "text", "text": first}, [{"type": "text_delta", "text": each} for each in rest]))
    for number, given in enumerate(reply.inputs):
        start = {"type": "tool_use", "id": f"toolu_{number}", "name": "shell", "input": {}, "invented": 1}
        deltas = [{"type": "input_json_delta", "partial_json": each} for each in reply.cut(reply.arguments(given))]
        forms = [(start, deltas), (start | {"input": given}, []), (start | {"input": {"command": "old"}}, deltas)]
        blocks.append(reply.dice.choice(forms))
    if reply.inputs and reply.maybe():
        blocks.append(({"type": "text", "text": ""}, [{"type": "text_delta", "text": "After."}]))
    lanes = [
        [
            {"type": "content_block_start", "index": index, "content_block": start},
            *({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas),
            *[{"type": "ping"}] * reply.maybe(),
            {"type": "content_block_stop", "index": index},
        ]
        for index, (start, deltas) in enumerate(blocks)
    ]
    counts = reply.dice.choice([{}, {"input_tokens": None}, {"input_tokens": 0, "cache_read_input_tokens": 140}])
    ending = {"stop_reason": "tool_use" if reply.inputs else "end_turn", "stop_sequence": None}
    events = [{"type": "message_start", "message": message}, *reply.interleaved(lanes)]
    events += [{"type": "message_delta", "delta": {}, "usage": {"output_tokens": 7}}] * reply.maybe()
    events.append({"type": "message_delta", "delta": ending, "usage": {"output_tokens": 30, **counts}})
    return reply.framed(events + [{"type": "message_stop"}] * reply.maybe(0.8), is_named=True)


def chat(reply):
    nulls = {"content": None, "tool_calls": None} if reply.maybe() else {}
    deltas = [{"role": "assistant"}, *[{"reasoning_content": "Hm."}] * reply.maybe()]
    deltas += [{"content": each} for each in reply.cut(reply.text) if reply.text]
    lanes = []
    for index, given in enumerate(reply.inputs):
        first, *rest = ([""] * reply.maybe()) + reply.cut(reply.arguments(given))
        start = {"id": f"call_{index}", "type": "function", "function": {"name": "shell", "arguments": first}}
        ids = reply.dice.choice([None, "", f"call_{index}", "fresh"])
        rest = [{"function": {"arguments": each}} | ({} if ids is None else {"id": ids}) for each in rest]
        rest = [each | {"id": f"fresh_{index}_{n}"} if ids == "fresh" else each for n, each in enumerate(rest)]
        lanes.append([each | {"index": index} for each in (start, *rest)])
    fragments = reply.interleaved(lanes)
    deltas += [{"tool_calls": each} for each in ([fragments] if reply.maybe() else ([f] for f in fragments)) if each]
    deltas += [{"content": " After."}] * reply.maybe(0.2)
    choices = [{"index": 0, "delta": nulls | delta, "finish_reason": None} for delta in deltas]
    reason = reply.dice.choice(["tool_calls", "stop", None] if reply.inputs else ["stop"])
    choices += [] if reply.maybe() else [{"index": 0, "delta": {}}]
    choices[-1]["finish_reason"] = reason
    head = {"id": "c", "object": "chat.completion.chunk", "created": 1, "model": "m"}
    events = [head | {"choices": [choice]} for choice in choices]
    events += [head | {"choices": []}] * reply.maybe()
    events[-1] |= (
        {"usage": {"prompt_tokens": 9, "completion_tokens": 3, "total_tokens": 12}} if reply.maybe(0.7) else {}
    )
    return reply.framed(events + ["[DONE]"] * reply.maybe(0.6), is_named=False)


def responses(reply):
    items = [({"type": "reasoning", "id": "rs", "summary": [], "encrypted_content": "c2ln"}, {}, [])] * reply.maybe()
    if reply.text:
        part = {"type": "output_text", "text": reply.text, "annotations": []}
        steps = [
            {"type": "response.content_part.added", "part": part | {"text": ""}},
            *({"type": "response.output_text.delta", "delta": each, "logprobs": []} for each in reply.cut(reply.text)),
            *[{"type": "response.output_text.done", "text": reply.text, "logprobs": []}] * reply.maybe(0.7),
        ]
        message = {"type": "message", "id": "msg", "role": "assistant", "status": "completed", "content": [part]}
        items.append((message, {"content": []}, [step | {"content_index": 0} for step in steps]))
    for number, given in enumerate(reply.inputs):
        arguments = reply.arguments(given)
        call = {"type": "function_call", "id": f"fc_{number}", "call_id": f"call_{number}", "name": "shell"}
        steps = [{"type": "response.function_call_arguments.delta", "delta": each} for each in reply.cut(arguments)]
        steps = steps * reply.maybe(0.7)
        steps += [{"type": "response.function_call_arguments.done", "arguments": arguments}] * reply.maybe()
        items.append((call | {"arguments": arguments}, {} if reply.maybe() else {"arguments": ""}, steps))
    if reply.maybe():
        items.sort(key=lambda item: item[0]["type"] == "message")
    lanes = [
        [
            event | {"output_index": index}
            for event in (
                {"type": "response.output_item.added", "item": item | start},
                *(step | {"item_id": item["id"]} for step in steps),
                {"type": "response.output_item.done", "item": item},
            )
        ]
        for index, (item, start, steps) in enumerate(items)
    ]
    head = {"id": "resp_1", "object": "response", "model": "m", "status": "in_progress", "output": []}
    final = head | {"status": "completed", "usage": {"input_tokens": 9, "output_tokens": 3}}
    final["output"] = None if reply.maybe() else [item for item, _, _ in items]
    events = [{"type": "response.created", "response": head}, *reply.interleaved(lanes)]
    events += [*[{"type": "keepalive"}] * reply.maybe(), {"type": "response.completed", "response": final}]
    if reply.maybe(0.7):
        events = [event | {"sequence_number": number} for number, event in enumerate(events)]
    return reply.framed(events + ["[DONE]"] * reply.maybe(), is_named=reply.maybe(0.7))


def gemini(reply):
    parts = [{"text": "Hm.", "thought": True}] * reply.maybe() + [{"text": each} for each in reply.cut(reply.text)]
    for number, given in enumerate(reply.inputs):
        key = "function_call" if reply.maybe(0.15) else "functionCall"
        extra = reply.dice.choice([{}, {"thoughtSignature": "c2ln"}, {"text": None}, {"text": ""}])
        parts.append({key: {"name": "shell", "args": given} | ({"id": f"c{number}"} if reply.maybe() else {})} | extra)
    parts += [{"text": reply.dice.choice(["", " After."])}] * reply.maybe()
    groups = [parts] if reply.maybe() else [[part] for part in parts]
    index = {"index": 0} if reply.maybe() else {}
    candidates = [{"content": {"role": "model", "parts": group}, **index} for group in groups]
    candidates += [dict(index)] * reply.maybe()
    candidates[-1] |= {} if reply.inputs and reply.maybe() else {"finishReason": "STOP"}
    events = [{"candidates": [candidate], "modelVersion": "m"} for candidate in candidates] + [{}] * reply.maybe()
    events[-1] = events[-1] | {"usageMetadata": {"promptTokenCount": 9, "candidatesTokenCount": 3}}
    return reply.framed(events, is_named=False, has_comments=False)


MAKERS = {"anthropic": anthropic, "openai-chat": chat, "openai-responses": responses, "gemini": gemini}
