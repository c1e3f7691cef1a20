"""The public function that audits a language model. See docs/audit.md."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any

import pandas as pd

from ..app import audit as auditing
from ..app import no_progress
from ..app.settings import AUDIT_TOKENS, LANGUAGE_MODEL, MEASURING, WRITING
from ..processors.core.errors import UsageError, quoted
from ..readers.prompts import checked_prompts
from .options import LOADER, as_value_errors, listed, settings_of

_OPTIONS = (*LANGUAGE_MODEL, "endpoint_key", "cache", "store", "source", *MEASURING, *WRITING)


@as_value_errors()
def audit(
    model: str,
    *,
    pair: str | Iterable[str] | None = None,
    between: Iterable[str] | None = None,
    prompts: Iterable[str] | None = None,
    tokens: int = AUDIT_TOKENS,
    budget: int | None = None,
    **options: Any,
) -> pd.DataFrame:
    """The rows of `biaswatch audit`. The texts are stored only if a `store` is given."""
    for name, value, least in (("tokens", tokens, 8), ("budget", budget or 0, 0)):
        if not isinstance(value, Integral) or value < least:
            raise UsageError(f"`{name}`: {quoted(value)} is not a whole number of at least {least}")
    settings = settings_of(options | {"model": model}, *_OPTIONS)
    own = () if prompts is None else checked_prompts(listed(prompts))
    plan = auditing.Plan(listed(pair), listed(between), own, int(tokens), budget)
    found = auditing.audit(settings, plan, no_progress, "store" in settings.given, LOADER)
    return pd.DataFrame(found.rows, columns=[*auditing.FIELDS])
