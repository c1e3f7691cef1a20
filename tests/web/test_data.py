"""The explorer's routes, on a real store of each kind."""

import csv
import io
import json
import uuid
from urllib.parse import parse_qsl, urljoin, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st
from selectolax.lexbor import LexborHTMLParser as Parsed

from biaswatch.app import results
from biaswatch.app.explorer.query import Query
from biaswatch.app.selection import Selection
from biaswatch.app.settings import load_settings
from biaswatch.processors.core.errors import UsageError
from biaswatch.sinks.store import Store

from ..harness import wait_for
from ..sinks.report.samples import MARKED_WORD
from .samples import MARK, PAIR, fill, visiting

pytestmark = pytest.mark.slow

STRANGER = {"X-Forwarded-For": "192.0.2.1"}


@pytest.fixture(
    scope="module", params=["folder", pytest.param("server", marks=pytest.mark.services)]
)
def place(request, tmp_path_factory):
    if request.param == "server":
        return request.getfixturevalue("clickhouse").url(f"test_{uuid.uuid4().hex[:8]}")
    return str(tmp_path_factory.mktemp("explored") / "store")


@pytest.fixture(scope="module")
def store(place, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("keys")))
        with Store.open(place, write=True) as opened:
            fill(opened)
            patch.undo()
            yield opened


@pytest.fixture(scope="module")
def client(store):
    with visiting(store) as (_, client):
        yield client


def rows(client, route, **parameters):
    answer = client.get(f"/api/{route}", params=parameters)
    assert answer.status_code == 200, answer.text
    return answer.json()["rows"]


@pytest.mark.parametrize(
    "asked",
    [
        {},
        {"by": "week", "since": "2024-01-10", "until": "2024-02-08"},
        {"group_by": "party", "by": "month"},
        {"group_by": "party", "difference": ["D", "R"]},
    ],
)
def test_the_figures_are_those_of_the_commands(client, place, asked):
    query = Query.parse((k, it) for k, v in asked.items() for it in ([v] if type(v) is str else v))
    chosen = Selection(since=query.since, until=query.until, group_by=query.group_by)
    given = load_settings({"store": place}, {}), chosen, query.by, query.difference
    assert rows(client, "figures", **PAIR, **asked) == results.bias(*given).rows != []
    concepts = rows(client, "figures", concept=["flower", "INSECT"], **asked)
    assert concepts == results.attitude(*given).rows


def test_the_shifts_are_those_of_the_command(client, place):
    found = results.shifts(load_settings({"store": place}, {}), Selection()).rows
    ours = rows(client, "shifts")
    assert {it["id"]: it["size"] for it in ours} == {it["id"]: it["size"] for it in found} != {}
    assert all(MARK in each["text"] for it in ours for each in it["statements"])
    assert (
        rows(client, "shifts", until="2024-01-20") == rows(client, "shifts", kind="explicit") == []
    )


def test_the_words_add_up_to_the_figure_and_lead_to_their_statements(client):
    asked = {**PAIR, "kind": "implicit", "since": "2024-02-01"}
    (figure,), words = rows(client, "figures", **asked), rows(client, "words", **asked)
    assert sum(it["part"] for it in words) == pytest.approx(figure["bias"], abs=1e-5)
    assert sum(it["n"] for it in words) == figure["n_left"] + figure["n_right"]
    (word,) = (it for it in words if it["word"] == MARKED_WORD)
    asked |= {"word": MARKED_WORD, "per_page": 100, "order": "negative"}
    found = [it for page in (1, 2, 3, 4) for it in rows(client, "statements", **asked, page=page)]
    assert len({it["post_id"] for it in found}) == len(found) == word["n"] > 100
    assert [it["score"] for it in found] == sorted(it["score"] for it in found)
    total, weight = (sum(it["weight"] * (it["score"] if s else 1) for it in found) for s in (1, 0))
    assert total / weight == pytest.approx(word["mean"], abs=1e-5)


def test_what_the_words_match_is_shown_for_stored_statements(client):
    found = {it["word"]: it for it in rows(client, "matches", concept="insect")}
    counts = {it["word"]: it["n"] for it in rows(client, "words", concept="insect")}
    assert {word: it["n"] for word, it in found.items() if it["n"]} == counts
    # This store's lists are not today's, so nothing is known of the words that it lacks.
    assert all(it["n"] for it in found.values())
    assert "insect" in found["insect"]["contexts"][0]
    page = Parsed(client.get("/words", params={"concept": "insect"}).text)
    assert "insect" in {each.text() for each in page.css(".matches mark")}


def test_csv_has_the_same_rows(client):
    answer = client.get("/api/figures", params={**PAIR, "by": "month", "format": "csv"})
    table = csv.DictReader(io.StringIO(answer.content.decode("utf-8-sig")))
    assert [float(it["bias"]) for it in table] == [
        it["bias"] for it in rows(client, "figures", **PAIR, by="month")
    ]


def test_a_small_group_shows_no_scores(client):
    asked = {**PAIR, "group": f"party={MARK} alone"}
    assert {it["bias"] for it in rows(client, "figures", **asked)} == {None}
    assert {(it["mean"], it["part"]) for it in rows(client, "words", **asked)} == {(None, None)}
    assert not any(it["contexts"] or it["phrases"] for it in rows(client, "matches", **asked))
    answer = client.get("/api/statements", params=asked).json()
    assert answer["withheld"] and answer["rows"] == []
    day = {**PAIR, "group": "party=D", "kind": "implicit"}
    for number in range(1, 9):
        day |= dict.fromkeys(("since", "until"), f"2024-01-0{number}")
        for word in rows(client, "words", **day):
            if word["mean"] is None:
                assert rows(client, "statements", **day, word=word["word"]) == []
                return
    pytest.fail("no word had few authors")


def crawl(client, headers):
    """One URL of each shape that a reader can reach by links and points."""
    waiting, found = ["/", "/label?labeller=x", "/statements?pair=insect-flower"], {}
    while waiting:
        url = urlsplit(waiting.pop())
        query = parse_qsl(url.query)
        shape = (
            url.path,
            frozenset(name for name, _ in query) - {"labeller", "since", "until", "kind"},
        )
        if shape in found:
            continue
        found[shape] = answer = client.get(f"{url.path}?{url.query}", headers=headers)
        page = Parsed(answer.text)
        charts = [json.loads(it.attrs["data-chart"]) for it in page.css(".chart")]
        points = (p["href"] for it in charts for s in it.get("series", ()) for p in s["points"])
        links = *(it.attrs["href"] for it in page.css("a")), *filter(None, points)
        waiting += (urljoin("/", it) for it in links if it[0] != "#")
    return found.values()


def test_every_link_leads_somewhere(client):
    answers = crawl(client, {})
    assert len(answers) > 20 and {it.status_code for it in answers} <= {200, 303}
    assert not any(
        Parsed(it.text).css("img, main script") for it in answers if "csv" not in str(it.url)
    )


def test_no_route_gives_a_stranger_any_part_of_a_post(client):
    routes = (
        f"/api/{it}" for it in ("figures", "shifts", "words", "statements", "labels", "matches")
    )
    direct = [client.get(it, params=PAIR, headers=STRANGER) for it in routes]
    assert [it.status_code for it in direct] == [200, 200, 200, 403, 403, 403]
    asked = ({"group_by": "party"}, {"group": "party=?"}, {"group_by": "party", "difference": "?"})
    direct += (client.get("/api/figures", params=it, headers=STRANGER) for it in asked)
    answers = [*crawl(client, STRANGER), *direct]
    assert [it.url for it in answers if MARK in it.text] == []
    assert any('class="shift"' in it.text for it in answers)
    assert any("BIASWATCH_TOKEN" in it.text for it in answers)


@pytest.mark.parametrize(
    ("url", "said"),
    [
        ("figures?by=fortnight", "`by`"),
        ("figures?since=yesterday", "`since`"),
        ("figures?since=2024-02-02&until=2024-01-01", "is after"),
        ("figures?concept=%27%20OR%201", "it has flower, insect"),
        ("figures?source=x", "it has default"),
        ("figures?group=party", "COLUMN=VALUE"),
        ("figures?difference=D", "needs `group_by`"),
        ("figures?group_by=party&difference=D&difference=D", "two different"),
        ("figures?colour=red", "no parameter"),
        ("figures?by=day&by=week", "at most 1 value"),
        ("labels?concept=flower", "does not take `concept`"),
        ("words", "the selection has 3"),
        ("statements?pair=insect-flower&per_page=501", "from 1 to 500"),
        ("statements?pair=insect-flower&page=-1", "`page`"),
        (f"statements?word={'w' * 1001}", "over 1,000"),
    ],
)
def test_a_bad_parameter_is_named(client, url, said):
    answer = client.get(f"/api/{url}")
    assert answer.status_code == 400 and said in answer.json()["error"]


def test_a_page_names_a_bad_parameter_as_text(client):
    answer = client.get("/", params={"concept": "<img src=x>"})
    assert (
        answer.status_code == 400 and "<img src=x>" in Parsed(answer.text).css_first(".deck").text()
    )


@pytest.mark.parametrize("days", [("0001-01-01", "9999-12-31"), ("2030-01-01", "2030-01-01")])
def test_any_days_can_be_shown(client, days):
    for path in ("/", "/figure", "/statements", "/words", "/label", "/api/words", "/api/shifts"):
        asked = {**PAIR, "since": days[0], "until": days[1], "by": "year", "page": 10**9}
        assert client.get(path, params=asked).status_code == 200


@given(st.lists(st.tuples(st.sampled_from([*vars(Query())]), st.text() | st.just("2024-01-01"))))
def test_a_query_is_refused_or_survives_its_url(parameters):
    try:
        query = Query.parse(parameters)
    except UsageError:
        return
    assert Query.parse(parse_qsl(urlsplit(query.url("")).query)) == query


def test_only_this_site_and_a_reader_of_posts_can_write(client, store):
    def post(**options):
        return client.post("/api/draws", **{"json": {"size": 5}, **options}).status_code

    assert post(headers={"Origin": "http://evil.example"}) == post(headers=STRANGER) == 403
    assert post(json=None, content='{"size": 5}', headers={"Content-Type": "text/plain"}) == 415
    assert post(json={"size": "x" * 5000}) == 413
    assert {
        post(json=it) for it in ({"size": 0}, {"size": 10**9}, {"size": 1, "seed": -1}, [])
    } == {400}
    assert client.get("/api/draws").status_code == 405 and store.labels.picks() == []
    label = {"key": "k" + "0" * 16, "label": "neutral", "labeller": "x"}
    assert "was not drawn" in client.post("/api/labels", json=label).json()["error"]


def test_a_forgotten_post_is_gone_at_once_and_the_figures_follow(client, store):
    asked = {**PAIR, "kind": "explicit"}
    (first, *_), (before,) = rows(client, "statements", **asked), rows(client, "figures", **asked)
    store.deletions.forget(None, [first["post_id"]], [], [])
    assert first["post_id"] not in [it["post_id"] for it in rows(client, "statements", **asked)]
    wait_for(lambda: rows(client, "figures", **asked) != [before])
