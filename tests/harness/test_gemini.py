from aiohttp import web

from .rig import ANSWER, made_up_secret


def test_a_key_with_no_saved_login(gemini):
    gemini.configure(login=None)
    before = gemini.settings.read_bytes()
    assert gemini.ask().stdout.strip() == ANSWER
    assert gemini.rig.agent.turns[0].headers["x-goog-api-key"] == gemini.key
    assert gemini.settings.read_bytes() == before


def test_the_base_url_in_a_dotenv_file_is_the_upstream(gemini):
    rig = gemini.rig
    del rig.env["GOOGLE_GEMINI_BASE_URL"]
    rig.write(".gemini/.env", f'\ufeff# ours\r\nGOOGLE_GEMINI_BASE_URL="{rig.provider.url}/own"\r\n')
    gemini.ask()
    assert rig.agent.turns[0].path.startswith("/own/v1") and len(rig.turns()) == 1


def test_a_google_login_with_its_wrapped_bodies(gemini):
    rig, secret = gemini.rig, made_up_secret()
    account = {"currentTier": {"id": "standard-tier"}, "cloudaicompanionProject": "own-project"}
    rig.provider.script = lambda seen: web.json_response(account) if "loadCodeAssist" in seen.path else rig.agent(seen)
    gemini.configure("oauth-personal")
    rig.agent.will(gemini.shell("cat keys.txt"))
    (rig.project / "keys.txt").write_text(secret)
    env = {"GOOGLE_GENAI_USE_GCA": "true", "GOOGLE_CLOUD_ACCESS_TOKEN": "made-up-login"}
    assert gemini.ask(flags=["--cloak"], env=env).stdout.strip() == ANSWER

    last = rig.agent.turns[1]
    assert last.path.startswith("/v1internal:streamGenerateContent") and last.json["project"] == "own-project"
    assert last.headers["authorization"] == "Bearer made-up-login"
    assert "PII_" in last.blocks("tool_result")[0].text and secret.encode() not in last.plain
    assert [(call["client"], bool(call["total_tokens"])) for call in rig.turns()] == [("gemini", True)] * 2
