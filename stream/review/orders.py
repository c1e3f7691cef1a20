"""A record of the review topic: the statements that are next in line. It holds no text."""

from typing import Annotated

import msgspec

from ...sinks.verdicts.references import Reference

# Of each kind, in one order. The rest waits in the store.
MOST = 100
_Listed = Annotated[list[Reference], msgspec.Meta(max_length=MOST)]


class Order(msgspec.Struct, frozen=True):
    """Each replaces the one before, so orders never pile up."""

    flagger: str
    asked_at: Annotated[int, msgspec.Meta(ge=0, lt=1 << 32)]
    # Behind an active shift.
    urgent: _Listed
    routine: _Listed


def encode(order: Order) -> bytes:
    return msgspec.json.encode(order)


def decode(value: bytes | None) -> Order | None:
    try:
        return msgspec.json.decode(value or b"", type=Order)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return None
