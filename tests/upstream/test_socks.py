"""ALL_PROXY=socks5://…"""

import secrets
import select
import socket
import socketserver
import ssl
import threading

import pytest
import trustme

from tests.samples import ANTHROPIC
from tests.sockets import RawProvider


class Socks5(socketserver.BaseRequestHandler):
    """RFC 1928 and 1929. It connects to the mock provider, whatever name it is asked for."""

    def read(self, size):
        return self.request.recv(size, socket.MSG_WAITALL)

    def counted(self):
        return self.read(self.read(1)[0])

    def handle(self):
        assert self.read(1) == b"\x05"
        assert 2 in self.counted()
        self.request.sendall(b"\x05\x02")
        self.read(1)
        is_known = (self.counted().decode(), self.counted().decode()) == self.server.login
        self.request.sendall(b"\x01\x00" if is_known else b"\x01\x01")
        if not is_known:
            return
        assert self.read(4) == b"\x05\x01\x00\x03"
        self.server.asked.append((self.counted().decode(), int.from_bytes(self.read(2))))
        with socket.create_connection(("127.0.0.1", self.server.provider.port)) as far:
            self.request.sendall(b"\x05\x00\x00\x01" + bytes(6))
            other_end = {far: self.request, self.request: far}
            while (ready := select.select(list(other_end), [], [], 20)[0]) and (data := ready[0].recv(65536)):
                other_end[ready[0]].sendall(data)


@pytest.fixture
def socks(tmp_path):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("provider.test").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "root.pem")
    with RawProvider(tls=context) as provider, socketserver.ThreadingTCPServer(("127.0.0.1", 0), Socks5) as server:
        server.daemon_threads, server.block_on_close = True, False
        server.provider, server.asked, server.login = provider, [], ("user", f"{secrets.token_hex(8)}@")
        server.env = lambda scheme, password=server.login[1]: {
            "ALL_PROXY": f"{scheme}://user:{password.replace('@', '%40')}@127.0.0.1:{server.server_address[1]}",
            "SSL_CERT_FILE": str(tmp_path / "root.pem"),
        }
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("scheme", ["socks5", "socks5h"])
def test_calls_share_one_tunnel_through_a_socks_proxy(seamtap, socks, scheme):
    socks.provider.script = lambda call: call.stream(ANTHROPIC.events)
    tap = seamtap.serve("https://provider.test", env=socks.env(scheme))
    assert [ANTHROPIC.post(tap, stream=True).body for _ in range(2)] == [b"".join(ANTHROPIC.events)] * 2
    assert socks.asked == [("provider.test", 443)]


def test_a_socks_proxy_that_refuses_is_named_without_its_password(seamtap, socks):
    wrong = secrets.token_hex(8)
    answer = ANTHROPIC.post(seamtap.serve("https://provider.test", env=socks.env("socks5", wrong)))
    message = answer.json["error"]["message"]
    assert (answer.status, "SOCKS" in message, wrong in message) == (502, True, False)


def test_an_unknown_root_behind_a_socks_proxy_is_explained(seamtap, socks):
    tap = seamtap.serve("https://provider.test", env=socks.env("socks5") | {"SSL_CERT_FILE": ""})
    assert "SSL_CERT_FILE" in ANTHROPIC.post(tap).json["error"]["message"]
