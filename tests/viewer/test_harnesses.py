"""What the real harnesses send, as the pages show it."""

from html import unescape
from re import DOTALL, findall, sub
from types import SimpleNamespace

from tests.harness.conftest import *  # noqa: F403 (its fixtures)
from tests.harness.rig import ANSWER

from .driving import get, viewing


def test_only_the_prompts_count_as_typed_and_a_result_is_beside_its_call(harness):
    harness.rig.agent.will(harness.shell("echo $((6 * 7))-marker"))
    harness.ask("Work it out")
    harness.ask("And again", resume=True)
    with viewing(SimpleNamespace(env=harness.rig.env, cwd=harness.rig.project), "--no-open") as url:
        sessions = dict.fromkeys(call["session"] for call in harness.rig.log())  # two, where a resume changes the id
        html = "".join(get(f"{url}session?id={id}").body.decode() for id in sessions)

    typed = findall(r'class="typed">.*?<p>(.*?)</p>', html, DOTALL)
    assert [unescape(text).strip('"') for text in typed] == ["Work it out", "And again"]  # OpenCode adds quotes
    assert ("This goes on from" in html) == (len(sessions) == 2)
    main = sub(r'<details class="branch".*?</article>', "", html, flags=DOTALL)
    first, *others = (sub("<.*?>", "", turn) for turn in findall(r"<article.*?</article>", main, DOTALL))
    assert "echo $((6 * 7))-marker" in first and "42-marker" in first
    assert [(ANSWER in turn, "42-marker" in turn) for turn in others] == [(True, False)] * 2
