"""The machine's certificate authorities, in a form that Java reads.

A fetched Java knows only the authorities that it was built with, so behind a company's proxy or
mirror it would fail where pip succeeds.
"""

import hashlib
import ssl
import struct
from pathlib import Path

# Java's customary one: the store holds nothing secret.
PASSWORD = "changeit"
TRUSTED_CERTIFICATE = 2


def trust_options(folder: Path) -> list[str]:
    """Write a trust store into `folder`, and return the options that make Java use it."""
    certificates = ssl.create_default_context().get_ca_certs(binary_form=True)
    if not certificates:
        return []
    store = folder / "authorities.jks"
    store.write_bytes(_keystore(certificates))
    return [f"-Djavax.net.ssl.trustStore={store}", f"-Djavax.net.ssl.trustStorePassword={PASSWORD}"]


def _keystore(certificates: list[bytes]) -> bytes:
    # Written directly in the JKS format, since keytool needs a start of Java for each certificate.
    body = struct.pack(">III", 0xFEEDFEED, 2, len(certificates))
    for alias, certificate in enumerate(certificates):
        body += struct.pack(">I", TRUSTED_CERTIFICATE) + _text(str(alias)) + struct.pack(">Q", 0)
        body += _text("X.509") + struct.pack(">I", len(certificate)) + certificate
    return body + hashlib.sha1(PASSWORD.encode("utf-16-be") + b"Mighty Aphrodite" + body).digest()


def _text(value: str) -> bytes:
    return struct.pack(">H", len(value)) + value.encode("ascii")
