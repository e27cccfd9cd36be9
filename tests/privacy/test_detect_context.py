"""What the detectors make of a value depends on the text that it stands in."""

import base64
import json
import random
import string

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed448, ed25519, rsa, x25519

from benchmarks.detection import planted
from seamtap.config.privacy import Privacy
from seamtap.privacy import detect
from seamtap.privacy.detectors import Detectors
from seamtap.privacy.text import Text, without_utf16_gaps

DETECTORS = Detectors(Privacy())
SECRET = planted.run_of(random.Random(1), string.ascii_letters + string.digits, 20)


def found(text, source=None):
    return DETECTORS.find([Text(text, "tool_result", None, source)], [])[0]


def hidden(text, source=None):
    return [text[start:end] for start, end, *_ in found(text, source)]


def from_codex(text):
    return "Script completed\nOutput:\n\n" + json.dumps({"chunk_id": "97e538", "exit_code": 0, "output": text})


HARMLESS = r"""
user.go     Password []byte
user.go     Password: &password,
user.go     user.Password = *u.Password
user.go     Password: b64Pwd,
user.go     func (pw *pickerWrapper) update(p Picker) {
db.ts       password: process.env.DB2_PASSWORD,
login.rs    let password = form.password.unwrap_or(fallback2);
store.sql   UPDATE users SET api_key=$111, name=$2
store.sql   password varchar(255) not null
store.sql   CREATE USER :user@:host IDENTIFIED BY :passw
Login.php   'password' => 'required|string',
auth.php    'passwords' => 'users',
Login.php   $reply = '<login password="'.$pass.'" />';
Login.php   $this->compare('password', 'password2');
Form.cs     this.m_lblPassword.Text = "&Password:";
Form.resx   System.Drawing, Culture=neutral, PublicKeyToken=b03f5f7f11d50a3a
Keys.java   static final String ENABLE_KEY = "org.eclipse.jetty.websocket.jsr356";
tls.h       #define TXT_PSK_WITH_AES_128_CCM "PSK-AES128-CCM"
crud.py     user_create, update={"hashed_password": get_password_hash(user_create.password)}
devise.rb   # Handles confirmation, password recovery and unlocking.
en.json     "success": "Password changed!"
api.rst     Use :class:`argon2.PasswordHasher` for passwords.
CHANGES.md  - Add an option to force new users to change their password (#2963)
design.md   This reduces the risk that the password is stolen
box.md      Secretbox uses XSalsa20 and Poly1305 to encrypt a secret
compose.yml - SECRET_KEY=${SECRET_KEY:?Variable not set}
nginx.conf  proxy_pass tokenserver:5556;
bun.lock    "js-tokens": ["js-tokens@4.0.0", "", {}, "sha512-RdJUflcE3cUzKiMqQgsCu06FPu9UdIJO0beYbPhHN4k6apgJtifcoC=="],
Makefile    mkdir -p $(ERLANG_MK_TMP)
page.scss   color: var(--pf-global--palette--black-200);
decode.c    psDec->exc_Q14[ i ] = -psDec->exc_Q14[ i ];
init.sh     ADMIN_PASSWORD="$(< /dev/urandom tr -dc A-Za-z | head -c32)"
Makefile.in pkcs11/gkm/libgkm_la-gkm-secret.lo: pkcs11/gkm/$(am__dirstamp)
NEWS.md     1.2.17 | issue#3969 | Password length limit
cs.yml      password: Heslo
"""
VIEWS = {
    "alone": lambda path, line: (line, None),
    "read": lambda path, line: (f"    12\t{line}\n", f"/work/app/{path}"),
    "grep": lambda path, line: (f"app/password/{path}:12:{line}\napp/password/{path}-13-\n", None),
    "diff": lambda path, line: (f"+++ b/{path}\n@@ -1 +1,2 @@\n+{line}\n", "$ git diff"),
    "codex": lambda path, line: (from_codex(line + "\n"), f"$ sed -n 1,80p {path}"),
}


@pytest.mark.parametrize("row", HARMLESS.strip().splitlines())
def test_code_and_prose_are_left_alone_with_and_without_their_file_name(row):
    path, line = row.split(None, 1)
    assert {name: values for name, view in VIEWS.items() if (values := hidden(*view(path, line)))} == {}


@pytest.mark.parametrize("view", list(VIEWS.values())[1:], ids=list(VIEWS)[1:])
def test_a_bare_word_is_a_variable_in_code_and_a_password_in_settings(view):
    assert hidden(*view("app.py", "password = walrus4711")) == []
    assert hidden(*view("app.py", 'password = "walrus4711"')) == ["walrus4711"]
    assert hidden(*view("app.ini", "password = walrus")) == ["walrus"]
    assert hidden(*view("Dockerfile", "ENV DB_PASSWORD walrus")) == ["walrus"]


@pytest.mark.parametrize(
    "password", ["john.doe1990", "love&peace42", "*Star*2020", "(Secret)1", "SUNSHINE", "blue.sky"]
)
@pytest.mark.parametrize(
    "frame", ["password: {}", '{{"password": "{}"}}', "amqp://app:{}@mq/", "user,password\nann,{}"]
)
def test_a_password_may_have_punctuation_as_code_does(frame, password):
    assert hidden(frame.format(password)) == [password]


@pytest.mark.parametrize("command", ["python app.py", "cat settings app.py", "cat app.py; env", "env | grep -v app.py"])
def test_a_command_that_does_more_than_print_one_file_says_nothing_of_its_output(command):
    assert hidden("password = walrus\n", f"$ {command}") == ["walrus"]


def test_a_settings_file_within_a_program_is_still_read():
    assert hidden('ENV = """\nDB_PASSWORD=walrus4711\n"""\n', "setup.py") == ["walrus4711"]


def test_a_translation_is_known_by_its_folder_or_its_neighbours():
    messages = "login: Prijava\npassword: Zaporka\nlogout: Odjava\nsave: Spremi\n"
    assert hidden(messages) == hidden("password: Zaporka", "config/locales/hr.yml") == []
    assert hidden("host: db\npassword: Zaporka\nuser: shop\n") == ["Zaporka"]
    assert hidden(f"password: {SECRET}", "config/locales/hr.yml") == [SECRET]


@pytest.mark.parametrize(
    ("text", "source", "only_here"),
    [
        ("image: nextcloud:27\nPOSTGRES_PASSWORD: nextcloud\n", None, True),
        ("POSTGRES_USER=nextcloud\nPOSTGRES_PASSWORD=nextcloud\n", None, True),
        ("postgres://nextcloud:nextcloud@db/files", None, True),
        ("POSTGRES_PASSWORD: nextcloud\n", "deploy/nextcloud/compose.yml", True),
        ("POSTGRES_PASSWORD: nextcloud\n", "README.md", True),
        ('secret = "Nextcloud"\nclient = NextcloudClient(secret)\n', None, True),
        ("user: bmV4dGNsb3Vk\npassword: bmV4dGNsb3Vk\n", None, True),
        ("DB_PASSWORD=nextcloud\nDB_URL=postgres://user:nextcloud@db/files\n", None, False),
        ("image: postgres\nPOSTGRES_PASSWORD: nextcloud\n", "compose.yml", False),
        (f"POSTGRES_USER={SECRET}\nPOSTGRES_PASSWORD={SECRET}\n", "README.md", False),
    ],
)
def test_a_password_that_is_also_a_name_is_hidden_only_there(text, source, only_here):
    assert {finding.only_here for finding in found(text, source)} == {only_here}


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (f"DB_PASSWORD={SECRET}", "assigned to DB_PASSWORD"),
        (f"postgres://app:{SECRET}@db/shop", "the password in a URL"),
        (f"mysql -p{SECRET}", "given to a command"),
        (f"see ghp_{SECRET}", "a vendor's token (github)"),
        ("ann@corp.io", "an email address"),
    ],
)
def test_a_finding_says_why(text, reason):
    assert [finding.reason for finding in found(text)] == [reason]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be"])
@pytest.mark.parametrize(
    ("sent", "gap"),
    [(lambda text: text, "\0"), (lambda text: text.replace("\0", " ").rstrip(), " "), (from_codex, "\\u0000")],
    ids=["pi and opencode", "claude", "codex"],
)
def test_utf16_as_each_harness_sends_it(sent, gap, encoding):
    file = f"NAME=Ann Lee\r\nDB_PASSWORD=walrus\r\nOWNER=ann@corp.io\r\nGH=ghp_{SECRET}".encode(encoding)
    values = ["walrus", "ann@corp.io", f"ghp_{SECRET}"]
    assert hidden(sent(file.decode(errors="replace"))) == [gap.join(value) for value in values]


@pytest.mark.parametrize("password", ["тайныйпароль", "тайный7пароль", "pässwört9", "walrus😀42"])
def test_escaped_json(password):
    text, escaped = json.dumps({"password": password}), json.dumps(password)[1:-1]
    assert hidden(text) == [escaped]
    assert hidden(from_codex(text)) == [escaped.replace("\\", "\\\\")]


ROWS = ["user,password,port", "ann,walrus,80", "bob,pickle1234,81", "eve,tigermaple,82"]
TABLES = {
    "clean": "\n".join(ROWS),
    "blank rows": "\n\n".join(ROWS),
    "rows of separators": "\n,,\n".join(ROWS),
    "trailing separators": ",\n".join(ROWS) + ",",
    "trailing separators below the heading": ROWS[0] + "\n" + ",\n".join(ROWS[1:]),
    "a short row": "\n".join(ROWS).replace(",81", ""),
    "a title and a note": "Accounts\n" + "\n".join(ROWS[:2]) + "\nformer staff\n" + "\n".join(ROWS[2:]),
    "CR": "\r".join(ROWS),
    "quotes": "\n".join('"' + row.replace(",", '","') + '"' for row in ROWS),
    "tabs": "\n".join(ROWS).replace(",", "\t"),
    "first column": "\n".join(row.partition(",")[2] for row in ROWS),
}


@pytest.mark.parametrize("sent", [str, from_codex])
@pytest.mark.parametrize("table", TABLES.values(), ids=TABLES)
def test_a_password_column_as_people_save_it(table, sent):
    assert hidden(sent(table)) == ["walrus", "pickle1234", "tigermaple"]


@pytest.mark.parametrize("sent", [str, from_codex])
def test_settings_with_cr_line_ends(sent):
    assert hidden(sent(f"[db]\rpassword = walrus\r\r[api]\rtoken = {SECRET}\r")) == ["walrus", SECRET]


@pytest.mark.parametrize(
    "command",
    [
        "Set-Item -Path Env:API_TOKEN -Value {}",
        "Set-Item Env:\\API_TOKEN '{}'",
        "Set-Item Env:API_TOKEN {}",
        'New-Item -Path "Env:API_TOKEN" -Value "{}"',
        "Set-Variable -Name DbPassword -Value {}",
        "[Environment]::SetEnvironmentVariable('API_TOKEN', '{}', 'User')",
        "${{env:API_TOKEN}} = '{}'",
        "setx API_TOKEN {} /M",
    ],
)
def test_powershell_sets_a_variable(command):
    assert hidden(command.format("walrus4711")) == ["walrus4711"]


ENCODED = [base64.b64encode(value).decode() for value in (b"walrus", b"postgres://app:pickle@db/shop")]
ENTRIES = f"  first: {ENCODED[0]}\n  second: {ENCODED[1]}\n"
AS_JSON = {"apiVersion": "v1", "data": {"first": ENCODED[0], "second": ENCODED[1]}, "kind": "Secret"}
SECRETS = {
    "written": f"apiVersion: v1\nkind: Secret\nmetadata:\n  name: db\ndata:\n{ENTRIES}",
    "printed": f"apiVersion: v1\ndata:\n{ENTRIES}kind: Secret\n",
    "comments": "kind: Secret\ndata: # base64\n" + ENTRIES.replace("\n", " # rotated\n\n  # see the wiki\n"),
    "no last line end": f"kind: Secret\ndata:\n{ENTRIES}".rstrip(),
    "json": json.dumps(AS_JSON, indent=2),
    "json on one line": json.dumps(AS_JSON),
}


@pytest.mark.parametrize("view", planted.VIEWS.values(), ids=planted.VIEWS)
@pytest.mark.parametrize("manifest", SECRETS.values(), ids=SECRETS)
def test_the_values_of_a_kubernetes_secret(manifest, view):
    assert hidden(view(manifest)) == ENCODED


@pytest.mark.parametrize(
    "marked",
    [
        "team.txt-11-«carl.fox@corp.io»",
        "people/staff-11-«carl.fox@corp.io»",
        "CREDITS:10:Carl\nCREDITS-11-«carl.fox@corp.io»",
        "10:Carl\n11-«carl.fox@corp.io»",
        "«11-carl.fox@corp.io»",
        "team.txt:«carl.fox@corp.io»",
        "_«carl.fox@corp.io»_ and **«ann@corp.io»**",
        "\x1b[01;31m«carl.fox@corp.io»\x1b[m\x1b[K",
        "DB_\x1b[01;31m\x1b[KPASSWORD\x1b[m\x1b[K=«walrus»",
        '"Carl \\u003c«carl.fox@corp.io»\\u003e"',
        "?to=Carl%20%3C«carl.fox%40corp.io»%3E",
        "team.txt-11-«415-555-2671»",
        "team.txt-11-«536-90-4399»",
        "team.txt-11-«4532015112830366»",
        "team.txt-11-DB_PASSWORD=«walrus»",
        "HOME=/root\0DB_PASSWORD=«walrus»\0TERM=xterm",
        "DB_PASSWORD=«walrus»^M$",
        f"API_TOKEN=«{SECRET}» Is anything wrong?",
        'const API_KEY: &str = r#"«walrus4711»"#;',
        "password = %q(«walrus4711»)",
        "<td>PASSWORD=«walrus4711»<br>",
    ],
)
def test_a_value_starts_and_ends_where_it_does_for_a_reader(marked):
    values = [part.partition("»")[0] for part in marked.split("«")[1:]]
    assert hidden(marked.replace("«", "").replace("»", "")) == values


@pytest.mark.parametrize(
    "key",
    [
        rsa.generate_private_key(65537, 2048),
        *(ec.generate_private_key(curve()) for curve in (ec.SECP256R1, ec.SECP256K1, ec.SECP384R1, ec.SECP521R1)),
        *(kind.generate() for kind in (ed25519.Ed25519PrivateKey, ed448.Ed448PrivateKey, x25519.X25519PrivateKey)),
    ],
    ids=lambda key: type(key).__name__,
)
def test_a_private_key_as_one_line_of_base64(key):
    forms = [serialization.PrivateFormat.PKCS8]
    forms += [serialization.PrivateFormat.TraditionalOpenSSL] * hasattr(key, "private_numbers")
    for encoding in (serialization.Encoding.DER, serialization.Encoding.PEM):
        for form in forms:
            line = base64.b64encode(key.private_bytes(encoding, form, serialization.NoEncryption())).decode()
            assert hidden(f"see {line} there") == [line]
            assert detect.starts_with_private_key(line)
    public = key.public_key().public_bytes(serialization.Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo)
    assert hidden(f"see {base64.b64encode(public).decode()} there") == []


def test_nearly_every_generated_value_looks_random_and_no_name_does():
    rng = random.Random(0)
    for length, least in ((12, 950), (16, 990), (32, 1000)):
        values = [planted.run_of(rng, string.ascii_letters + string.digits, length) for _ in range(1000)]
        assert sum(map(detect.looks_random, values)) >= least
    names = ["strength", "Summer2024", "base64Encode", "PSK-AES128-CCM", "&lt;br&gt;&lt;br&gt;User", "cGFzc3dvcmQ="]
    assert not any(map(detect.looks_random, names))


def test_what_was_once_taken_for_a_secret_is_told_from_one():
    mistakes = "[]byte &password *u.Password $111 required|string users recovery changed! :class: get_password_hash"
    assert all(map(detect.is_code_or_word, [*mistakes.split(), ".unwrap_or", "app/crud.py", "js-tokens@4.0.0"]))
    assert not any(map(detect.is_code_or_word, [SECRET, "walrus", "hunter2", "p@ss/w0rd", "Summer2024!"]))


@pytest.mark.parametrize("sent", [str, lambda text: text.replace("\0", " "), from_codex], ids=["pi", "claude", "codex"])
@pytest.mark.parametrize(
    "table",
    [
        '"user","password"\r\n"ann","@"\r\n"Zoë","@"\r\n',
        "user\tpassword\r\nann\t@\r\n\r\nbob\t@\r\n",
        "user;password;\rann;@;\r\rbob;@;\r",
    ],
)
def test_a_table_in_utf16(table, sent):
    text = sent(table.replace("@", SECRET).encode("utf-16").decode(errors="replace"))
    assert [without_utf16_gaps(value) for value in hidden(text)] == [SECRET, SECRET]
