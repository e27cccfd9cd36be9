import json
import os
import random
import secrets
import subprocess
import sys
from typing import Literal

import jsonschema
import pytest

from seamtap.cli.config import current_config
from seamtap.config.json_schema import SCHEMA_FILE, json_schema
from seamtap.config.mistakes import find_mistake
from seamtap.config.schema import Config, Section
from seamtap.config.source import MAX_BYTES, MAX_DEPTH, Source
from seamtap.errors import UserError


@pytest.fixture(autouse=True)
def folders(tmp_path, monkeypatch):
    for name in ("project", ".seamtap", ".pify"):
        (tmp_path / name).mkdir()
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.delenv("SEAMTAP_HOME", raising=False)
    monkeypatch.chdir(tmp_path / "project")


@pytest.fixture
def save(tmp_path):
    def save(text, name="named.json"):
        (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return tmp_path / name

    return save


def seamtap(*args, stdin=subprocess.DEVNULL):
    return subprocess.run([sys.executable, "-m", "seamtap", *args], stdin=stdin, capture_output=True, text=True)


def refusal(path=None):
    with pytest.raises(UserError) as raised:
        current_config(path, ask=False)
    return str(raised.value)


def test_search_order(save):
    assert (current_config().config, current_config().files) == (Config(), ())
    for port, name in enumerate(
        [".pify/pify.json", ".seamtap/seamtap.json", "project/pify.json", "project/seamtap.json"]
    ):
        path = save(f"{{port: {port}}}", name)
        if name.startswith("project"):
            assert seamtap("trust").returncode == 0
        assert (current_config().config.port, current_config().files[-1].path) == (port, path)
    assert current_config(save("{port: 9}")).config.port == 9


def test_the_own_file_fills_in_top_level_keys(save):
    own = save('{port: 1, target: "http://own.example", retention: {days: 5, maxGb: 9}}', ".seamtap/seamtap.json")
    loaded = current_config(save("{target: null, retention: {days: 7}}"))
    assert (loaded.config.port, loaded.config.target, loaded.files[0].path) == (1, None, own)
    assert (loaded.config.retention.days, loaded.config.retention.max_gb) == (7, 2)
    save("{prot: 1}", ".seamtap/seamtap.json")
    assert refusal(save("{port: 2}")).startswith(f"{own}:1:2:")


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("start", ["", "\ufeff"])
def test_files_as_people_save_them(save, start, line_end):
    text = '// it\'s {mine\n{\n\tport: 1, /* "x": [ */\n  \'target\': "http://a.example//b",\n}\n'
    assert current_config(save(start + text.replace("\n", line_end))).config == Config(
        port=1, target="http://a.example//b"
    )
    assert ":3:2: prot:" in refusal(save(start + text.replace("port", "prot").replace("\n", line_end)))
    assert current_config(save(f"{start}// nothing yet{line_end}")).config == Config()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{\n retention: {\n  max_gb: 1}}", ':3:3: retention.max_gb: unknown key. Did you mean "maxGb"?'),
        ('{prices: {"a.b": {input: 1, ouput: 1}}}', 'prices["a.b"].ouput: unknown key. Did you mean "output"?'),
        ("{prices: {m: {input: 1}}}", 'prices.m: missing the key "output"'),
        ("{prices: {m: {input: Infinity, output: 1}}}", "prices.m.input: expected a number <="),
        ("{retention: {days: NaN}}", "retention.days: expected a number"),
        ('{protocol: "OpenAI"}', 'Did you mean "openai"?'),
        ('{port: "1"}', "port: expected a whole number, got text"),
        ('{target: "api.example"}', 'target: expected something like "https://'),
        ("{port: 1,\n'port': 2}", ":2:1: port: duplicate key"),
        ("{port: 1\n target: null}", ":2:2: unexpected 't'"),
        ("{port: 1", "unexpected end of file"),
        ("/* never closed {port: 1}", "unexpected end of file"),
        ("[]", "expected an object, got a list"),
        ('{"\\ud83d": 1}', "lone surrogate"),
        ("{port: " + "9" * 5000 + "}", "named.json:1:"),
        ("{}".encode("utf-16"), "Save it as UTF-8"),
        ("[" * (MAX_DEPTH + 1), "nested deeper than the limit"),
        (" " * (MAX_BYTES + 1), "over the limit"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_a_mistake_names_its_place(save, text, message):
    assert message in refusal(save(text))


@pytest.mark.parametrize(
    "text", ['{target: "URL"}', '{port: "URL"}', '{protocol: "URL"}', '{"URL": 1}', '{prices: {"URL": 1}}']
)
@pytest.mark.parametrize("url", ["ftp://me:KEY@a.example", "htps://a.example/?key=KEY", "ftp://me:a@/KEY@a.example"])
def test_no_mistake_shows_a_credential(save, text, url):
    key = secrets.token_hex(8)
    assert key not in refusal(save(text.replace("URL", url.replace("KEY", key))))


class Operation(Section, frozen=True):
    set_model: str | None = None
    purpose: Literal["turn", "side"] | None = None


class Rule(Section, frozen=True):
    on_request: Operation | list[Operation] | None = None


@pytest.mark.parametrize(
    ("stage", "place", "advice"),
    [
        ({"setModle": "m"}, ("setModle",), '"setModel"?'),
        ([{}, {"setModle": "m"}], (1, "setModle"), '"setModel"?'),
        ([{"purpose": "trun"}], (0, "purpose"), '"turn"?'),
        (5, (), "expected an object or a list"),
    ],
)
def test_mistakes_are_found_in_any_nested_types(stage, place, advice):
    mistake = find_mistake([{}, {"onRequest": stage}], tuple[Rule, ...])
    assert mistake.place == (1, "onRequest", *place)
    assert advice in mistake.problem


def test_every_key_of_any_document_is_located(save):
    rng = random.Random(1)

    def grow(place, places):
        kind = rng.choice(["object", "list", "leaf"]) if len(place) < 4 else "leaf"
        if kind == "list":
            return [grow((*place, index), places) for index in range(rng.randrange(4))]
        if kind == "leaf":
            return rng.choice([1.5, None, "", "}],", "//", "/*", "\\", "'"])
        keys = [f"k{rng.randrange(10**9)}" + rng.choice(['"', "{", "é", ""]) for _ in range(rng.randrange(4))]
        places += [(*place, key) for key in keys]
        return {key: grow((*place, key), places) for key in keys}

    for _ in range(50):
        places = []
        value = grow((), places)
        text = json.dumps(value, indent=1)
        source = Source(save(text))
        assert source.parse() == value
        for place in places:
            line = text[: text.index(json.dumps(place[-1]))].count("\n") + 1
            assert f"named.json:{line}:" in str(source.error_at(place, "wrong"))


def test_trust_is_for_one_content_at_one_path(save, tmp_path, monkeypatch):
    path = save("{port: 1}", "project/seamtap.json")
    assert "`seamtap trust`" in refusal()
    assert "not trusted" in seamtap("check").stdout
    assert current_config(path).config.port == 1
    assert "`seamtap trust`" in refusal()
    assert seamtap("trust").returncode == 0
    assert current_config(ask=False).config.port == 1
    assert "not trusted" not in seamtap("check").stdout

    (tmp_path / "clone").mkdir()
    (tmp_path / "clone/seamtap.json").symlink_to(path)
    with monkeypatch.context() as elsewhere:
        elsewhere.chdir(tmp_path / "clone")
        assert "not trusted yet" in refusal()

    save("{port: 2}", "project/seamtap.json")
    assert "has changed" in refusal()


def test_the_own_file_needs_no_trust_in_its_own_folder(save, monkeypatch):
    monkeypatch.chdir(save("{port: 1}", ".seamtap/seamtap.json").parent)
    assert current_config(ask=False).config.port == 1
    assert "Nothing to trust" in seamtap("trust").stderr


@pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")
@pytest.mark.parametrize(("answer", "trusted"), [(b"y\n", True), (b"\n", False)])
def test_a_terminal_is_asked(save, answer, trusted):
    save("{port: 1}", "project/seamtap.json")
    ours, theirs = os.openpty()
    os.write(ours, answer)
    script = "from seamtap.cli.config import current_config; current_config()"
    status = subprocess.run([sys.executable, "-c", script], stdin=theirs, stderr=theirs).returncode
    os.close(theirs)
    os.close(ours)
    assert (status == 0) is trusted
    assert ("not trusted" not in seamtap("check").stdout) is trusted


def test_check_and_trust_report_mistakes_without_a_traceback(save):
    assert "the defaults apply" in seamtap("check").stdout
    assert "Cannot read" in seamtap("check", "missing.json").stderr
    save('{"\\u001b[2J": 1}', "project/seamtap.json")
    for command in ("check", "trust"):
        result = seamtap(command)
        assert (result.returncode, result.stderr.count("\n")) == (1, 1)
        assert "unknown key" in result.stderr and "\x1b" not in result.stderr


def test_a_broken_link_is_not_passed_over(tmp_path):
    (tmp_path / "project/seamtap.json").symlink_to(tmp_path / "gone")
    assert "broken link" in refusal()


def test_the_shipped_schema_is_current_and_agrees():
    assert SCHEMA_FILE.read_text(encoding="utf-8") == json_schema(), "run python -m seamtap.config.json_schema"
    validator = jsonschema.Draft202012Validator(json.loads(json_schema()))
    assert validator.is_valid({"$schema": "x", "retention": {"maxGb": 1}, "prices": {"m": {"input": 1, "output": 2}}})
    assert not validator.is_valid({"retention": {"max_gb": 1}})
