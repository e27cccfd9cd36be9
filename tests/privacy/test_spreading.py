"""How far a known value spreads, from one project to another and over time."""

import base64
import json
import os
import sqlite3
import time
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seamtap.config.privacy import Privacy
from seamtap.privacy import vault_search
from seamtap.privacy.anchors import AnchorFilter
from seamtap.privacy.cloaker import Cloaker
from seamtap.privacy.known import KnownValues
from seamtap.privacy.text import Text
from seamtap.store.crypto import load_keys, vault_path
from seamtap.store.database import connect
from seamtap.store.vault import MIGRATIONS, Entry, Vault

from .planted import PLACEHOLDER, letters, password, vendor_token

COMPOSE = "services:\n  app:\n    image: nextcloud\n    environment:\n      POSTGRES_PASSWORD: nextcloud\n"


class User:
    """Cloaks texts in projects. With `is_filed`, each value goes to the index on disk, as in a large vault."""

    def __init__(self, is_filed):
        self.cloaker, self._is_filed = Cloaker(Privacy()), is_filed

    def sends(self, text, project="/shop", session="one", place="tool_result", source=None):
        (self.last,) = self.cloaker.cloak([Text(text, place, source=source)], project, session).texts
        if self._is_filed:
            self.restarts()
        return PLACEHOLDER.sub("#", self.last)

    def gets_back(self, project="/shop", session="one"):
        self.cloaker.mark_restored(PLACEHOLDER.findall(self.last), project, session)

    def restarts(self):
        vault_search.search_of(vault_path()).save()
        vault_search.search_of.cache_clear()
        self.cloaker = Cloaker(Privacy())


@pytest.fixture(params=[False, True], ids=["in memory", "on disk"])
def user(request, tmp_path, monkeypatch):
    monkeypatch.setenv("SEAMTAP_HOME", str(tmp_path))
    if request.param:
        monkeypatch.setattr(vault_search, "_MOST_RECENT", 0)
    return User(request.param)


def test_a_random_value_is_hidden_in_every_project_and_inside_words(user):
    secret = password(20)
    user.sends(f"DB_PASSWORD={secret}")
    assert user.sends(f"In backup{secret}old", project="/blog") == "In backup#old"


@pytest.mark.parametrize("word", ["marzipan", "otter7", "marzipan-otter", "тайныйпароль"])
def test_a_word_is_hidden_whole_and_in_its_own_project(user, word):
    assert user.sends(f"DB_PASSWORD={word}", source=".env") == "DB_PASSWORD=#"
    assert user.sends(f"({word}) {word}s \\n{word}", session="two") == f"(#) {word}s \\n#"
    assert user.sends(f"Try {word}.", project="/blog") == f"Try {word}."
    assert user.sends(f"Try {word}.", project=None) == "Try #."


def test_a_word_that_was_found_in_no_project_is_hidden_in_all(user):
    user.sends("DB_PASSWORD=marzipan", project=None)
    assert user.sends("marzipan, not get_marzipan_price", project="/blog") == "#, not get_marzipan_price"
    assert user.sends("marzipan", place="setting") == "marzipan"


def test_a_password_that_is_also_a_name_spreads_only_once_it_was_restored(user):
    assert user.sends(COMPOSE, source="compose.yml") == COMPOSE.replace("PASSWORD: nextcloud", "PASSWORD: #")
    assert user.sends("docker pull nextcloud") == "docker pull nextcloud"
    user.sends(COMPOSE, source="compose.yml")
    user.gets_back()
    assert user.sends("Logged in with nextcloud", session="two") == "Logged in with #"
    assert user.sends("docker pull nextcloud", project="/blog") == "docker pull nextcloud"


@pytest.mark.parametrize("make", [lambda: letters(64), lambda: letters(64, "0123456789abcdef"), vendor_token])
def test_any_run_of_eight_characters_is_hidden(user, make):
    secret = make()
    user.sends(f"API_TOKEN={secret}")
    assert user.sends(f"x {secret[-64:-24]}\n{secret[-24:]} y") == "x #\n# y"
    assert user.sends(f"assert '{secret[14:26]}...{secret[-13:]}' == ''") == "assert '#...#' == ''"
    runs = [secret[at : at + 8] for at in range(13, len(secret) - 7)]
    assert user.sends(", ".join(runs)) == ", ".join("#" * len(runs))


def test_what_a_secret_shares_with_code_stays(user):
    user.sends(f"API_TOKEN={vendor_token()}\nDB_PASSWORD=MyS3cretPassword!x9Zq\nKEY_SECRET={password()}00000000")
    code = 'if key.startswith("sk-ant-api03-"): resetPassword(secretPassword, 0x00000000)'
    assert user.sends(code, source="a.py") == code


def test_a_piece_of_a_name_like_value_is_not_hidden_inside_other_names(user):
    names = "walrus_otter77x, old-walrus_otter77 and img/walrus_otter77.png"
    assert user.sends("DB_PASSWORD=walrus_otter77!marzipan-heron") == "DB_PASSWORD=#!#"
    assert user.sends(names) == names
    assert user.sends("bash: walrus_otter77: not found\\nwalrus_otter77...") == "bash: #: not found\\n#..."
    assert user.sends("old-walrus_otter77!marzipan-heron.png") == "old-#!#.png"
    user.gets_back()
    assert user.sends("old-walrus_otter77") == "old-#"


def test_a_piece_of_an_added_or_random_value_is_hidden_inside_names(user):
    secret = "".join(letters(1, "ghjkmnpq") + letters(1, "2345789") + letters(1, "RSTVWXZ") for _ in range(10))
    Vault().add(["walrus_otter77!marzipan-heron"])
    user.sends(f"API_TOKEN={secret}")
    assert user.sends(f"old-walrus_otter77 backup{secret[3:12]}.tar") == "old-# backup#.tar"


def test_a_password_stays_hidden_however_often_it_is_printed(user):
    log = "DB_PASSWORD=marzipan\n" + "retrying with marzipan\n" * 300
    assert user.sends(log) == log.replace("marzipan", "#")


def test_a_password_that_is_the_projects_name_spreads_only_once_it_was_restored(user):
    project = "/src/Marzipan"
    assert user.sends("DB_PASSWORD=marzipan\n", project) == "DB_PASSWORD=#\n"
    assert user.sends("cd /var/www/marzipan", project) == "cd /var/www/marzipan"
    user.sends("DB_PASSWORD=marzipan\n", project)
    user.gets_back(project)
    assert user.sends("Logged in with marzipan", project) == "Logged in with #"


def test_what_a_translation_gave_away_does_not_spread(user):
    assert user.sends('msgstr "ftp://izena:pasahitza@ostalaria"', source="po/eu.po").count("#") == 1
    assert user.sends('msgstr "Sartu pasahitza"', source="po/eu.po") == 'msgstr "Sartu pasahitza"'


def test_a_value_is_known_in_decoded_form(user):
    secret, other = password(), password()
    data = [base64.b64encode(text.encode()).decode() for text in (secret, "marzipan\n", f"ada:{other}")]
    user.sends(f"kind: Secret\ndata:\n  password: {data[0]}\n  db-password: {data[1]}\n", source="secret.yaml")
    user.sends(f"Authorization: Basic {data[2]}")
    assert user.sends(f"{secret}, marzipan, {other}") == "#, #, #"
    assert user.sends(f"{secret}, marzipan", project="/blog") == "#, marzipan"


@pytest.mark.parametrize("gap", ["\0", "\\u0000", " "])
def test_a_known_value_in_utf16_gets_its_usual_placeholder(user, gap):
    secret = password()
    user.sends(f"DB_PASSWORD={secret}")
    name = PLACEHOLDER.search(user.last)[0]
    user.sends(gap.join(f"Try {secret} now\r\n"))
    assert user.last == gap.join([*"Try ", name, *" now\r\n"])


def test_a_value_is_known_with_and_without_unicode_escapes(user):
    assert user.sends(json.dumps({"password": "тайныйпароль"})) == '{"password": "#"}'
    assert user.sends("Это тайныйпароль.") == "Это #."
    user.sends("DB_PASSWORD=другойпароль")
    assert user.sends(json.dumps([json.dumps("другойпароль")])) == '["\\"#\\""]'


def test_secrets_that_share_a_long_start_are_each_found(user):
    head, tails = letters(30), [letters(20) for _ in range(12)]
    user.sends("\n".join(f"API_TOKEN={head}{tail}" for tail in tails))
    assert user.sends(", ".join([head, *(head + tail for tail in tails)])) == ", ".join("#" * 13)


def test_personal_data_ages_out_and_secrets_do_not(user, monkeypatch):
    secret, emails = password(), [f"{name}.ito@harbour-mail.net" for name in ("kim", "lea", "max")]
    unused, used, restored = (email.replace("@", "%40") for email in emails)  # which only the vault knows
    user.sends(f"password={secret} {emails[0]} {emails[1]}")
    name = PLACEHOLDER.findall(user.last)[1]
    user.sends(emails[2])
    user.gets_back()
    start, encoded = time.time(), "To " + base64.b64encode(emails[0].encode()).decode()
    for days, text, expected in (
        (60, used, "#"),
        (120, f"{secret}, {used}, {restored}", "#, #, #"),
        (120, encoded, encoded),
    ):
        monkeypatch.setattr("time.time", lambda days=days: start + days * 86_400)
        assert user.sends(text) == expected
    assert user.cloaker.original(name).value == emails[0]
    user.sends(emails[0])
    assert user.sends(f"{encoded}, {unused}") == "To #, #"


def test_on_upgrade_code_stops_spreading_and_every_placeholder_restores(user):
    secret, mistakes = password(), ["[]byte", "*u.Password", "get_password_hash", "required|string", "app/crud.py"]
    values = {"PII_SECRET_000000000001": secret, "PII_SECRET_000000000002": "byte"}
    page = [values, dict.fromkeys([secret, "marzipan", *mistakes], "secret"), ["users"]]
    encrypted = load_keys("vault").encrypt(json.dumps(page).encode())
    with closing(connect(vault_path(), MIGRATIONS[:1])) as db:
        db.execute("INSERT INTO pages (data) VALUES (?)", (encrypted,))
    assert user.sends(", ".join([*mistakes, "marzipan", "users", secret])) == ", ".join([*mistakes, "#", "#", "#"])
    assert user.last.endswith("PII_SECRET_000000000001")
    assert {name: user.cloaker.original(name).value for name in values} == values


def test_a_large_vault_is_not_read_at_start(tmp_path, monkeypatch):
    monkeypatch.setenv("SEAMTAP_HOME", str(tmp_path))
    user, emails = User(False), [f"user{number}@harbour-mail.net" for number in range(2000)]
    user.sends("\n".join(emails))
    user.restarts()
    read, init = [], KnownValues.add
    monkeypatch.setattr(KnownValues, "add", lambda self, entries: init(self, (read.append(e) or e for e in entries)))
    assert user.sends(f"to {base64.b64encode(emails[777].encode()).decode()}") == "to #"
    assert len(read) < 20
    with closing(sqlite3.connect(vault_path())) as db:
        assert db.execute("SELECT count(*) FROM entries").fetchone() == (2000,)
    assert all(b"harbour" not in (tmp_path / name).read_bytes() for name in os.listdir(tmp_path))


def test_a_long_secret_is_not_stored_again_with_each_of_its_pieces(tmp_path, monkeypatch):
    monkeypatch.setenv("SEAMTAP_HOME", str(tmp_path))
    user, secret = User(False), "+".join(letters(30) for _ in range(1000))
    Vault().add([secret])
    assert user.sends(f"It is {secret}") == "It is " + "+".join("#" * 1000)
    assert sum(path.stat().st_size for path in tmp_path.iterdir()) < 10**7


VALUES = st.text("abXY09 -_@!'\"%\\éж日", min_size=3, max_size=14)


@given(VALUES, st.sampled_from(["secret", "name"]), st.text(" .\n=日", max_size=3), st.text(" .\n=日", max_size=3))
def test_the_index_leads_to_whatever_a_search_would_find(value, kind, before, after):
    anchors, known = AnchorFilter(b""), KnownValues([Entry(value, kind)])
    filed = set().union(*anchors.file(Entry(value, kind)))
    for spelling in (value, json.dumps(value), base64.b64encode(value.encode()).decode(), "\0".join(value)):
        if known.find(text := before + spelling + after):
            assert filed & set().union(*anchors.anchors_in([text])), spelling
