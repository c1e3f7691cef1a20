"""Where an endpoint is, and whether a key may go there."""

import ipaddress
import re
from urllib.parse import urlsplit

import httpx

from ...core.errors import UsageError


class Address:
    def __init__(self, given: str, key: str | None = None) -> None:
        try:
            parts = urlsplit(given)
            usable = parts.scheme in ("http", "https") and httpx.URL(given).host and parts.port != 0
        except (ValueError, httpx.InvalidURL):
            parts, usable = urlsplit(""), False
        if not usable:
            raise UsageError("`endpoint` has to be an address such as http://127.0.0.1:8000/v1")
        if "@" in parts.netloc:
            raise UsageError("`endpoint` must not hold a password; set BIASWATCH_ENDPOINT_KEY")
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
        if key and not (self.encrypted or self.loopback):
            raise UsageError("`endpoint` would send the key unencrypted; use https")
