"""Follows live feeds, into Kafka or straight into the store."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING

from platformdirs import user_data_path

from ..processors.errors import UsageError
from ..sinks.address import is_url, without_login
from . import assembly
from .console import start_logging
from .review import reviewer_of, start_model
from .settings import Settings

if TYPE_CHECKING:
    from ..stream.feeds.cursors import CursorFile
    from ..stream.feeds.feed import Feed

FEED_NAMES = ("bluesky", "mastodon", "x")
# `run --from` leaves it out, since `biaswatch demo` is the demo with no Kafka.
DEMO = "demo"


def publish_feed(settings: Settings, name: str) -> dict[str, int]:
    """Until a signal or --max-posts. Returns the counts of what was delivered."""
    start_logging(timestamps=True)
    feed, broker = build_feed(settings, name), assembly.broker(settings)
    from ..stream.feed import Publisher
    from ..stream.feeds.demo import Demo
    from ..stream.feeds.follower import Follower
    from ..stream.feeds.running import follow

    destination = f"kafka://{','.join(sorted(broker.servers))}/{broker.topic}"
    with _cursor(settings, feed, destination) as cursor, closing(Publisher(broker)) as publisher:
        if isinstance(feed, Demo):
            feed.begin(cursor)
        follower = Follower(feed, cursor, publisher.send, settings.max_posts)
        follow([follower])
    return dict(follower.counts)


def run_feeds(settings: Settings, names: Sequence[str]) -> None:
    start_logging(timestamps=True)
    feeds = [build_feed(settings, name) for name in dict.fromkeys(names)]
    model = start_model(settings)
    with ExitStack() as stack:
        site = stack.enter_context(assembly.served(settings.listen, settings.token))
        from ..stream.feeds.follower import Follower
        from ..stream.feeds.running import Direct

        store = stack.enter_context(assembly.store_of(settings, write=True))
        cursors = [stack.enter_context(_store_cursor(settings, feed)) for feed in feeds]
        direct = Direct(monitor := assembly.live_monitor(settings, store, site))
        if reviewer := stack.enter_context(reviewer_of(settings, model, store, monitor)):
            stack.enter_context(reviewer.running())

        def refused(reason: str) -> None:
            site.metrics.refusals.labels(reason).inc()

        direct.run(
            [
                Follower(feed, cursor, direct.deliver, settings.max_posts, site.health, refused)
                for feed, cursor in zip(feeds, cursors, strict=True)
            ]
        )


def build_feed(settings: Settings, name: str) -> Feed:
    """Checks the feed's settings, and connects to nothing."""
    from ..stream.feeds.bluesky import Bluesky
    from ..stream.feeds.demo import Demo
    from ..stream.feeds.mastodon import Mastodon
    from ..stream.feeds.x import X

    source = settings.source
    if name == DEMO:
        if source not in (None, Demo.source):
            raise UsageError(
                f"the demo's invented posts go to the source {Demo.source} and no other; leave "
                "out --source, or the setting"
            )
        return Demo()
    if name == "bluesky":
        return Bluesky(settings.bluesky_url, source or Bluesky.source)
    if name == "mastodon":
        return Mastodon(settings.mastodon_url, settings.mastodon_token, source or Mastodon.source)
    return X(settings.x_url, settings.x_token, source or X.source)


def _store_cursor(settings: Settings, feed: Feed) -> CursorFile:
    if is_url(settings.store):
        return _cursor(settings, feed, without_login(settings.store))
    folder = Path(settings.store).expanduser().resolve()
    if settings.cursors:
        return _cursor(settings, feed, str(folder))
    # Inside the store, the cursor is moved, copied and deleted with what it stands for.
    return _cursor(settings, feed, "", folder / "cursors")


def _cursor(
    settings: Settings, feed: Feed, destination: str, folder: Path | None = None
) -> CursorFile:
    from ..stream.feeds.cursors import CursorFile

    folder = folder or settings.cursors or user_data_path("biaswatch") / "cursors"
    return CursorFile(folder.expanduser(), feed.name, feed.address, feed.source, destination)
