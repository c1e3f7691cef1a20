"""Measures texts in a notebook, with no services. The modules of this package are internal."""

from ..processors.core.errors import BiaswatchError
from .auditing import audit
from .discovery import discover, words
from .functions import attitude, bias, extract, label_sample, score, shifts, study

__all__ = [
    "BiaswatchError",
    "attitude",
    "audit",
    "bias",
    "discover",
    "extract",
    "label_sample",
    "score",
    "shifts",
    "study",
    "words",
]
