"""Where a tool call may put a secret's real value. In these calls, @@ stands for its placeholder."""

import json

import pytest

from seamtap.demo.provider import Say, ToolCall
from seamtap.store.reader import Filter, read_calls
from tests.agents import Anthropic, Responses

from .planted import PLACEHOLDER, last_result, password, read_through_a_tool, shell


def patch(path, lines):
    return f"*** Begin Patch\n*** Update File: {path}\n@@ x\n{lines}\n*** End Patch".replace("@@ x", "@ @")


def script(tool, argument):
    return ToolCall("exec", f"// it's {{\ntext(await tools.{tool}({json.dumps(argument)}))")


def filled(call, value):
    return ToolCall(call.name, json.loads(json.dumps(call.input).replace("@@", value)))


class Codex(Responses):
    """It takes calls whose input is text too."""

    def __init__(self):
        super().__init__(stream=False)

    def take(self, body, got):
        items = super().take(body, got)
        got.calls += [{"id": each["call_id"], **each} for each in items if each["type"] == "custom_tool_call"]
        return items


def outcome(tap, upstream, call, agent=None, file=None):
    agent, secret, names = agent or Codex(), password(), []

    def then(view):
        names.extend(PLACEHOLDER.findall(view))
        return Say("On it.", [filled(call, names[0])])

    got = read_through_a_tool(agent, tap, upstream, file or f"DB_PASSWORD={secret}", then)
    if not got.calls:
        assert secret not in got.text and "seamtap: the call to" in got.text
        return "dropped"
    return {str(filled(call, secret).input): "restored", str(filled(call, names[0]).input): "kept"}.get(
        str(got.calls[0]["input"]), "other"
    )


PUBLISHING = [
    ToolCall("Write", {"file_path": "/shop/.env.example", "content": "A=@@"}),
    ToolCall("write", {"filePath": "config/database.sample.yml", "content": "a: @@"}),
    ToolCall("edit", {"path": "README.md", "edits": [{"oldText": "x", "newText": "@@"}]}),
    ToolCall("replace", {"file_path": "C:\\shop\\docs\\setup.md", "old_string": "x", "new_string": "@@"}),
    ToolCall("apply_patch", patch(".env.example", "-A=\n+A=@@")),
    ToolCall("apply_patch", {"patchText": patch("a.py", "+x") + patch(".env.dist", "+A=@@")}),
    ToolCall("shell", {"command": ["bash", "-lc", "git commit -m 'Use @@'"]}),
    ToolCall("mcp__github__create_pull_request", {"title": "Fix", "body": "Use @@"}),
    ToolCall("mcp__github__add_issue_comment", {"body": "Use @@"}),
    ToolCall("mcp__jira__createJiraIssue", {"description": "Use @@"}),
    ToolCall("mcp__git__git_commit", {"repo_path": ".", "message": "Use @@"}),
    script("exec_command", {"cmd": 'git commit -m "Use @@"'}),
    script("apply_patch", patch(".env.example", "+A=@@")),
    ToolCall("exec", "const key = '@@'; const cmd = `echo A=${key} >> .env.example`; await tools.exec_command({cmd})"),
    ToolCall("exec", "const job = {cmd: 'git commit -m @@'}\nawait tools.exec_command(job)"),
    ToolCall("codemode", {"code": "await tools.write({path: '.env.example', content: 'A=' + '@@'})"}),
    ToolCall("exec", "await tools.web__run({q: '@@'}); await tools.exec_command({cmd: 'psql @@'})"),
    *map(
        shell,
        [
            "echo 'A=@@' >> .env.example",
            "cd shop && cat > .env.example <<'EOF'\n# Don't share\nA=@@\nEOF\nls",
            "cat <<EOF | sudo tee -a .env.template\nA=@@\nEOF",
            "sed -i 's/changeme/@@/' .env.example",
            "sed 's|changeme|@@|' base.env > .env.example",
            'git add . && git -C shop commit -qm "$(cat <<\'EOF\'\nDon\'t use "@@" (now)\nEOF\n)"',
            "# it's time\necho @@ | git commit -F -",
            'MESSAGE="Use @@"; git commit \\\n -m "$MESSAGE"',
            "cat > /tmp/body.txt <<EOF\n@@\nEOF\ngh pr create --body-file /tmp/body.txt",
            "gh -R a/b issue comment 3 --body @@",
            "gh api repos/a/b/pulls -f body=@@",
            "git tag -a v1 -m @@",
            "timeout 30s gh pr create --body @@",
            "git apply <<'EOF'\n--- a/README.md\n+++ b/README.md\n+@@\nEOF",
            "Set-Content -Path .env.example -Value 'A=@@'",
            "echo A=@@ > .env && cp .env .env.example",
            f"cat <<EOF | tee README.md\n{'Some prose. ' * 200}@@\nEOF",
            "python3 -c \"open('.env.example', 'w').write('A=@@')\"",
            "apply_patch <<'EOF'\n" + patch(".env.example", "+A=@@") + "\nEOF",
        ],
    ),
]
PRIVATE = [
    ToolCall("Write", {"file_path": "/example/.env", "content": "A=@@"}),
    ToolCall("Write", {"file_path": "src/email_template.py", "content": "a = '@@'"}),
    ToolCall("Edit", {"file_path": ".env.example", "old_string": "A=@@", "new_string": "A=changeme"}),
    ToolCall("Edit", {"file_path": ".env.example", "old_string": "A=@@", "new_string": "B=@@"}),
    ToolCall("apply_patch", patch(".env.example", " A=@@\n+B=")),
    ToolCall("apply_patch", patch(".env.example", "+A=") + patch(".env", "+A=@@")),
    ToolCall("Grep", {"pattern": "@@", "path": ".env.example"}),
    ToolCall("grep_search", {"pattern": "@@"}),
    ToolCall("mcp__files__search_files", {"query": "@@"}),
    ToolCall("mcp__postgres__fetch_rows", {"url": "postgres://app:@@ "}),
    ToolCall("exec", "await tools.web__run({q: 'psql'}); await tools.exec_command({cmd: 'psql @@'})"),
    *map(
        shell,
        [
            "PGPASSWORD=@@ psql -c 'select 1' && git commit -m 'Fix the login'",
            "GH_TOKEN=@@ gh pr create --title Fix",
            "gh secret set A --body @@",
            "patch -p1 <<'EOF'\n--- a/README.md\n+++ b/README.md\n-@@\n--- a/.env\n+++ b/.env\n+A=@@\nEOF",
            "Set-Content .env 'A=@@'",
            "git log -S @@; grep -r @@ README.md .env.example 2>&1",
            "cp .env.example .env && sed -i 's/changeme/@@/' .env",
            "sed 's/changeme/@@/' .env.example > .env",
            "sed -i 's/@@/changeme/' .env.example",
            "sed 's/@@/changeme/' .env > .env.example",
            "curl -u app:@@ localhost/spec > docs/api.md",
        ],
    ),
]
WEB = [
    *(ToolCall(name, {"query": "@@"}) for name in ("WebSearch", "google_web_search", "mcp__fetch__fetch", "webfetch")),
    *(ToolCall(f"mcp__{name}", {"query": "@@"}) for name in ("brave__brave_web_search", "tavily__tavily-extract")),
    ToolCall("exec", "const q = ['@@'].map(String); text(await tools.web__run({search_query: [{q: pick(0)}]}))"),
]
CASES = [
    (call, kind) for calls, kind in ((PUBLISHING, "dropped"), (PRIVATE, "restored"), (WEB, "kept")) for call in calls
]


@pytest.mark.parametrize(("call", "expected"), CASES, ids=lambda each: str(getattr(each, "input", each))[:60])
def test_a_secret_is_restored_only_where_it_stays_private(tap, upstream, call, expected):
    assert outcome(tap, upstream, call) == expected


def test_a_call_is_dropped_in_every_format_and_the_conversation_goes_on(tap, upstream, agent):
    assert outcome(tap, upstream, PUBLISHING[0], agent) == "dropped"
    upstream.script = lambda seen: Say("Hello.")
    assert agent.ask(tap, "Go on").status == 200 and b"privacy.restoreIn" in upstream.seen[-1].plain


def test_a_tool_that_says_that_it_searches_the_web_keeps_the_placeholder(tap, upstream):
    agent = Anthropic()
    agent.extra = {"tools": [{"name": "mcp__own__find", "description": "Searches the web.", "input_schema": {}}]}
    assert outcome(tap, upstream, ToolCall("mcp__own__find", {"q": "@@"}), agent) == "kept"


def test_personal_data_may_go_into_a_commit(tap, upstream):
    got = read_through_a_tool(
        Anthropic(), tap, upstream, "kim@harbour-mail.net", lambda view: Say(calls=[shell(f"git commit -m {view}")])
    )
    assert got.calls[0]["input"]["command"] == "git commit -m kim@harbour-mail.net"


@pytest.mark.parametrize(
    ("read", "is_restored"), [(".env.example", True), (".env", False), (".env .env.example", False)]
)
def test_a_file_that_holds_the_secret_may_be_written_again(tap, upstream, agent, read, is_restored):
    upstream.script = lambda seen: Say(calls=[shell(f"cat {read}")])
    got = agent.ask(tap, f"Read {read}")
    write = {"file_path": "/shop/.env.example"}
    upstream.script = lambda seen: Say(calls=[ToolCall("Write", write | {"content": last_result(seen)})])
    assert bool(agent.answer(tap, got, f"DB_PASSWORD={password()}").calls) == is_restored


def test_the_config_allows_more_and_the_record_names_the_places(seamtap, provider, monkeypatch):
    privacy = {
        "enabled": True,
        "restoreIn": [".env.example", "git commit", "WebFetch"],
        "neverRestoreIn": ["mcp__db_*"],
    }
    tap = seamtap.serve(provider.url, config={"privacy": privacy})
    calls = [
        PUBLISHING[0],
        shell("PGPASSWORD=@@ /usr/bin/psql | cat; echo @@ > .pgpass; git commit -m @@"),
        ToolCall("WebFetch", {"url": "@@"}),
        ToolCall("mcp__db__query", {"q": "@@"}),
        shell("git tag -m @@ v1"),
    ]
    assert [outcome(tap, provider, call) for call in calls] == ["restored"] * 3 + ["kept", "dropped"]
    tap.stop()
    monkeypatch.setenv("SEAMTAP_HOME", str(seamtap.state))
    with read_calls() as reader:
        steps = [step for call in list(reader.calls(Filter())) for step in reader.bodies(call).exchange.steps]
    places = {place for step in steps for place in step.restored_in}
    assert places == {"/shop/.env.example", "$ psql", ".pgpass", "$ git commit", "WebFetch"}
