import sqlite3
from contextlib import closing

from benchmarks.contestants import Contestant


class ClaudeTap(Contestant):
    name = "claude-tap"
    requirement = "claude-tap==0.1.146"

    def launch_command(self) -> list[str]:
        # Without its dashboard, which is a further process and would only slow it.
        return [self.program("claude-tap"), "--tap-target", self.target, "--tap-no-live", "--tap-no-open"]

    def serve_command(self) -> list[str]:
        return [*self.launch_command(), "--tap-no-launch", "--tap-host", "127.0.0.1", "--tap-port", str(self.port)]

    def variables(self) -> dict[str, str]:
        return {"CLOUDTAP_DB": str(self.record / "traces.sqlite3")}

    def recorded(self) -> int:
        # Closing the last connection also folds its write-ahead log in, so that the disk row counts no page twice.
        with closing(sqlite3.connect(self.record / "traces.sqlite3")) as store:
            return store.execute("SELECT count(*) FROM records").fetchone()[0]
