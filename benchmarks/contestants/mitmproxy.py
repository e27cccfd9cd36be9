from benchmarks.contestants import HOOKS, Contestant


class Mitmproxy(Contestant):
    name = "mitmproxy"
    requirement = "mitmproxy==12.3.2"
    jobs = ("record", "hook")

    def serve_command(self) -> list[str]:
        return [
            self.program("mitmdump"),
            "--quiet",
            *("--mode", f"reverse:{self.target}@127.0.0.1:{self.port}"),
            *("--save-stream-file", str(self.record / "flows")),
            # By default it holds a reply back until its end, which no harness user would accept.
            *(("--scripts", HOOKS) if self.job == "hook" else ("--set", "stream_large_bodies=1")),
            *("--set", "store_streamed_bodies=true"),
        ]

    def recorded(self) -> int:
        return (self.record / "flows").read_bytes().count(b"11:status_code;3:200#")
