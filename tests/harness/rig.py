"""Runs real harnesses through `seamtap run`, against the scripted provider.

    def test_something(claude):                       # or codex, pi, gemini, opencode, or `harness` for all five
        claude.rig.agent.will(claude.shell("cat .env"))
        claude.ask("Read it", flags=["--config", claude.rig.config(rules=[...])])
        claude.ask("Go on", resume=True)
        claude.rig.agent.turns, claude.rig.log()      # what the provider saw, and what seamtap recorded

Every process gets an empty environment, a temporary home and a made-up key, and can reach only loopback.
"""

import json
import os
import secrets
import shutil
import string
import subprocess
import sys
from collections import deque
from pathlib import Path

import pytest

from seamtap.demo.provider import Say, ToolCall
from tests.running import Seamtap

BIN = Path(__file__).parents[2] / ".tools/harnesses/node_modules/.bin"
SEAMTAP = [sys.executable, "-m", "seamtap"]
ANSWER = "All finished here."


def missing(reason):
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


def require(program, path=None):
    if not shutil.which(program, path=path):
        missing(f"{program} is not installed; .ci/run installs it")


def made_up_secret():
    return "ghp_" + "".join(secrets.choice(string.ascii_letters + string.digits) for _ in range(36))


class Agent:
    """The model's part. Each turn takes the next step that `will` queued, and then it just answers."""

    def __init__(self):
        self.turns = []
        self._steps = deque()

    def will(self, *steps):
        """A step is a ToolCall, a Say, or an async function from the request to either."""
        self._steps.extend(steps)

    async def __call__(self, seen):
        if not _is_turn(seen):
            return Say("A title")
        self.turns.append(seen)
        step = self._steps.popleft() if self._steps else Say(ANSWER)
        step = await step(seen) if callable(step) else step
        return Say("", calls=[step]) if isinstance(step, ToolCall) else step


def _is_turn(seen):
    if not seen.endpoint.is_model_call:
        return False
    if metadata := seen.headers.get("x-codex-turn-metadata"):
        return json.loads(metadata).get("thread_source") != "thread_title"
    return seen.prompt.has_tools()


class Rig:
    """One user's machine: a home, a project, and a provider."""

    def __init__(self, folder, provider, agent):
        self.provider, self.agent = provider, agent
        self._user = Seamtap(folder.resolve())
        self.home, self.project, self.env = self._user.home, self._user.cwd, self._user.env
        self.env |= {"PATH": f"{BIN}:/usr/bin:/bin", "LANG": "C.UTF-8", "TERM": "xterm-256color"}

    def write(self, name, content):
        """Write text, or anything else as JSON, to a path below the home."""
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
        return path

    def config(self, **keys):
        """A seamtap config file, for `--config`."""
        return self._user.write_config(keys)

    def start(self, *argv, env=None):
        return subprocess.Popen(
            [str(arg) for arg in argv],
            env=self.env | (env or {}),
            cwd=self.project,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            start_new_session=True,
        )

    def run(self, *argv, env=None, check=True):
        with self.start(*argv, env=env) as process:
            try:
                out, err = process.communicate(timeout=90)
            finally:
                process.kill()
        assert not check or process.returncode == 0, f"exit {process.returncode}\n{out}\n{err}"
        return subprocess.CompletedProcess(argv, process.returncode, out, err)

    def seamtap(self, *args, **options):
        return self.run(*SEAMTAP, *args, **options)

    def serve(self, *flags):
        """`seamtap serve` in front of the provider, until `close`."""
        return self._user.serve(self.provider.url, *flags)

    def close(self):
        self._user.__exit__()

    def log(self):
        """The recorded model calls, oldest first."""
        return [call for call in self._user.calls() if call["model"]]

    def turns(self):
        """Those that are not a harness's own errands."""
        return [call for call in self.log() if call["purpose"] == "turn"]


class Harness:
    """A harness on the rig, signed in, whose own settings name the scripted provider."""

    name: str
    client: str
    presses_to_quit = 2  # of Ctrl+C

    def __init__(self, rig):
        require(self.name, path=BIN)
        self.rig = rig
        self.key = f"made-up-{secrets.token_hex(16)}"
        self.set_up()

    def command(self, prompt, *, flags=(), args=(), resume=False):
        """`flags` are seamtap's and `args` the harness's."""
        return [*SEAMTAP, "run", *flags, self.name, *self.one_shot(prompt, args, resume)]

    def ask(self, prompt="Hello", *, env=None, check=True, **options):
        return self.rig.run(*self.command(prompt, **options), env=env, check=check)


class Claude(Harness):
    name, client = "claude", "claude-code"
    ready = "Claude Code v"

    def set_up(self):
        self.rig.env |= {
            "ANTHROPIC_API_KEY": self.key,
            "ANTHROPIC_BASE_URL": self.rig.provider.url,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_MAX_RETRIES": "1",
        }
        state = {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": [self.key[-20:]]},
            "projects": {str(self.rig.project): {"hasTrustDialogAccepted": True}},
        }
        self.rig.write(".claude.json", state)
        self.settings = self.rig.write(".claude/settings.json", {"theme": "dark"})

    def one_shot(self, prompt, args=(), resume=False):
        return ["-p", prompt, *(["--continue"] if resume else []), *args, "--allowedTools", "Bash,Read,Edit,Write"]

    def shell(self, command):
        return ToolCall("Bash", {"command": command})


class Codex(Harness):
    name = client = "codex"
    ready = "/project"
    presses_to_quit = 1

    def set_up(self):
        self.rig.write(".codex/auth.json", {"OPENAI_API_KEY": self.key})
        self.configure(f'openai_base_url = "{self.rig.provider.url}/v1"')

    def configure(self, toml):
        trust = f'[projects."{self.rig.project}"]\ntrust_level = "trusted"\n'
        self.settings = self.rig.write(".codex/config.toml", f"check_for_update_on_startup = false\n{toml}\n{trust}")

    def one_shot(self, prompt, args=(), resume=False):
        start = ["exec", "--skip-git-repo-check", "-s", "danger-full-access"]
        return [*start, *(["resume", "--last"] if resume else []), *args, prompt]

    def shell(self, command):
        return ToolCall(
            "exec", f"text(await tools.exec_command({json.dumps({'cmd': command, 'yield_time_ms': 30_000})}))"
        )


class Pi(Harness):
    name = client = "pi"
    ready = "cloaking o"

    def set_up(self):
        self.rig.env |= {"ANTHROPIC_API_KEY": self.key, "PI_OFFLINE": "1"}
        self.configure(anthropic={"baseUrl": self.rig.provider.url})

    def configure(self, **providers):
        self.settings = self.rig.write(".pi/agent/models.json", {"providers": providers})

    def one_shot(self, prompt, args=(), resume=False):
        return [*(["--continue"] if resume else []), *args, "-p", prompt]

    def shell(self, command):
        return ToolCall("bash", {"command": command})


class Gemini(Harness):
    name = client = "gemini"
    ready = "Type your message"

    def set_up(self):
        self.rig.env |= {
            "GEMINI_API_KEY": self.key,
            "GOOGLE_GEMINI_BASE_URL": self.rig.provider.url,
            "CODE_ASSIST_ENDPOINT": self.rig.provider.url,
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
        }
        self.configure("gemini-api-key")

    def configure(self, login):
        settings = {
            "security": {"auth": {"selectedType": login} if login else {}},
            "model": {"name": "gemini-2.5-pro"},
            "skills": {"enabled": False},  # it lists them in an order that varies, in its prompt and its tools
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        }
        self.settings = self.rig.write(".gemini/settings.json", settings)

    def one_shot(self, prompt, args=(), resume=False):
        return [*(["--resume", "latest"] if resume else []), *args, "--yolo", "-p", prompt]

    def shell(self, command):
        return ToolCall("run_shell_command", {"command": command})


class Opencode(Harness):
    name = client = "opencode"
    ready = "Ask anything"
    presses_to_quit = 1

    def set_up(self):
        self.rig.env |= {
            "ANTHROPIC_API_KEY": self.key,
            "OPENCODE_DISABLE_MODELS_FETCH": "1",
            "npm_config_offline": "true",
        }
        self.configure("anthropic/claude-sonnet-4-5", anthropic={"options": {"baseURL": f"{self.rig.provider.url}/v1"}})

    def configure(self, model, **providers):
        config = {
            "$schema": "https://opencode.ai/config.json",
            "autoupdate": False,
            "model": model,
            "provider": providers,
        }
        self.settings = self.rig.write(".config/opencode/opencode.json", config)

    def one_shot(self, prompt, args=(), resume=False):
        return ["run", *(["--continue"] if resume else []), *args, prompt]

    def shell(self, command):
        return ToolCall("bash", {"command": command, "description": "Run it"})
