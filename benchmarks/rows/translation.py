"""CPU time for the next turn of a 1 MB conversation on a provider of another format, with its record."""

import json
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

from benchmarks.arena import Arena
from benchmarks.contestants.litellm import LiteLLM
from benchmarks.contestants.seamtap import Seamtap
from benchmarks.conversation import FORMATS, Conversation
from benchmarks.result import Result

ALONE = True  # each direction starts its own pair of contestants

_ROUNDS = 30  # the system counts CPU time in steps of 10 ms
_MODELS = {"anthropic": "claude-sonnet-4-6", "chat": "gpt-4.1", "responses": "gpt-5.4", "gemini": "gemini-2.5-pro"}
_LITELLM_ROUTES = {
    "anthropic": ("anthropic", ""),
    "chat": ("lm_studio", "/v1"),  # with `openai`, it would choose the Responses API for some callers
    "responses": ("openai/responses", "/v1"),
    "gemini": ("gemini", "/v1beta"),
}


class _TranslatingSeamtap(Seamtap):
    """Its `job` is the provider's format."""

    def serve_command(self) -> list[str]:
        command = super().serve_command()
        providers = {"up": {"url": self.target, "format": self.job}}
        rules = [{"onRequest": {"use": f"up/{_MODELS[self.job]}"}}]
        (self.record / "seamtap.json").write_text(json.dumps({"providers": providers, "rules": rules}))
        return command


class _TranslatingLiteLLM(LiteLLM):
    """Its `job` is the provider's format."""

    def serve_command(self) -> list[str]:
        command, path, (vendor, version) = super().serve_command(), self.home / "config.yaml", _LITELLM_ROUTES[self.job]
        route = {"model": f"{vendor}/{_MODELS[self.job]}", "api_base": self.target + version, "api_key": "made-up"}
        models = [{"model_name": name, "litellm_params": route} for name in {each.model for each in FORMATS.values()}]
        config = json.loads(path.read_text()) | {"model_list": models}
        config["litellm_settings"]["drop_params"] = True
        path.write_text(json.dumps(config))
        return command


def measure(arena: Arena) -> Iterator[Result]:
    home, url = arena.seamtap.home, arena.seamtap.target
    for target in FORMATS:
        conversation = arena.conversation(opening=20_000)
        if conversation.turn(200).path == FORMATS[target].path:
            continue
        arena.contestants = [
            kind(home / target / kind.name, url, target) for kind in (_TranslatingSeamtap, _TranslatingLiteLLM)
        ]
        if not Path(arena.contestants[1].program("litellm")).exists():  # left out with --peer
            return
        arena.start()
        conversation.grow_to(950_000)
        replies = Conversation(arena.source, target)
        _play(arena, conversation, replies, 3)
        before = {each.name: each.cpu_seconds() for each in arena.contestants}
        _play(arena, conversation, replies, _ROUNDS)
        spent = {each.name: (each.cpu_seconds() - before[each.name]) * 1000 / _ROUNDS for each in arena.contestants}
        for contestant in arena.contestants:
            contestant.stop()
        if arena.contestants[0].recorded() != arena.contestants[0].client.calls:
            raise RuntimeError(f"seamtap did not record every call\n{arena.contestants[0].output()}")
        yield Result.against_best_peer(
            f"CPU to translate the next turn of 1 MB to {target}", "ms", spent, Fraction(1, 5)
        )


def _play(arena: Arena, conversation: Conversation, replies: Conversation, rounds: int) -> None:
    for _ in range(rounds):
        turn = conversation.turn(3_000)
        arena.load(replies.turn(10), gap=0.001)
        for contestant in arena.shuffled(arena.contestants):
            contestant.client.call(turn)
            contestant.await_idle()
    arena.rest()
