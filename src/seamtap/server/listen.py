"""Binding the port. Only the standard library is imported, so a harness can start before the server is loaded."""

import errno
import socket

from seamtap.errors import UserError


def listen(port: int) -> list[socket.socket]:
    """Listen on loopback, over IPv6 too where the system has it. Port 0 picks a free one."""
    while True:
        sockets: list[socket.socket] = []
        try:
            sockets.append(socket.create_server(("127.0.0.1", port), backlog=1024))
            address = ("::1", sockets[0].getsockname()[1])
            sockets.append(socket.create_server(address, family=socket.AF_INET6, backlog=1024))
        except OSError as error:
            in_use = error.errno == errno.EADDRINUSE
            if sockets and not in_use:
                return sockets
            for each in sockets:
                each.close()
            if port == 0 and sockets:
                continue
            cause = "is in use, perhaps by another seamtap" if in_use else f"cannot be used ({error.strerror})"
            raise UserError(f"port {port} {cause}. Choose another with --port.") from None
        return sockets
