"""What the recipes decide where no real run can show it: vendors' own URLs, clouds, and administrators' files."""

import json
import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seamtap.errors import UserError
from seamtap.launch import options
from seamtap.launch.harnesses import claude_settings, codex_config, gemini_settings
from seamtap.launch.harnesses.recipes import prepare_launch
from seamtap.launch.plan import Plan
from seamtap.server.routes import vertex_url_for
from seamtap.store.cloaked_sessions import CloakedSessionWriter

GATEWAY = "https://gateway.test/llm"
REMOTE_ROUTER = {"enabled": True, "classifier": {"host": GATEWAY}}
STREAMING = "CLAUDE_CODE_ENABLE_FINE_GRAINED_TOOL_STREAMING"


@pytest.fixture(autouse=True)
def write(tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    for name in ("HOME", "USERPROFILE", "SEAMTAP_HOME"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setattr(claude_settings, "MANAGED_DIR", tmp_path / "etc")
    monkeypatch.setattr(codex_config, "SYSTEM_DIR", tmp_path / "etc")
    monkeypatch.setattr(gemini_settings, "SYSTEM_DIR", tmp_path / "etc")

    def write_file(name, content):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes((content if isinstance(content, str) else json.dumps(content)).encode())

    return write_file


def plan(*command, target=None, **env):
    return prepare_launch(Plan(list(command), env, 4000, target))


@pytest.mark.parametrize("program", ["claude", "/opt/bin/claude", "Claude.exe", "/x/share/claude/versions/2.1.0"])
def test_a_path_picks_the_recipe(program):
    assert plan(program).args[0] == "--settings"


def test_a_script_named_like_a_harness_is_any_other_command():
    assert plan("./claude.py").args == []


def test_features_are_restored_only_for_the_vendor_and_never_over_the_users_choice():
    assert plan("claude").routes["anthropic"] is None
    assert plan("claude").env[STREAMING] == "1"
    assert plan("claude", **{STREAMING: "0"}).env[STREAMING] == "0"
    assert STREAMING not in plan("claude", ANTHROPIC_BASE_URL=GATEWAY).env
    assert STREAMING not in plan("claude", target=GATEWAY).env


def test_a_run_inside_a_run_finds_the_outer_upstream():
    assert plan("claude", **plan("claude").env).routes["anthropic"] is None
    assert STREAMING not in plan("claude", target=GATEWAY, **plan("claude").env).env
    inner = plan("python", **plan("sh", target=f"{GATEWAY}/v1").env)
    assert inner.routes["openai"] == GATEWAY and inner.env["OPENAI_BASE_URL"].endswith("/v1")


def test_settings_as_people_save_them(write):
    write(".claude/settings.json", f'\ufeff{{\r\n// ours\r\n"env": {{"ANTHROPIC_BASE_URL": "{GATEWAY}",}},\r\n}}')
    write(".codex/config.toml", f'\ufeff# ours\r\nopenai_base_url = "{GATEWAY}"\r\n')
    assert plan("claude").routes["anthropic"] == plan("codex").routes["openai"] == GATEWAY


def test_files_that_the_harness_is_told_to_ignore(write):
    write("project/.claude/settings.json", {"env": {"ANTHROPIC_BASE_URL": GATEWAY}})
    write(".codex/config.toml", f'openai_base_url = "{GATEWAY}"')
    assert plan("claude", "--setting-sources", "user,local").routes["anthropic"] is None
    assert plan("claude", "--restricted").routes["anthropic"] is None
    assert plan("codex", "exec", "--ignore-user-config").routes["openai"] is None


def test_no_proxy_keeps_the_users_hosts():
    env = plan("sh", NO_PROXY="a.test, b.test", no_proxy="c.test").env
    assert env["NO_PROXY"] == env["no_proxy"] == "a.test,b.test,c.test,127.0.0.1,localhost,::1"
    assert plan("sh", no_proxy="*").env["NO_PROXY"] == "*"


@pytest.mark.parametrize(
    ("command", "file", "content", "named"),
    [
        ("claude", ".claude/settings.json", {"env": {"CLAUDE_CODE_USE_VERTEX": 1}}, "Vertex"),
        ("claude", "etc/managed-settings.json", {"env": {"CLAUDE_CODE_USE_BEDROCK": "true"}}, "Bedrock"),
        ("claude", "etc/managed-settings.d/10.json", {"env": {"ANTHROPIC_BASE_URL": GATEWAY}}, "managed"),
        ("claude", "etc/managed-settings.json", {"env": {"HTTPS_PROXY": GATEWAY, "NO_PROXY": "a"}}, "corporate proxy"),
        ("claude", ".claude/remote-settings.json", {"env": {"ANTHROPIC_BASE_URL": GATEWAY}}, "managed"),
        ("claude --cloud", "empty", "", "--cloud"),
        ("codex", ".codex/config.toml", 'model_provider = "amazon-bedrock"', "Bedrock"),
        ("codex", "etc/managed_config.toml", f'openai_base_url = "{GATEWAY}"', "managed"),
        ("codex --remote=unix://", "empty", "", "--remote"),
        ("codex --oss", "empty", "", "--oss"),
        ("claude", ".claude/settings.json", {"env": {"CLAUDE_CODE_USE_NEW_CLOUD": "y"}}, "does not know"),
        ("claude", "etc/managed-settings.json", {"forceLoginGatewayUrl": GATEWAY}, "gateway"),
        ("codex", ".codex/config.toml", 'model_provider = "new-cloud"', "new-cloud"),
        ("gemini", ".gemini/settings.json", {"experimental": {"gemmaModelRouter": REMOTE_ROUTER}}, "Gemma"),
        ("gemini", ".gemini/settings.json", {"security": {"auth": {"selectedType": "new-cloud"}}}, "new-cloud"),
        ("gemini", "etc/settings.json", {"tools": {"sandbox": "docker"}}, "container"),
        ("opencode run --pure", "empty", "", "pure"),
        ("opencode attach http://127.0.0.1:1", "empty", "", "server"),
        ("npx @openai/codex@latest", "empty", "", "codex"),
    ],
)
def test_bypasses_are_found(write, command, file, content, named):
    assert plan(command.split()[0]).bypasses == []
    write(file, content)
    (bypass,) = plan(*command.split()).bypasses
    assert named in bypass.cause


def test_server_managed_policy_is_named(write):
    assert plan("claude").warnings == []
    write(".claude/remote-settings.json", {"permissions": {"deny": ["Bash"]}})
    assert plan("claude").warnings == []
    assert "server-managed" in plan("claude", target=GATEWAY).warnings[0]


@pytest.mark.parametrize(
    ("command", "file", "content", "named"),
    [
        ("claude --settings gone.json", "empty", "", "--settings"),
        ("claude --settings own.json", "project/own.json", "[1", "--settings"),
        ("claude", ".claude/settings.json", {"env": {"ANTHROPIC_BASE_URL": "gateway.test"}}, "http://"),
        ("codex", ".codex/config.toml", "model = ", "config.toml"),
        ("codex", ".codex/.env", f"export HTTP_PROXY={GATEWAY}\nNO_PROXY='a.test'", "NO_PROXY"),
        ("codex app-server daemon start", "empty", "", "seamtap serve"),
    ],
)
def test_refusals(write, command, file, content, named):
    write(file, content)
    with pytest.raises(UserError, match=named):
        plan(*command.split())


def test_a_prompt_is_never_read_as_an_option():
    made = plan("claude", "-p", "--", "--bg", "--settings", "--help")
    assert made.calls_models and made.args[2:] == ["-p", "--", "--bg", "--settings", "--help"]


def test_a_dotted_provider_name_is_valid_toml(write):
    write(".codex/config.toml", f'[model_providers."é.\\"x"]\nbase_url = "{GATEWAY}"')
    assert list(tomllib.loads(plan("codex").args[1])["model_providers"]) == ['é."x']


@given(
    st.lists(st.tuples(st.sampled_from(["-c ", "-c", "-c=", "--config ", "--config="]), st.text("ab=. ", max_size=5)))
)
def test_every_spelling_of_an_option_is_found(spelled):
    args = []
    for spelling, text in spelled:
        args += [spelling.strip(), f"k{text}", "word"] if spelling.endswith(" ") else [f"{spelling}k{text}"]
    assert [option.value for option in options.find(args, "--config", "-c")] == [f"k{text}" for _, text in spelled]


@pytest.mark.parametrize(
    ("level", "upstream"), [("TRUST_FOLDER", GATEWAY), ("TRUST_PARENT", GATEWAY), ("DO_NOT_TRUST", None), (None, None)]
)
def test_only_a_folder_that_gemini_trusts_may_name_its_upstream(write, tmp_path, level, upstream):
    write("project/.env", f"GOOGLE_GEMINI_BASE_URL={GATEWAY}")
    write(".gemini/trustedFolders.json", {str(tmp_path / "project"): level} if level else {})
    made = plan("gemini")
    assert made.routes["gemini"] == upstream
    assert bool(made.warnings) == (upstream is None)


def test_gemini_keeps_the_login_that_it_would_have_chosen(write):
    assert plan("gemini", "-p", "Hi", GEMINI_API_KEY="k").env["GEMINI_CLI_AUTH_OVERRIDE"] == "gemini-api-key"
    write(".gemini/settings.json", {"security": {"auth": {"selectedType": "oauth-personal"}}})
    assert "GEMINI_CLI_AUTH_OVERRIDE" not in plan("gemini", "-p", "Hi", GEMINI_API_KEY="k").env


def test_opencode_keeps_the_users_inline_config_and_gets_one_plugin():
    theirs = '{"model": "a/b", /* mine */ "plugin": ["own"],}'
    outer = plan("opencode", OPENCODE_CONFIG_CONTENT=theirs)
    config = json.loads(plan("opencode", **outer.env).env["OPENCODE_CONFIG_CONTENT"])
    assert config["model"] == "a/b"
    assert [name.rpartition("/")[2] for name in config["plugin"]] == ["own", "opencode.ts"]


@pytest.mark.parametrize("content", ["[1]", "{", '{"plugin": 3}', '{"plugin": "own"}'])
def test_an_inline_config_that_opencode_cannot_use(content):
    with pytest.raises(UserError, match="OPENCODE_CONFIG_CONTENT"):
        plan("opencode", OPENCODE_CONFIG_CONTENT=content)


@pytest.mark.parametrize(
    "command", ["claude --model opus ultrareview", "codex -m gpt-5.5 queue", "opencode --print-logs attach URL"]
)
def test_a_subcommand_that_works_elsewhere_is_found_behind_options(command):
    assert plan(*command.split()).bypasses


@pytest.mark.parametrize("command", ["codex exec queue", "codex -p agents", "opencode run attach"])
def test_a_prompt_or_a_profile_is_no_subcommand(command):
    assert not plan(*command.split()).bypasses


@pytest.mark.parametrize(
    "lines",
    [
        'NO_PROXY="corp.example, 127.0.0.1"',
        "\ufeff# ours\r\nexport NO_PROXY = 'corp.example, 127.0.0.1' # and no more\r\n",
        'OWN=corp.example\nnot a variable\nNO_PROXY="$OWN, ${HERE}"',
    ],
)
def test_codexs_env_file_is_read_whole(write, capfd, lines):
    write(".codex/.env", f"{lines}\nHTTPS_PROXY='http://me:pa$$word@proxy.test'")
    expected = {"NO_PROXY": "corp.example, 127.0.0.1", "HTTPS_PROXY": "http://me:pa$$word@proxy.test"}
    assert plan("codex", HERE="127.0.0.1").tap_env == expected
    assert not capfd.readouterr().err


def test_geminis_env_file_is_read_whole(write):
    write("project/.env", f'NO_PROXY="a.test, b.test"\nKEY="one\nGOOGLE_GEMINI_BASE_URL={GATEWAY}\n"')
    planned = plan("gemini", GEMINI_CLI_TRUST_WORKSPACE="true")
    assert planned.tap_env == {"NO_PROXY": "a.test, b.test"} and planned.routes["gemini"] is None


@pytest.mark.parametrize(
    ("path", "host"),
    [
        ("", "aiplatform.googleapis.com"),
        ("/projects/p/locations/global", "aiplatform.googleapis.com"),
        ("/projects/p/locations/europe-west4", "europe-west4-aiplatform.googleapis.com"),
        ("/projects/p/locations/eu", "aiplatform.eu.rep.googleapis.com"),
    ],
)
def test_a_vertex_call_goes_to_the_host_of_its_location(path, host):
    assert vertex_url_for(f"/v1beta1{path}/publishers/google/models/m:generateContent") == f"https://{host}"


CLOAKED, OTHER = (f"{digit * 8}-1111-2222-3333-444444444444" for digit in "ab")


@pytest.mark.parametrize(
    ("command", "here", "elsewhere"),
    [
        ("claude", True, False),
        ("claude -p Hello", False, False),
        ("claude -pc Hello", True, False),
        (f"claude -p Hello --resume={CLOAKED}", True, True),
        (f"claude -p Hello -r {OTHER}", False, False),
        ("claude --resume its-name", True, True),
        ("npx @anthropic-ai/claude-code --continue", True, False),
        ("codex exec Hello", False, False),
        ("codex exec resume --last", True, False),
        ("codex resume --last --all", True, True),
        ("gemini -p Hello --resume latest", False, False),
    ],
)
def test_which_starts_may_resume_a_cloaked_conversation(monkeypatch, tmp_path, command, here, elsewhere):
    writer = CloakedSessionWriter()
    for client in ("claude-code", "codex"):
        writer.note(client, str(Path.cwd()), CLOAKED, cloaks=True)
    assert plan(*command.split()).must_tap_all is here
    monkeypatch.chdir(tmp_path)
    assert plan(*command.split()).must_tap_all is elsewhere
    for client in ("claude-code", "codex"):
        writer.note(client, str(tmp_path / "project"), CLOAKED, cloaks=False)
    assert not plan(*command.split()).must_tap_all
