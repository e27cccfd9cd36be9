import json
import subprocess
import sysconfig
from pathlib import Path

from benchmarks.contestants import HOOKS, Contestant
from benchmarks.conversation import OUTPUT_TOKENS
from benchmarks.isolation import PEERS

_PROGRAM = str(Path(sysconfig.get_path("scripts"), "seamtap"))


class Seamtap(Contestant):
    name = "seamtap"

    def serve_command(self) -> list[str]:
        configs = {
            "cloak": {"privacy": {"enabled": True}},
            "hook": {"rules": [{"onToolResult": {"python": f"{HOOKS}:trim"}}]},
        }
        (self.record / "seamtap.json").write_text(json.dumps(configs.get(self.job, {})))
        return [_PROGRAM, "serve", "--target", self.target, "--port", str(self.port)]

    def launch_command(self) -> list[str]:
        return [_PROGRAM, "run", "--target", self.target, "claude"]

    def variables(self) -> dict[str, str]:
        return {"SEAMTAP_HOME": str(self.record), "SEAMTAP_CACHE": str(PEERS.parent / "cache")}

    def recorded(self) -> int:
        """Only a call with its tokens and cost counts, and none does unless the last request can be read back."""
        if not json.loads(self._ask("show", "last", "--request")):
            return 0
        calls = map(json.loads, self._ask("log", "--json").splitlines())
        return sum(call["output_tokens"] == OUTPUT_TOKENS and bool(call["cost_usd"]) for call in calls)

    def _ask(self, *words: str) -> bytes:
        return self.spawn([_PROGRAM, *words], stdout=subprocess.PIPE).communicate(timeout=120)[0]
