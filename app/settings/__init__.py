"""Every setting, declared once. A flag beats a BIASWATCH_* variable, which beats the TOML file."""

import codecs
import difflib
import tomllib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, fields
from datetime import datetime, tzinfo
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from ...processors.core.errors import UsageError, quoted
from ...processors.core.method import PRESETS, Guard
from ...processors.drift.results import DriftSettings
from ...processors.scorers.base import CLASSES
from ...processors.scorers.choice import DEFAULT_SCORER
from ...processors.scorers.devices import PRECISIONS
from ...readers.kept import MAX_COLUMNS
from ...readers.options import DateOrder, ReadOptions
from ...readers.posts import check_source
from . import values

_MAX_SECRET_BYTES = 65_536
_PREFIX = "BIASWATCH_"
_CONFIG_VARIABLE = "BIASWATCH_CONFIG"
DEFAULT_FILE = Path("biaswatch.toml")
# The perspectives that a Selector is trained on, whatever `comments` says for `detect`.
TRAINING_COMMENTS = "random-4"
# Room for two or three sentences.
AUDIT_TOKENS = 80
MAX_WATCHED = 1000
_GUARDS = values.list_of(values.one_of(guard.value for guard in Guard))
_MECHANISMS = values.one_of(["plain", "scram-sha-256", "scram-sha-512"])


@dataclass(frozen=True)
class Declaration:
    """What the flag, the variable, the key, the API's option and the docs are all made from."""

    default: str | None
    parse: Callable[[str], Any]
    metavar: str
    help: str
    per_language: bool = False

    @property
    def is_switch(self) -> bool:
        return self.parse is values.switch

    @property
    def is_secret(self) -> bool:
        """A secret has no flag, since a process's arguments are visible to other users."""
        return not (self.metavar or self.is_switch)


def _setting(default: str | None, parse: Callable[[str], Any], metavar: str, help: str) -> Any:
    return field(metadata={"about": Declaration(default, parse, metavar, help)})


def _per_language(default: str | None, parse: Callable[[str], Any], metavar: str, help: str) -> Any:
    about = Declaration(default, values.by_language(parse), f"[LANG=]{metavar}", help, True)
    return field(metadata={"about": about})


def _column(of: str) -> Any:
    return _setting(None, values.text, "NAME", f"The column or key that holds the {of}.")


@dataclass(frozen=True, repr=False)
class Settings:
    store: str = _setting(
        "biaswatch-store", values.text, "DIR|URL", "A folder, or clickhouse[s]://HOST:PORT/DB."
    )
    store_password: str | None = _setting(None, values.credential, "", "The server's password.")
    store_ca: Path | None = _setting(
        None, values.file, "FILE", "The authorities to trust for the store. [default: the system's]"
    )
    store_cluster: str | None = _setting(
        None, values.text, "NAME", "Replicate a new store over this ClickHouse cluster."
    )
    keep_text: bool = _setting("true", values.switch, "", "Store the text of each statement.")
    retention: int | None = _setting(
        None, values.age, "AGE", "Remove the text of posts older than this, such as 90d."
    )
    author_key: str | None = _setting(None, values.secret, "", "The key for hashing authors.")

    method: str = _setting("mentions", values.one_of(PRESETS), "|".join(PRESETS), "The method.")
    with_guards: tuple[str, ...] = _setting("", _GUARDS, "A,B", "Guards to add to the method.")
    without_guards: tuple[str, ...] = _setting("", _GUARDS, "A,B", "Guards to take from it.")
    wordlists: tuple[Path, ...] = _setting(
        "", values.list_of(Path), "FILE|DIR", "Your own word lists, separated by commas."
    )
    concept: tuple[tuple[str, ...], ...] = _setting(
        "", values.concepts, "WORD[,WORD...]", "A concept, by its words. Can be repeated."
    )
    lang: tuple[str, ...] = _setting(
        "",
        values.list_of(values.language),
        "en,zh",
        "The languages to measure.  [default: all; one in an audit]",
    )
    scorer: dict[str, str] = _per_language(
        DEFAULT_SCORER, values.text, "NAME|DIR", "vader, snownlp or a Hugging Face classifier."
    )
    labels: dict[str, tuple[str, ...]] = _per_language(
        "", values.list_of(values.one_of(CLASSES)), "A,B", "What the scorer's outputs mean."
    )
    device: str = _setting("auto", str.lower, "auto|cpu|cuda[:N]", "Where the models run.")
    precision: str = _setting(
        "auto", values.one_of(PRECISIONS), "auto|float32", "The default scorer's number format."
    )
    parser: dict[str, str] | None = _per_language(
        None, values.text, "NAME|DIR", "Another spaCy model."
    )

    windows: tuple[str, ...] = _setting(
        "1h,24h,7d,30d", values.list_of(values.window, 1), "A,B", "Lengths of the rolling windows."
    )
    watch: tuple[str, ...] = _setting(
        "",
        values.names(MAX_WATCHED),
        "NAME,COLUMN=VALUE",
        "The pairs, concepts and groups that have metrics and alerts.  [default: no groups]",
    )
    min_statements: int = _setting(
        "5", values.sample_size, "N", "The fewest statements a side that give a bias."
    )
    width: float = _setting(
        "0.2",
        values.effect,
        "X",
        "Count the labels that a corrected interval this wide would take.",
    )
    timezone: tzinfo = _setting(
        "UTC", values.zone, "ZONE", "Where days are cut, and the zone of times that name none."
    )

    false_alarm_days: int = _setting(
        "365", values.sample_size, "N", "Allow one false shift in this many days, in all series."
    )
    min_effect: float = _setting("0.1", values.effect, "X", "The smallest shift to report.")
    min_sample: int = _setting(
        "20", values.sample_size, "N", "The fewest statements a side in a period that is judged."
    )

    source: str | None = _setting(None, check_source, "NAME", "The source of all these posts.")
    date_order: DateOrder | None = _setting(
        None, values.one_of(["dmy", "mdy"]), "dmy|mdy", "How to read a date such as 03/04/2021."
    )
    encoding: str | None = _setting(None, values.encoding, "NAME", "The files' encoding.")
    text_column: str | None = _column("text")
    id_column: str | None = _column("post's id")
    time_column: str | None = _column("time")
    author_column: str | None = _column("author")
    keep: tuple[str, ...] = _setting(
        "",
        values.names(MAX_COLUMNS),
        "COLUMN",
        "A column or key to keep, for groups. Can be repeated.",
    )
    crawled_at: datetime | None = _setting(
        None, values.moment, "TIME", "When the posts were collected, for dates such as 今天 06:09."
    )
    workers: int = _setting("1", values.count, "N", "Processes that read and measure.")

    task: str | None = _setting(
        None, values.text, "NAME|FILE", "news, sexism, gender, misogyny, misandry, or your own."
    )
    model: str | None = _setting(
        None, values.text, "NAME|DIR", "A language model, on this machine or the endpoint's."
    )
    endpoint: str | None = _setting(
        None, values.url, "URL", "Send posts to this OpenAI-compatible server, which has the model."
    )
    endpoint_key: str | None = _setting(None, values.token, "", "That server's API key.")
    endpoint_timeout: float = _setting("60", values.seconds, "SECONDS", "The limit for a request.")
    endpoint_concurrency: int = _setting("4", values.count, "N", "The most requests at a time.")
    comments: str | None = _setting(
        None, str.lower, "none|top-K|random-K", "The perspectives.  [default: the task's]"
    )
    selector: Path | None = _setting(
        None, values.file, "FILE", "Keep only the comments that this trained Selector picks."
    )
    threshold: float | None = _setting(
        None, values.share, "X", "Flag from this probability on.  [default: the task's]"
    )
    review: str | None = _setting(
        None, values.text, "TASK", "Have a model review some statements for this task."
    )
    review_budget: int = _setting(
        "120", values.sample_size, "N", "The most statements to review in an hour."
    )
    cache: Path | None = _setting(
        None, values.file, "FILE", "Where a language model's answers are kept."
    )

    bluesky_url: str | None = _setting(None, values.url, "URL", "The Jetstream server.")
    mastodon_url: str | None = _setting(None, values.url, "URL", "The Mastodon server.")
    x_url: str | None = _setting(None, values.url, "URL", "The server of the X API.")
    mastodon_token: str | None = _setting(None, values.token, "", "A user's access token.")
    x_token: str | None = _setting(None, values.token, "", "An app's bearer token.")
    max_posts: int | None = _setting(None, values.count, "N", "Stop a feed after this many posts.")
    cursors: Path | None = _setting(None, Path, "DIR", "Where the feeds keep their places.")

    kafka: tuple[str, ...] = _setting(
        "", values.list_of(values.server), "HOST:PORT", "Kafka's brokers, separated by commas."
    )
    kafka_tls: bool = _setting("false", values.switch, "", "Encrypt the connections to Kafka.")
    kafka_ca: Path | None = _setting(
        None, values.file, "FILE", "The authorities to trust for Kafka.  [default: the system's]"
    )
    kafka_cert: Path | None = _setting(None, values.file, "FILE", "A client certificate for Kafka.")
    kafka_key: Path | None = _setting(None, values.file, "FILE", "That certificate's private key.")
    kafka_sasl: str | None = _setting(
        None, _MECHANISMS, "NAME", "Log in to Kafka by plain, scram-sha-256 or scram-sha-512."
    )
    kafka_user: str | None = _setting(None, values.credential, "NAME", "The user for Kafka.")
    kafka_password: str | None = _setting(None, values.credential, "", "That user's password.")
    topic: str = _setting("biaswatch-posts", values.kafka_name, "NAME", "The topic of the posts.")
    group: str = _setting("biaswatch", values.kafka_name, "NAME", "The workers' consumer group.")
    pause_on_refusals: bool = _setting(
        "true", values.switch, "", "Leave a topic unread while nearly all of it is refused."
    )
    listen: tuple[str, int] = _setting(
        "127.0.0.1:9464", values.address, "HOST:PORT", "Where the explorer and /metrics are."
    )
    token: str | None = _setting(
        None, values.strong_token, "", "Opens the explorer with post text."
    )

    # The names of the settings that the user gave.
    given: frozenset[str] = frozenset()

    @property
    def read_options(self) -> ReadOptions:
        columns = {
            "text": self.text_column,
            "id": self.id_column,
            "created_at": self.time_column,
            "author": self.author_column,
        }
        return ReadOptions(
            self.source,
            self.timezone if "timezone" in self.given else None,
            self.date_order,
            self.encoding,
            {part: column for part, column in columns.items() if column},
            crawled_at=self.crawled_at,
            instance=urlsplit(self.mastodon_url).hostname if self.mastodon_url else None,
            keep=self.keep,
        )

    @property
    def drift(self) -> DriftSettings:
        return DriftSettings(self.false_alarm_days, self.min_effect, self.min_sample)


DECLARED: dict[str, Declaration] = {
    each.name: each.metadata["about"] for each in fields(Settings) if each.metadata
}
SECRETS = {name for name, about in DECLARED.items() if about.is_secret}
# A store's URL can hold a password.
_MAY_BE_IN_A_FILE = {"store", *SECRETS}

# The settings that commands take together.
COLUMNS = ("text_column", "id_column", "time_column", "author_column", "keep")
READING = ("source", "timezone", "date_order", "encoding", "crawled_at", "mastodon_url", *COLUMNS)
SCORING = ("wordlists", "concept", "lang", "scorer", "labels", "device", "precision")
METHOD = ("method", "with_guards", "without_guards")
MEASURING = (*METHOD, *SCORING, "parser")
DRIFT = ("false_alarm_days", "min_effect", "min_sample")
WRITING = ("keep_text", "retention", "windows", "watch", "min_statements", "timezone", *DRIFT)
KAFKA = tuple(n for n in DECLARED if n.startswith("kafka") and n not in SECRETS)
LANGUAGE_MODEL = ("model", "device", "endpoint", "endpoint_timeout", "endpoint_concurrency")
FLAGGING = (*LANGUAGE_MODEL, "comments", "selector", "threshold")
SELECTING = ("store", *METHOD, "wordlists", "concept", "lang", "scorer", "timezone")
FEEDS = ("source", "bluesky_url", "mastodon_url", "x_url", "max_posts", "cursors")


def load_settings(
    flags: Mapping[str, Any], environ: Mapping[str, str], config: Path | None = None
) -> Settings:
    config = config or (Path(named) if (named := environ.get(_CONFIG_VARIABLE)) else None)
    given = [
        *((name, about.default, "default") for name, about in DECLARED.items()),
        *_from_file(config or DEFAULT_FILE, required=config is not None),
        *_from_variables(environ),
        *((name, value, f"`{name}`") for name, value in flags.items() if value is not None),
    ]
    chosen = {}
    for name, value, place in given:
        if name not in DECLARED:
            near = difflib.get_close_matches(name, DECLARED, n=1)
            hint = f"; did you mean {near[0]}?" if near else ""
            raise UsageError(f"{place}: there is no setting {quoted(name)}{hint}")
        chosen[name] = value, place
    return Settings(
        **{name: _parsed(name, *choice) for name, choice in chosen.items()},
        given=frozenset(name for name, (_, place) in chosen.items() if place != "default"),
    )


def _parsed(name: str, value: Any, place: str) -> Any:
    about = DECLARED[name]
    if value is None:
        return None
    with placed(place):
        if isinstance(value, Path) and name in _MAY_BE_IN_A_FILE:
            value = read_secret(value)
        elif isinstance(value, dict) and not about.per_language:
            raise ValueError("it takes a value, not a table")
        elif isinstance(value, list | tuple | set) and name == "concept":
            value = ";".join(map(values.as_text, value)) or "," * bool(value)
        elif isinstance(value, list | tuple | set) and about.per_language:
            # What holds for any language comes first.
            value = sorted(value, key=lambda each: "=" in str(each))
            if name != "labels" and len(value) > 1 and "=" not in str(value[1]):
                raise ValueError("it has two values; name each one's language, as in en=NAME")
        return about.parse(values.as_text(value))


@contextmanager
def placed(place: str) -> Iterator[None]:
    """Says where the value was given that a parser refuses."""
    try:
        yield
    except ValueError as error:
        raise UsageError(f"{place}: {error}") from None


def _from_variables(environ: Mapping[str, str]) -> Iterator[tuple[str, Any, str]]:
    for variable, value in environ.items():
        if variable.startswith(_PREFIX) and variable != _CONFIG_VARIABLE and value:
            name, plain = variable.removeprefix(_PREFIX).lower(), variable.removesuffix("_FILE")
            if plain == variable or name.removesuffix("_file") not in _MAY_BE_IN_A_FILE:
                yield name, value, variable
            elif environ.get(plain):
                raise UsageError(f"{plain} and {variable} are both set; unset one")
            else:
                yield name.removesuffix("_file"), Path(value), variable


def _from_file(path: Path, required: bool) -> Iterator[tuple[str, Any, str]]:
    if not required and not path.exists():
        return
    try:
        table = tomllib.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise UsageError(f"{path}: {getattr(error, 'strerror', None) or error}") from None
    for key, value in table.items():
        name = key.replace("-", "_")
        if key == "wordlists" and isinstance(value, list | str):
            # They are found beside the file that names them, from whichever folder it is used.
            files = values.as_text(value).split(",")
            value = [path.parent / Path(file.strip()).expanduser() for file in files if file]
        elif (key in ("task", "review") and str(value).lower().endswith(".toml")) or (
            name in DECLARED and DECLARED[name].parse is values.file and value
        ):
            value = path.parent / values.file(str(value))
        yield name, value, f"{path}, key {quoted(key)}"


def read_secret(path: Path) -> str:
    """No message repeats the path, since it may be the secret itself in the wrong variable."""
    try:
        with path.expanduser().open("rb") as file:
            raw = file.read(_MAX_SECRET_BYTES + 1)
    except (OSError, RuntimeError) as error:
        cause = getattr(error, "strerror", None) or "No such file or directory"
        raise ValueError(f"cannot read the file that it names ({cause})") from None
    if len(raw) > _MAX_SECRET_BYTES:
        raise ValueError("the file that it names is too large to hold one value")
    # PowerShell's `>` writes UTF-16.
    wide = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        value = raw.decode("utf-16" if wide else "utf-8-sig").strip("\r\n")
    except UnicodeDecodeError:
        raise ValueError("the file that it names is not UTF-8 text") from None
    if not value.strip():
        raise ValueError("the file that it names is empty")
    if "\n" in value or "\r" in value:
        raise ValueError("the file that it names has to hold the value alone, on one line")
    return value
