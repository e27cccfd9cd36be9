"""An interactive bash in a real terminal, on a tmux server of its own."""

import shlex
import tempfile
import time

from tests.running import eventually

from .rig import require


class Terminal:
    def __init__(self, rig):
        require("tmux")
        self._rig = rig
        self._folder = tempfile.TemporaryDirectory()  # a socket's path must be short
        self._tmux("new-session", "-d", "-x", "160", "-y", "80", "PS1='shell> ' exec bash --norc --noprofile")
        self.expect("shell>")

    def close(self):
        self._tmux("kill-server")
        self._folder.cleanup()

    def screen(self):
        return self._tmux("capture-pane", "-p", "-J")

    def expect(self, text, seconds=40):
        try:
            eventually(lambda: text in self.screen(), seconds)
        except AssertionError:
            raise AssertionError(f"{text!r} never appeared on\n{self.screen()}") from None

    def press(self, key):
        self._tmux("send-keys", key)

    def type(self, line):
        self._tmux("send-keys", "-l", line)
        time.sleep(0.5)  # a harness takes an Enter that follows at once as part of a paste
        self.press("Enter")

    def start(self, *argv):
        self.type(shlex.join(map(str, argv)))

    def _tmux(self, *args):
        return self._rig.run("tmux", "-f", "/dev/null", "-S", f"{self._folder.name}/socket", *args).stdout
