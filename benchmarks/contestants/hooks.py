"""One job, as a seamtap hook and as a mitmproxy addon: cut each tool result, and say how many were looked at."""

import json

KEPT = 4_000


def cut(text: str, among: int) -> str:
    return f"{text[:KEPT]}\n[cut, one of {among}]"


def trim(envelope: dict) -> dict:
    for result in envelope["results"]:
        result["content"] = cut(result["content"], len(envelope["results"]))
    return envelope


def request(flow) -> None:
    body = json.loads(flow.request.content)
    blocks = (
        block for message in body["messages"] if isinstance(message["content"], list) for block in message["content"]
    )
    results = [block for block in blocks if block["type"] == "tool_result"]
    for result in results:
        result["content"] = cut(result["content"], len(results))
    flow.request.content = json.dumps(body).encode()


def responseheaders(flow) -> None:
    flow.response.stream = True
