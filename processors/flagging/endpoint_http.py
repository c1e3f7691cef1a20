"""One request to an endpoint, with bounds on its time and on the size of its reply."""

import asyncio
import ipaddress
import json
import re
import time
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import urlsplit

import httpx

from ..errors import UsageError, quoted

MOST_REPLY_BYTES = 16 * 2**20
_CONNECT_SECONDS = 10


@dataclass(frozen=True)
class Response:
    """With no status, `body` is empty and `words` say what went wrong instead."""

    status: int | None
    body: bytes = b""
    # The server's or the library's own. They can quote a post, but never hold the key.
    words: str = ""
    retry_after: float | None = None
    timed_out: bool = False
    unreachable: bool = False


class Address:
    def __init__(self, given: str) -> None:
        try:
            parts = urlsplit(given)
            usable = parts.scheme in ("http", "https") and httpx.URL(given).host and parts.port != 0
        except (ValueError, httpx.InvalidURL):
            parts, usable = urlsplit(""), False
        if not usable:
            raise UsageError("--endpoint has to be an address such as http://127.0.0.1:8000/v1")
        if "@" in parts.netloc:
            raise UsageError("--endpoint must not hold a password; set BIASWATCH_ENDPOINT_KEY")
        path = parts.path.rstrip("/")
        if not path.endswith("/chat/completions"):
            path += ("" if re.search(r"/v\d[^/]*(/|$)", path) else "/v1") + "/chat/completions"
        self.url = parts._replace(path=path, fragment="").geturl()
        # Without the query, which some services take a key in.
        self.shown = f"{parts.scheme}://{parts.netloc}{path}"
        self.encrypted = parts.scheme == "https"
        try:
            self.loopback = ipaddress.ip_address(parts.hostname or "").is_loopback
        except ValueError:
            self.loopback = parts.hostname == "localhost"


class Line:
    def __init__(self, address: Address, key: str | None, timeout: float) -> None:
        if key and not (address.encrypted or address.loopback):
            raise UsageError("--endpoint would send the key unencrypted; use https")
        self.address, self.timeout, self._key = address, timeout, key
        # A compressed reply could unpack to any size.
        headers = {"Content-Type": "application/json", "Accept-Encoding": "identity"}
        try:
            self.client = httpx.AsyncClient(
                headers=headers | ({"Authorization": f"Bearer {key}"} if key else {}),
                timeout=httpx.Timeout(None, connect=_CONNECT_SECONDS),
                limits=httpx.Limits(max_connections=None),
                follow_redirects=False,
                # So that a proxy gets no post that was meant to stay here.
                trust_env=not address.loopback,
                verify=httpx.create_ssl_context(),
            )
        except (ImportError, ValueError, httpx.InvalidURL):
            raise UsageError("cannot use the proxy; give HTTPS_PROXY an http:// address") from None

    async def post(self, request: dict[str, Any]) -> Response:
        try:
            # httpx's own time-outs begin anew with each byte, so a reply could drip for ever.
            async with asyncio.timeout(self.timeout):
                return await self._post(json.dumps(request).encode())
        except TimeoutError:
            return Response(None, words=f"gave no reply within {self.timeout:g} s", timed_out=True)
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            words = self.shown(str(error) or type(error).__name__)
            return Response(None, words=f"cannot be reached ({words})", unreachable=True)
        except (httpx.HTTPError, OSError):
            return Response(None, words="broke off its reply")

    async def _post(self, content: bytes) -> Response:
        async with self.client.stream("POST", self.address.url, content=content) as response:
            body = bytearray()
            async for chunk in response.aiter_raw():
                body += chunk
                if len(body) > MOST_REPLY_BYTES:
                    return Response(None, words=f"sent more than {MOST_REPLY_BYTES >> 20} MB")
        wait = retry_after(response.headers.get("retry-after", ""), time.time())
        words = "" if response.is_success else self._hidden(_message(bytes(body)))
        return Response(response.status_code, bytes(body), words, wait)

    def shown(self, words: str) -> str:
        return quoted(self._hidden(words), 200)

    def _hidden(self, words: str) -> str:
        return words.replace(self._key, "[key]") if self._key else words


def retry_after(header: str, now: float) -> float | None:
    if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", header.strip()):
        return float(header)
    with suppress(ValueError, OverflowError):
        return max(parsedate_to_datetime(header).timestamp() - now, 0)
    return None


def _message(body: bytes) -> str:
    """The servers nest it in different ways."""
    text = body[:65536].decode(errors="replace")
    try:
        found = json.loads(text)
    except (ValueError, RecursionError):
        return "" if text.lstrip().startswith("<") else text.strip()
    for key in ("error", "detail", "message"):
        if isinstance(found, dict) and key in found:
            found = found[key]
    return found if isinstance(found, str) else text
