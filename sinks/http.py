"""Serves /metrics, /healthz and /readyz from threads of its own, whatever the workers are doing."""

import socket
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any

from prometheus_client import CollectorRegistry
from prometheus_client.exposition import choose_encoder

from ..processors.errors import BiaswatchError

# Returns what is wrong, or None.
Check = Callable[[], str | None]


class CannotListenError(BiaswatchError):
    pass


@contextmanager
def serving(
    address: tuple[str, int], registry: CollectorRegistry, checks: Mapping[str, Check]
) -> Iterator[str]:
    """Yields the server's URL. Port 0 takes a free one."""
    host, port = address

    class Handler(BaseHTTPRequestHandler):
        timeout = 30

        def do_GET(self) -> None:
            path = self.path.partition("?")[0]
            content_type = "text/plain; charset=utf-8"
            if path == "/metrics":
                encode, content_type = choose_encoder(self.headers.get("Accept", ""))
                status, body = 200, encode(registry)
            elif path in checks:
                problem = checks[path]()
                status, body = 503 if problem else 200, f"{problem or 'ok'}\n".encode()
            else:
                status, body = 404, f"routes: /metrics {' '.join(checks)}\n".encode()
            self.send_response(status)
            self.send_header("Content-Type", content_type)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body)

        do_HEAD = do_GET

        def log_message(self, format: str, *args: Any) -> None:
            """A line for every scrape would bury the log."""

    class Server(ThreadingTCPServer):
        address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        allow_reuse_address = True
        daemon_threads = True

        def handle_error(self, request: Any, client_address: Any) -> None:
            if not isinstance(sys.exception(), ConnectionError):
                super().handle_error(request, client_address)

    shown = f"[{host}]" if ":" in host else host
    try:
        server = Server(address, Handler)
    except OSError as error:
        raise CannotListenError(
            f"cannot listen on {shown}:{port} ({error.strerror}); choose another --listen"
        ) from error
    with server:
        threading.Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
        try:
            yield f"http://{shown}:{server.server_address[1]}"
        finally:
            server.shutdown()
