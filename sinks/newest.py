"""The sources that posted last. Only they have windows, and only they are watched for shifts."""

from collections.abc import Iterator, Mapping

# A source's name can come from a post and ends up in metric labels, so their number is bounded.
MAX_SOURCES = 100
# So many of the longest names still fit in one query.
_SOURCES_A_QUERY = 25


def newest(clocks: Mapping[str, int]) -> dict[str, int]:
    return dict(sorted(clocks.items(), key=lambda item: (-item[1], item[0]))[:MAX_SOURCES])


def by_query(clocks: Mapping[str, int]) -> Iterator[dict[str, int]]:
    items = list(clocks.items())
    for first in range(0, len(items), _SOURCES_A_QUERY):
        yield dict(items[first : first + _SOURCES_A_QUERY])
