"""Loads before a worker is ready what its first posts would otherwise wait for."""

from collections.abc import Collection

from ..processors.detection import detect
from ..processors.records import Post
from .monitor import Monitor

# Short of the common English words, so that it takes the model to tell its language.
_FOREIGN = "Bonjour"


def warm_up(monitor: Monitor, named: Collection[str]) -> None:
    """A parser can take 0.4 GB, so it waits for its first sentence where none is expected.

    Expected are the first language, those that were `named`, and those in the windows.
    """
    pipeline = monitor.pipeline
    seen = {
        each.lang for each in monitor.windows.read() if each.figure.n_left or each.figure.n_right
    }
    for lang in {next(iter(pipeline.tracks)), *named, *seen} & pipeline.tracks.keys():
        track = pipeline.tracks[lang]
        track.parser.nlp("")
        listed = track.language.pairs[0].targets[0].entry, track.language.attributes[0]
        pipeline.measure([Post("", None, " ".join(each.word for each in listed), lang)])
    detect(_FOREIGN)
