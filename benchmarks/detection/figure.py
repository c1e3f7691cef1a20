"""The paper's Figure 2: the Detector with each perspective's comment, a row for each task."""

from collections.abc import Iterator, Sequence

from .experiment import Outcome

_MEASURES = ("F1", "balanced accuracy")
_LEFT, _TOP, _STEP, _HEIGHT, _GAP = 50, 84, 28, 100, 56
_WIDTH = 13 * _STEP
_GENERAL = 6
_BLUE, _ORANGE, _GREY = "#0072b2", "#d55e00", "#555"


def figure(outcomes: Sequence[Outcome]) -> str:
    width, height = 2 * (_LEFT + _WIDTH) + 20, _TOP + len(outcomes) * (_HEIGHT + _GAP) - 10
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="12" role="img">',
        "<title>The Detector's scores with the comment from each perspective</title>",
        '<rect width="100%" height="100%" fill="white"/>',
        _text(_LEFT, 20, "Scores by perspective on development data, with 95% intervals", size=15),
        _text(_LEFT, 42, "● general, 1 to 6", _BLUE),
        _text(_LEFT + 140, 42, "● individual, 7 to 13", _ORANGE),
        _text(_LEFT + 300, 42, "solid line: no comment; dashed line: mean of the 13", _GREY),
    ]
    for row, outcome in enumerate(outcomes):
        for column, measure in enumerate(_MEASURES):
            x, y = _LEFT + column * (_LEFT + _WIDTH), _TOP + row * (_HEIGHT + _GAP)
            parts += [f'<g transform="translate({x} {y})">', *_panel(outcome, measure), "</g>"]
    return "\n".join([*parts, "</svg>", ""])


def _panel(outcome: Outcome, measure: str) -> Iterator[str]:
    alone, *others = (outcome.scan.estimates(name)[measure] for name in outcome.scan.given)
    yield _text(0, -10, f"{outcome.task.name}: {measure} ({len(outcome.scan.truth)} texts)")
    for tick in (0, 25, 50, 75, 100):
        yield _line(0, tick / 100, _WIDTH, tick / 100, "#e4e4e4")
        yield _text(-6, _y(tick / 100) + 4, str(tick), _GREY, "end", 10)
    mean = sum(each.value for each in others) / len(others)
    yield _line(0, alone.value, _WIDTH, alone.value, _GREY)
    yield _line(0, mean, _WIDTH, mean, _GREY, ' stroke-dasharray="4 4"')
    for number, each in enumerate(others, 1):
        x, colour = (number - 0.5) * _STEP, _BLUE if number <= _GENERAL else _ORANGE
        yield _line(x, each.low, x, each.high, colour)
        yield f'<circle cx="{x:g}" cy="{_y(each.value):.1f}" r="3.5" fill="{colour}"/>'
        yield _text(x, _HEIGHT + 15, str(number), _GREY, "middle", 10)


def _y(value: float) -> float:
    return _HEIGHT * (1 - value)


def _line(x1: float, low: float, x2: float, high: float, colour: str, more: str = "") -> str:
    return f'<path d="M{x1:g} {_y(low):.1f}L{x2:g} {_y(high):.1f}" stroke="{colour}"{more}/>'


def _text(
    x: float, y: float, words: str, colour: str = "black", anchor: str = "start", size: int = 12
) -> str:
    style = f'fill="{colour}" text-anchor="{anchor}" font-size="{size}"'
    return f'<text x="{x:g}" y="{y:g}" {style}>{words}</text>'
