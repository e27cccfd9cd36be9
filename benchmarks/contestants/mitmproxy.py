from benchmarks.contestants import Contestant


class Mitmproxy(Contestant):
    name = "mitmproxy"
    requirement = "mitmproxy==12.3.2"

    def serve_command(self) -> list[str]:
        return [
            self.program("mitmdump"),
            "--quiet",
            *("--mode", f"reverse:{self.target}@127.0.0.1:{self.port}"),
            *("--save-stream-file", str(self.record / "flows")),
            # By default it holds a reply back until its end, which no harness user would accept.
            *("--set", "stream_large_bodies=1"),
            *("--set", "store_streamed_bodies=true"),
        ]

    def recorded(self) -> int:
        return (self.record / "flows").read_bytes().count(b"event: message_stop\n")
