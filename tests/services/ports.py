"""Loopback ports."""

import socket

HOST = "127.0.0.1"

# A port looks free until its server binds it, and again while a test has that server stopped.
_handed_out: set[int] = set()


def is_free(port: int) -> bool:
    with socket.socket() as probe:
        # As the servers do, so that connections left in TIME_WAIT do not count as a listener.
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind((HOST, port))
        except OSError:
            return False
    return True


def free_port() -> int:
    """Return an unused port, never the same one twice."""
    while True:
        with socket.socket() as probe:
            probe.bind((HOST, 0))
            port = probe.getsockname()[1]
        if port not in _handed_out:
            _handed_out.add(port)
            return port
