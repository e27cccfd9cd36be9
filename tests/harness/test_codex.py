import base64
import json
from datetime import UTC, datetime

import pytest


def provider(rig, name, path):
    return f'[model_providers."{name}"]\nname = "Own"\nbase_url = "{rig.provider.url}{path}"\n'


def paths(rig):
    assert len(rig.log()) == len(rig.agent.turns), "every turn is recorded"
    return [turn.path for turn in rig.agent.turns]


@pytest.mark.parametrize(("name", "path"), [("own", "/own/v1"), ("own", "/api/v3"), ("own", ""), ("a.b c", "/own/v1")])
def test_a_provider_chosen_in_the_config(codex, name, path):
    codex.configure(f'model_provider = "{name}"\n{provider(codex.rig, name, path)}')
    codex.ask()
    assert paths(codex.rig) == [f"{path}/responses"]


def test_a_provider_chosen_by_a_profile(codex):
    rig = codex.rig
    rig.write(".codex/work.config.toml", f'model_provider = "work"\n{provider(rig, "work", "/work/v1")}')
    codex.ask(args=["--profile", "work"])
    assert paths(rig) == ["/work/v1/responses"]


def test_a_provider_defined_by_flags_after_a_subcommand(codex):
    rig = codex.rig
    table = f'model_providers.own={{name="Own", base_url="{rig.provider.url}/flag/v1"}}'
    codex.ask("Remember the heron", args=["-c", table, "--config=model_provider=own"])
    codex.ask(args=["-cmodel_provider=own", "--config", table], resume=True)
    assert paths(rig) == ["/flag/v1/responses"] * 2
    assert b"Remember the heron" in rig.agent.turns[1].body


def test_overrides_before_and_after_subcommands(codex):
    rig = codex.rig
    codex.ask()
    first = ["-c", f"openai_base_url={rig.provider.url}/first/v1"]
    rig.seamtap("run", "codex", *first, *codex.one_shot("Again", ["-c", "model_verbosity=high"], resume=True))
    assert paths(rig) == ["/v1/responses", "/first/v1/responses"]
    assert json.loads(rig.agent.turns[1].body)["text"]["verbosity"] == "high"


def test_a_local_server(codex):
    rig = codex.rig
    codex.ask(args=["-c", "model_provider=lmstudio"], env={"CODEX_OSS_BASE_URL": f"{rig.provider.url}/local/v1"})
    assert paths(rig) == ["/local/v1/responses"]


def test_a_chatgpt_login_reaches_the_provider(codex):
    rig = codex.rig
    claims = {"exp": 2**32, "https://api.openai.com/auth": {"chatgpt_plan_type": "plus", "chatgpt_account_id": "own"}}
    token = ".".join(base64.urlsafe_b64encode(json.dumps(p).encode()).decode().rstrip("=") for p in ({}, claims, 0))
    tokens = {"id_token": token, "access_token": token, "refresh_token": "made-up", "account_id": "own"}
    rig.write(".codex/auth.json", {"tokens": tokens, "last_refresh": datetime.now(UTC).isoformat()})
    backend = f"{rig.provider.url}/backend-api"
    codex.configure(f'chatgpt_base_url = "{backend}"\nopenai_base_url = "{backend}/codex"')
    codex.ask()
    assert paths(rig) == ["/backend-api/codex/responses"]
    headers = rig.agent.turns[0].headers
    assert (headers["authorization"], headers["chatgpt-account-id"]) == (f"Bearer {token}", "own")


def test_a_list_of_hosts_with_spaces_in_its_env_file(codex):
    rig = codex.rig
    rig.write(".codex/.env", f'HTTP_PROXY={rig.provider.url}\nNO_PROXY="corp.example, 127.0.0.1"\n')
    codex.ask()
    assert len(rig.turns()) == len(rig.agent.turns) == 1
