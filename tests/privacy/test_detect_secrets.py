import base64
import json
import random
import string

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa

from benchmarks.detection import planted
from seamtap.config.privacy import Privacy
from seamtap.privacy.detect import Detector, is_everyday_word

DETECTOR = Detector(Privacy())


def hidden(text, **options):
    return [text[start:end] for start, end, *_ in DETECTOR.find([text], **options)[0]]


def run_of(length, alphabet=string.ascii_letters + string.digits):
    return planted.run_of(random.Random(length), alphabet, length)


@pytest.mark.parametrize("name", sorted(path.stem for path in planted.SETS.glob("*.txt")))
def test_planted_secrets_are_found_whole_in_every_view(name):
    samples = list(planted.samples(name))
    found = DETECTOR.find([sample.text for sample in samples])
    assert sum(map(planted.Sample.is_hidden_by, samples, found)) >= 0.97 * len(samples)


TOKENS = {
    "github": "ghp_" + run_of(36),
    "github, cut off": "ghp_" + run_of(22),
    "anthropic": "sk-ant-api03-" + run_of(93) + "AA",
    "anthropic, of another length": "sk-ant-api03-" + run_of(40),
    "openai": "sk-proj-" + run_of(48),
    "aws, alone": "AKIA" + run_of(16, string.ascii_uppercase + "234567"),
    "google": "AIza" + run_of(35),
    "slack": "xoxb-" + run_of(12, string.digits) + "-" + run_of(13, string.digits) + "-" + run_of(24),
    "stripe": "sk_live_" + run_of(24),
    "sendgrid": "SG." + run_of(22) + "." + run_of(43),
    "one that only Kingfisher knows": "pul-" + run_of(40, "0123456789abcdef"),
}


@pytest.mark.parametrize("token", TOKENS.values(), ids=TOKENS)
@pytest.mark.parametrize("frame", ["{}", "see {} there", '{{"a": "x\\n{}\\n"}}', "é\0a\0b\0 {} \0"])
def test_a_vendor_token_needs_no_context(token, frame):
    assert hidden(frame.format(token), vendor_tokens_only=True) == [token]


def test_a_vendor_token_is_found_inside_base64():
    encoded = base64.b64encode(f"ann:{TOKENS['github']}".encode()).decode()
    assert hidden(f"blob {encoded} end") == [encoded]


def test_vendor_tokens_only_leaves_the_rest():
    assert hidden("DB_PASSWORD=walrus4711 ann@corp.io", vendor_tokens_only=True) == []


def pem(key, form):
    return key.private_bytes(serialization.Encoding.PEM, form, serialization.NoEncryption()).decode()


KEYS = {
    "rsa": pem(rsa.generate_private_key(65537, 2048), serialization.PrivateFormat.TraditionalOpenSSL),
    "pkcs8": pem(ec.generate_private_key(ec.SECP256R1()), serialization.PrivateFormat.PKCS8),
    "ed25519": pem(ed25519.Ed25519PrivateKey.generate(), serialization.PrivateFormat.PKCS8),
    "openssh": pem(ed25519.Ed25519PrivateKey.generate(), serialization.PrivateFormat.OpenSSH),
}
KEY_VIEWS = planted.VIEWS | {
    "indented": lambda text: "key: |\n  " + text.replace("\n", "\n  "),
    "one line": lambda text: text.replace("\n", " "),
    "concatenated": lambda text: '"' + text.replace("\n", '\\n" +\n  "') + '"',
    "json in json": lambda text: json.dumps(json.dumps({"private_key": text})),
}


@pytest.mark.parametrize("view", KEY_VIEWS.values(), ids=KEY_VIEWS)
@pytest.mark.parametrize("key", KEYS.values(), ids=KEYS)
def test_a_private_key_is_one_finding_a_line(key, view):
    assert hidden(view(key.strip())) == key.splitlines()[1:-1]


@pytest.mark.parametrize("view", planted.VIEWS.values(), ids=planted.VIEWS)
@pytest.mark.parametrize("part", [slice(0, 6), slice(-6, None), slice(1, 6)], ids=["head", "tail", "no header"])
def test_a_private_key_that_is_cut_off(part, view):
    lines = KEYS["rsa"].splitlines()[part]
    assert hidden(view("\n".join(lines))) == [line for line in lines if "-----" not in line]


def test_a_private_key_cut_in_the_middle_of_a_line():
    header, first, second, *_ = KEYS["rsa"].splitlines()
    text = f"{header}\n{first}\n{second[:24]}… 900 characters truncated"
    assert hidden(text) == [first, second[:24]]


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("POSTGRES_PASSWORD=postgres", ["postgres"]),
        ("DB_PASSWORD=k9x2q", ["k9x2q"]),
        ("DB_PASSWORD=pässwört9", ["pässwört9"]),
        ("DB_PASSWORD=a$b;c&d|e(9)<x>\nDEBUG=1", ["a$b;c&d|e(9)<x>"]),
        ("DB_PASSWORD=Tr0ub\\n4dor&3\nDEBUG=1", ["Tr0ub\\n4dor&3"]),
        ('DB_PASSWORD="Tr0ub\\n4dor&3"\nDEBUG=1', ["Tr0ub\\n4dor&3"]),
        ('DB_PASSWORD="it\'s a \\"S3cret\\" $5"', ['it\'s a \\"S3cret\\" $5']),
        ("DB_PASSWORD='Blue Whale 42!'", ["Blue Whale 42!"]),
        ("DB_PASSWORD=Blue Whale 42!", ["Blue Whale 42!"]),
        ("PGPASSWORD=walrus psql -U app", ["walrus"]),
        ("DB_PASSWORD=$uperS3cret!", ["$uperS3cret!"]),
        ("DB_PASSWORD=correct-horse-battery-staple", ["correct-horse-battery-staple"]),
        ("DB_PASSWORD=super_secret_password", ["super_secret_password"]),
        ("DB_PASSWORD=SuperSecretPassword", ["SuperSecretPassword"]),
        ("DB_PASSWORD=S3CR3T_V4LU3", ["S3CR3T_V4LU3"]),
        ("DB_PASSWORD=73914682", ["73914682"]),
        ("\ufeffDB_PASSWORD=walrus\r\n", ["walrus"]),
        ('"password": "walrus"', ["walrus"]),
        ('"content": "A=1\nDB_PASSWORD=walrus4711"', ["walrus4711"]),
        ('"command": "mysql -uroot -pwalrus4711"', ["walrus4711"]),
        ("postgres://app:p@ss/w0rd@db.internal/app", ["p@ss/w0rd"]),
        ("Server=db;Password=walrus4711;User Id=sa", ["walrus4711"]),
        ("-DB_PASSWORD=walrus4711\n+DB_PASSWORD=pickle1234", ["walrus4711", "pickle1234"]),
        (".env:DB_PASSWORD=walrus", ["walrus"]),
        ("user=app host=walrus-db-12 password=pickle1234", ["pickle1234"]),
        ("SESSION_TOKEN=" + run_of(900), [run_of(900)]),
    ],
)
def test_the_finding_is_the_value_and_nothing_else(text, values):
    assert hidden(text) == values


LEFT_ALONE = r"""
password = get_password()
password = request.form["password"]
password = self._decode_base64(arg)
password = other_password
token: str
password: Optional[str] = None
password: string;
connect(user=user, password=password)
self.api_key = api_key
const secret = process.env.JWT_SECRET;
if (token === "identifier") {
fetch(url, { credentials: "include" })
url = "jdbc:x?password=" + password + "&ssl=true"
label = {"password": "Enter your password"}
PASSWORD_FIELD = "user_password"
TOKEN_URL = "https://login.corp.io/oauth2/token"
password_min_length: 12
max_tokens: 128000
"input_tokens": 1234567
DB_PASSWORD=changeme
DB_PASSWORD=
DB_PASSWORD=${DB_PASSWORD}
DB_PASSWORD=$(cat /run/secrets/db)
DB_PASSWORD_FILE=/run/secrets/db
API_KEY=your-api-key-here
API_KEY=<your key>
OPENAI_API_KEY=sk-xxxxxxxxxxxxxxxxxxxxxxxx
password: ${{ secrets.DB_PASSWORD }}
password: "{{ vault_db_password }}"
password: ********
secretName: tls-cert-2024
PWD=/home/ann/project
AWS_ACCESS_KEY_ID=AKIAIOSFODNN7EXAMPLE
postgres://user:password@localhost:5432/db
curl -H "Authorization: Bearer $TOKEN" https://api.example.com
mysql -u root -p shop
mkdir -p build2024 && docker run -p 8080:80 nginx
commit 9fceb02d0ae598e95dc970b74767f19372d61af8
9fceb02d0ae598e95dc970b74767f19372d61af8 Rotate the API token
command = f"PGPASSWORD={password} psql"
9fceb02 Fix the password reset token check
"id": "3f2b8c1e-7a4d-4e9b-b1c5-2d6f8a9e0c37"
"js-tokens": "^4.0.0",
"@types/js-tokens": "npm:js-tokens@4.0.0",
"css-tokens": "workspace:^1.2.0",
"integrity": "sha512-RdJUflcE3cUzKiMqQgsCu06FPu9UdIJO0beYbPhHN4k6apgJtifcoCtT9bcxOpYBtpD2kCM6Sbzg4CausW/PKQ=="
golang.org/x/oauth2 v0.21.0 h1:tsimM75w1tF/uws5rbeHzIWxEqElMehnc+iW793zsZs=
ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl deploy key
if text.startswith("-----BEGIN PRIVATE KEY-----"):
The password is required and must be at least 12 characters.
The password is hashed with sha256 before it is stored.
Pass the token to `createClient()` as the first argument.
--- PASS: TestLogin2FA (0.01s)
tests/test_auth.py::test_password_reset PASSED
.sk-fading-circle-container-large { margin: 0 }
Co-Authored-By: Claude <noreply@anthropic.com>
DB_PASSWORD=PII_SECRET_515576424907
postgres://app:PII_SECRET_515576424907@db.internal/app
"""


@pytest.mark.parametrize("line", LEFT_ALONE.strip().splitlines())
def test_code_and_documentation_are_left_alone(line):
    assert [found for view in planted.VIEWS.values() for found in hidden(view(line))] == []


def test_a_text_that_is_one_random_word_is_a_secret_unless_it_is_an_id():
    assert hidden(run_of(32) + "\n") == [run_of(32)]
    assert hidden("toolu_" + run_of(24)) == hidden(run_of(40, "0123456789abcdef")) == []


def test_everyday_words():
    assert all(map(is_everyday_word, ["postgres", "admin", "Root", "default", "include"]))
    assert not any(map(is_everyday_word, ["walrus", "k9x2q", "hunter2", "sunshine"]))
