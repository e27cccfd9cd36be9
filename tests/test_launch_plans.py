"""What the recipes decide where no real run can show it: vendors' own URLs, clouds, and administrators' files."""

import json
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seamtap.errors import UserError
from seamtap.launch import claude_settings, codex_config, gemini_settings, options
from seamtap.launch.plan import Plan
from seamtap.launch.recipes import filled_in

GATEWAY = "https://gateway.test/llm"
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
    return filled_in(Plan(list(command), env, 4000, target))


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
        ("claude", "etc/managed-settings.json", {"env": {"HTTPS_PROXY": GATEWAY, "NO_PROXY": "a"}}, "company proxy"),
        ("claude", ".claude/remote-settings.json", {"env": {"ANTHROPIC_BASE_URL": GATEWAY}}, "managed"),
        ("claude --cloud", "empty", "", "--cloud"),
        ("codex", ".codex/config.toml", 'model_provider = "amazon-bedrock"', "Bedrock"),
        ("codex", "etc/managed_config.toml", f'openai_base_url = "{GATEWAY}"', "managed"),
        ("codex --remote=unix://", "empty", "", "--remote"),
        ("codex --oss", "empty", "", "--oss"),
        ("gemini", ".gemini/settings.json", {"security": {"auth": {"selectedType": "vertex-ai"}}}, "Vertex"),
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
    assert plan("claude").cautions == []
    write(".claude/remote-settings.json", {"permissions": {"deny": ["Bash"]}})
    assert plan("claude").cautions == []
    assert "server-managed" in plan("claude", target=GATEWAY).cautions[0]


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


def test_a_run_inside_a_cloaked_run_is_cloaked_unless_told_otherwise():
    outer = filled_in(Plan(["sh"], {}, 4000, None, cloak=True)).env
    assert plan("claude", **outer).cloak is True
    assert filled_in(Plan(["claude"], outer, 4001, None, cloak=False)).cloak is False
    assert plan("claude", **plan("sh").env).cloak is None


@pytest.mark.parametrize(
    ("level", "upstream"), [("TRUST_FOLDER", GATEWAY), ("TRUST_PARENT", GATEWAY), ("DO_NOT_TRUST", None), (None, None)]
)
def test_only_a_folder_that_gemini_trusts_may_name_its_upstream(write, tmp_path, level, upstream):
    write("project/.env", f"GOOGLE_GEMINI_BASE_URL={GATEWAY}")
    write(".gemini/trustedFolders.json", {str(tmp_path / "project"): level} if level else {})
    made = plan("gemini")
    assert made.routes["gemini"] == upstream
    assert bool(made.cautions) == (upstream is None)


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
