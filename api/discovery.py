"""The public functions that help to choose concepts and their words. See docs/discovery.md."""

from numbers import Integral
from typing import Any

import pandas as pd

from ..app import no_progress
from ..app.discovery import concepts
from ..app.discovery import words as listed
from ..app.settings import METHOD
from ..processors.core.errors import UsageError, quoted
from ..readers.kept import ValueLimit
from .options import FOR_POSTS, LOADER, as_value_errors, settings_of
from .posts import Data, events_of, rows_of

_FOR_DISCOVERY = {*FOR_POSTS, "min_effect"} - {*METHOD, "concept", "keep"}


@as_value_errors()
def discover(
    posts: Data, *, group_by: str | None = None, seed: int = 0, top: int = 50, **options: Any
) -> pd.DataFrame:
    """The concepts that posts are biased about, ranked as by `biaswatch discover`."""
    for name, value, least in (("seed", seed, 0), ("top", top, 1)):
        if not isinstance(value, Integral) or value < least:
            raise UsageError(f"`{name}`: {quoted(value)} is not a whole number of at least {least}")
    settings = concepts.for_discovery(settings_of(options, *_FOR_DISCOVERY), group_by)
    with concepts.naming_group_by():
        events = (event for _, event in events_of(rows_of(posts), settings.read_options))
        sample, limit = concepts.sampled_posts(events, int(seed)), ValueLimit()
        for post in sample:
            limit.check(post)
    found = concepts.discover(settings, sample, int(seed), int(top), no_progress, LOADER)
    return pd.DataFrame(found.rows)


@as_value_errors()
def words(posts: Data, **options: Any) -> pd.DataFrame:
    """What each listed word matches, as `biaswatch words` prints it."""
    settings = settings_of(options, *FOR_POSTS)
    events = [event for _, event in events_of(rows_of(posts), settings.read_options)]
    if not events:
        raise UsageError("there are no posts")
    pipeline = listed.narrowed_pipeline(settings, LOADER)
    return pd.DataFrame(listed.words(pipeline, events, settings))
