from contextlib import contextmanager
from datetime import datetime, time, timedelta
from xml.etree import ElementTree

import pytest

from ...browsing import STICKING_OUT, saved
from .samples import CHINESE, FIRST, MARKED_SOURCE, MARKED_WORD, MARKUP, SHIFT_DAY, page_of
from .samples import DAYS as DAY_COUNT

# Whether each day's middle is inside the explicit band, at the height of its first point.
IN_BAND = """(chart, days) => {
    const { xaxis, yaxis } = chart._fullLayout, first = chart.data[1];
    const band = chart.querySelector(".js-fill");
    return days.map(day => band.isPointInFill(new DOMPoint(xaxis.d2p(day), yaxis.d2p(first.y[0]))));
}"""
# A font with no glyph for a character draws the same box for all of them.
DISTINCT_GLYPHS = """element => new Set([...'喜欢蜘蛛\u0378'].map(character => {
    const context = document.createElement('canvas').getContext('2d');
    context.font = `40px ${getComputedStyle(element).fontFamily}`;
    context.fillText(character, 0, 40);
    return context.canvas.toDataURL();
})).size"""


@pytest.fixture(scope="module")
def opened(browser, tmp_path_factory):
    """Every page that is opened is also checked for requests, errors and dialogs."""

    @contextmanager
    def open_page(html, width=1200):
        path = tmp_path_factory.mktemp("page") / "report.html"
        path.write_text(html, "utf-8")
        with browser.new_context(viewport={"width": width, "height": 800}, offline=True) as context:
            tab, requests, complaints = context.new_page(), [], []
            tab.on("request", lambda it: it.url.startswith("blob:") or requests.append(it.url))
            for event in ("console", "pageerror", "dialog"):
                tab.on(event, lambda what: complaints.append(str(what)))
            tab.goto(path.as_uri())
            yield tab
            assert (requests, complaints) == ([path.as_uri()], [])

    return open_page


@pytest.fixture(scope="module")
def tab(opened, html):
    with opened(html) as page:
        yield page


def test_markup_in_a_post_a_source_or_a_word_shows_as_text(tab):
    assert tab.locator("img, main script, #injected, .words i").count() == 0
    assert tab.locator("blockquote p").first.inner_text().startswith(MARKUP)
    assert MARKED_SOURCE in tab.locator("h1").inner_text()
    assert MARKED_WORD in tab.locator(".words").first.inner_text()
    assert not {"\u202e", "\u2067", "\x1b"} & set(tab.locator("body").inner_text())


def test_chinese_has_glyphs_of_its_own(tab):
    quote = tab.locator("blockquote p[lang=zh]").first
    assert CHINESE in quote.inner_text()
    assert quote.evaluate(DISTINCT_GLYPHS) == 5


def shifted_chart(tab):
    chart = tab.locator(".timeline", has_text=MARKED_SOURCE).locator(".chart")
    chart.scroll_into_view_if_needed()
    chart.locator(".js-fill").first.wait_for()
    return chart


def test_the_band_is_drawn_except_across_thin_days_and_gaps(tab):
    chart, start = shifted_chart(tab), datetime.combine(FIRST, time())
    days = [str(start + timedelta(day)) for day in (5, 10.5, 12.5, 15, 21, 25)]
    assert chart.evaluate(IN_BAND, days) == [True, False, False, True, False, True]
    gap = chart.locator(".layer-below .shapelayer path")
    assert gap.count() == 1 and gap.bounding_box()["width"] > 3


def test_a_shift_is_marked_on_its_day_and_leads_to_its_explanation(tab):
    chart = shifted_chart(tab)
    box = chart.locator(".xy3 .point").first.bounding_box()
    plot, middle = chart.locator(".nsewdrag").first.bounding_box(), box["x"] + box["width"] / 2
    assert (middle - plot["x"]) / plot["width"] * DAY_COUNT == pytest.approx(SHIFT_DAY, abs=0.1)
    tab.mouse.click(middle, box["y"] + box["height"] * 0.7, delay=100)
    card = tab.locator(".shift:target")
    assert "implicit bias fell" in card.inner_text() and "distinct authors" in card.inner_text()
    assert card.locator("rect.part").first.bounding_box()["width"] > 20


def test_a_chart_is_saved_with_no_network_and_its_names_stay_text(tab):
    figure = tab.locator(".timeline", has_text=MARKED_SOURCE)
    picture = ElementTree.fromstring(saved(tab, figure.get_by_text("SVG")))
    assert MARKED_SOURCE in "".join(picture.itertext())


@pytest.mark.parametrize("width", [360, 768, 1200])
def test_nothing_overflows(opened, html, width):
    with opened(html, width) as tab:
        tab.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
        shifted_chart(tab)
        assert tab.evaluate(STICKING_OUT) == []
        assert tab.evaluate("document.documentElement.scrollWidth") == width


def test_an_empty_store_says_what_to_do(opened, store):
    with opened(page_of(store), 360) as tab:
        assert "The store is empty" in tab.locator("h2").inner_text()
        assert "biaswatch backfill" in tab.locator("main").inner_text()
        assert tab.locator("svg, table").count() == 0
        assert tab.evaluate(STICKING_OUT) == []
