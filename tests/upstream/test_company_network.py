import base64
import datetime
import secrets
import select
import socket
import ssl

import pytest
import trustme
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.samples import ANTHROPIC
from tests.sockets import RawProvider


def serving_tls(authority):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("localhost", "provider.test").configure_cert(context)
    return RawProvider(tls=context)


def saved(authority, path):
    authority.cert_pem.write_to_path(path)
    return str(path)


@pytest.fixture
def authority():
    return trustme.CA()


@pytest.fixture
def root(authority, tmp_path):
    return saved(authority, tmp_path / "root.pem")


@pytest.fixture
def secure(authority):
    with serving_tls(authority) as provider:
        yield provider


@pytest.fixture
def company_proxy(secure):
    """Tunnels every CONNECT to the mock provider, whatever name it asks for."""

    def tunnel(call):
        call.hang_up()
        with socket.create_connection(("127.0.0.1", secure.port)) as far:
            call.head(200, [])
            other_end = {far: call.connection, call.connection: far}
            while (ready := select.select(list(other_end), [], [], 20)[0]) and (data := ready[0].recv(65536)):
                other_end[ready[0]].sendall(data)

    with RawProvider(tunnel) as proxy:
        yield proxy


def test_an_unknown_root_gives_502_with_the_cure(seamtap, secure):
    answer = ANTHROPIC.post(seamtap.serve(f"https://localhost:{secure.port}"))
    assert answer.status == 502
    assert "SSL_CERT_FILE" in answer.json["error"]["message"]
    assert secure.seen == []


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"])
def test_an_extra_root_is_trusted(seamtap, secure, root, variable):
    assert ANTHROPIC.post(seamtap.serve(f"https://localhost:{secure.port}", env={variable: root})).status == 200


def test_a_trusted_root_does_not_excuse_the_wrong_name(seamtap, secure, root):
    assert ANTHROPIC.post(seamtap.serve(f"https://127.0.0.1:{secure.port}", env={"SSL_CERT_FILE": root})).status == 502


def test_an_extra_root_adds_to_the_others(seamtap, secure, root, tmp_path):
    env = {"SSL_CERT_FILE": root, "NODE_EXTRA_CA_CERTS": saved(trustme.CA(), tmp_path / "other.pem")}
    assert ANTHROPIC.post(seamtap.serve(f"https://localhost:{secure.port}", env=env)).status == 200


def test_the_systems_roots_stay(root, monkeypatch):
    """No test can hold a certificate from a public root, so this one looks inside."""
    from seamtap.notices import Notices
    from seamtap.upstream.network import Network

    monkeypatch.setenv("SSL_CERT_FILE", root)
    assert Network({"SSL_CERT_FILE": root}, Notices(pytest.fail)).tls.cert_store_stats()["x509_ca"] > 20


def test_a_root_that_curl_accepts_works_on_every_python(seamtap, tmp_path):
    """Python 3.13's strict mode refuses a root with no key usage and constraints that are not critical."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name, day = x509.Name.from_rfc4514_string("CN=Inspector"), datetime.timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.BasicConstraints(ca=True, path_length=None), critical=False)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    lax = trustme.CA.from_pem(certificate.public_bytes(pem), private)
    with serving_tls(lax) as provider:
        env = {"NODE_EXTRA_CA_CERTS": saved(lax, tmp_path / "lax.pem")}
        assert ANTHROPIC.post(seamtap.serve(f"https://localhost:{provider.port}", env=env)).status == 200


@pytest.mark.parametrize("variable", ["HTTPS_PROXY", "https_proxy"])
def test_calls_go_through_the_proxy_with_its_login(seamtap, secure, company_proxy, root, variable):
    password = secrets.token_hex(8)
    env = {variable: f"http://user:{password}%40@127.0.0.1:{company_proxy.port}", "SSL_CERT_FILE": root}
    tap = seamtap.serve("https://provider.test", env=env)
    assert [ANTHROPIC.post(tap, headers={"x-api-key": "made-up"}).status for _ in range(2)] == [200, 200]
    (connect,) = company_proxy.seen
    assert (connect.method, connect.path, connect.headers["x-api-key"]) == ("CONNECT", "provider.test:443", None)
    assert base64.b64decode(connect.headers["proxy-authorization"].split()[1]).decode() == f"user:{password}@"
    assert (secure.seen[0].headers["x-api-key"], secure.seen[0].headers["proxy-authorization"]) == ("made-up", None)


@pytest.mark.parametrize(("no_proxy", "tunnels"), [("other.test, localhost", 0), ("*", 0), ("other.test", 1)])
def test_no_proxy_is_honoured(seamtap, secure, company_proxy, root, no_proxy, tunnels):
    env = {"HTTPS_PROXY": company_proxy.url, "NO_PROXY": no_proxy, "SSL_CERT_FILE": root}
    assert ANTHROPIC.post(seamtap.serve(f"https://localhost:{secure.port}", env=env)).status == 200
    assert len(company_proxy.seen) == tunnels


def test_a_refusing_proxy_is_named_without_its_password(seamtap, upstream):
    password = secrets.token_hex(8)
    upstream.script = lambda call: call.reply(status=407)
    tap = seamtap.serve("https://provider.test", env={"HTTPS_PROXY": f"http://u:{password}@127.0.0.1:{upstream.port}"})
    message = ANTHROPIC.post(tap).json["error"]["message"]
    assert "407" in message and upstream.url in message
    assert password not in message + tap.output
