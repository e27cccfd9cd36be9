"""Real harnesses on strict providers of the formats that are not their own."""

import json
import re
from contextlib import ExitStack

import pytest

from tests.strict import PROVIDERS, Call, Fail, Reply
from tests.strict.routing import assert_append_only, assert_never_sent, config_for, fallback_to

from .rig import ANSWER, Codex, made_up_secret

OWN = {"claude": "anthropic", "codex": "responses", "pi": "anthropic", "gemini": "gemini", "opencode": "anthropic"}
SHELLS = {"Bash": "command", "bash": "command", "run_shell_command": "command", "exec_command": "cmd"}


def on_other_formats(*names):
    cases = [(name, format) for name in names for format in PROVIDERS if format != OWN[name]]
    return pytest.mark.parametrize(("harness", "format"), cases, indirect=["harness"])


@pytest.fixture(autouse=True)
def no_analytics(monkeypatch):
    """Codex would wait five seconds at each exit to send them."""
    configure = Codex.configure
    monkeypatch.setattr(Codex, "configure", lambda self, toml: configure(self, f"analytics.enabled = false\n{toml}"))


@pytest.fixture
def start(rig):
    """Starts a strict provider inside the rig's network."""
    with ExitStack() as stack:

        def start(format, **options):
            provider = stack.enter_context(PROVIDERS[format](**options))
            provider.is_turn = lambda request: request.tools and "thread_title" not in str(request.headers)
            return provider

        yield start


@pytest.fixture
def up(rig, start, format):
    provider = start(format)
    rig.env["UP_KEY"] = provider.key
    return provider


@pytest.fixture
def home(harness, start):
    """The harness's own vendor, as strict as the others."""
    harness.rig.provider = provider = start(OWN[harness.name], key=harness.key, native=True)
    harness.set_up()
    return provider


def flags_for(rig, up, *rules):
    return ["--target", rig.provider.url, "--config", rig.config(**config_for(up, *rules))]


def using(rig, up):
    """`--use` alone routes the calls: the config only names the provider."""
    config = rig.config(providers=config_for(up)["providers"])
    return ["--target", rig.provider.url, "--config", config, "--use", f"up/{up.model}"]


def shell(command):
    """A step that runs a command with whichever tool the request offers for it."""

    def step(request):
        if name := next((name for name in SHELLS if name in request.tools), None):
            described = {"description": "Run it"} if "description" in request.tools[name].get("required", []) else {}
            return Call(name, {SHELLS[name]: command, **described})
        code = f"text(await tools.exec_command({json.dumps({'cmd': command, 'yield_time_ms': 30_000})}))"
        return Call("exec", code if request.tools["exec"] is None else {request.tools["exec"]["required"][0]: code})

    return step


@on_other_formats(*OWN)
def test_a_cloaked_tool_task_and_its_resumption(harness, up):
    rig, typed, read = harness.rig, made_up_secret(), made_up_secret()
    (rig.project / "keys.txt").write_text(f"GITHUB_TOKEN={read}\n")

    for file in ("first", "second"):  # Gemini CLI lists the folder anew when it resumes
        (rig.project / file).touch()

    def write_both(file):
        def step(request):
            names = re.search(r"Deploy with (\w+)", request.text)[1], re.search(r"TOKEN=(\w+)", request.results[0])[1]
            return shell(f"echo {' '.join(names)} | tee {file}")(request)

        return step

    def look_around(request):
        return Reply("Looking.", [shell("cat keys.txt")(request), shell("ls")(request)])

    up.will(look_around, write_both("first"))
    assert ANSWER in harness.ask(f"Deploy with {typed} now", flags=["--cloak", *using(rig, up)]).stdout
    up.will(write_both("second"))
    assert ANSWER in harness.ask("Once more", flags=using(rig, up), resume=True).stdout

    assert [(rig.project / file).read_text().split() for file in ("first", "second")] == [[typed, read]] * 2
    assert (up.refusals, len(up.turns)) == ([], 5)
    assert_append_only(up.turns)
    assert len(up.turns[-1].signatures) == (4 if up.signed else 0)
    assert_never_sent(up, typed, read, harness.key, "x-anthropic-billing-header")
    assert not [seen.path for seen in rig.provider.seen if seen.method == "POST"]
    assert {(call["model"], call["outcome"], call["output_tokens"]) for call in rig.turns()} == {
        (up.model, "complete", 30)
    }


@on_other_formats("claude", "codex")
def test_a_fallback_in_mid_loop_the_way_back_and_a_resume_without_seamtap(harness, home, up):
    rig, busy = harness.rig, Fail(529, "Overloaded")
    home.will(shell("echo 1 >> steps"), busy, shell("echo 3 >> steps"), busy)
    up.will(shell("echo 2 >> steps"), shell("echo 4 >> steps"))
    done = harness.ask("Count", flags=flags_for(rig, up, fallback_to(up)))
    assert done.stdout.strip() == ANSWER and up.model in done.stderr

    home.will(shell("echo 5 >> steps"))
    assert rig.run(harness.name, *harness.one_shot("Go on", resume=True)).stdout.strip() == ANSWER
    assert (rig.project / "steps").read_text().split() == ["1", "2", "3", "4", "5"]
    assert (home.refusals, up.refusals, len(home.turns), len(up.turns)) == ([], [], 7, 2)
    assert len(home.turns[-1].results) == 5 and home.turns[-1].signatures == list(home.signed)[-5:-1]
    assert up.turns[-1].signatures == list(up.signed)[:1]
    assert_append_only(home.turns[:5])
    assert_append_only(up.turns)
    assert_never_sent(up, home.key)
    assert_never_sent(home, up.key)


@on_other_formats("claude", "codex")
def test_a_full_window_is_compacted_and_the_summary_outlives_the_rule(harness, home, up):
    rig, secret = harness.rig, made_up_secret()

    def summarize(request):
        name = re.search(r"Deploy with (\w+)", request.text)[1]
        return Reply(f"<summary>So far: the token is {name}.</summary>")

    def fill_the_window(request):
        return Reply(calls=[shell("echo old-output")(request)], input_tokens=2_000_000)

    up.will(shell("ls"), shell("ls"), fill_the_window, summarize)
    assert ANSWER in harness.ask(f"Deploy with {secret} now", flags=["--cloak", *flags_for(rig, up)]).stdout
    assert (up.refusals, len(up.turns)) == ([], 5)
    assert "So far: the token is PII_" in up.turns[-1].text and len(up.turns[-1].results) < 3

    assert ANSWER in harness.ask("Go on", flags=["--target", home.url], resume=True).stdout
    assert "So far: the token is PII_" in home.turns[-1].text
    assert_never_sent(up, secret)
    assert_never_sent(home, secret)
    if harness.name == "claude":  # Codex keeps a summary as an opaque item, which only its maker can open
        assert ANSWER in rig.run(harness.name, *harness.one_shot("And on", resume=True)).stdout
    assert not home.refusals
