"""Runs the workers of a backfill: one in this process, or several in others.

The first worker process loads the models, and the others are forked from it. They then share one
copy of the weights, and the time that it took to load them.

Each worker has a pipe of its own. In the standard library's pools they share one, and a worker
that is killed halfway through a result hangs the rest.
"""

import gc
import logging
import multiprocessing
import sys
import threading
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import Connection
from queue import SimpleQueue
from typing import Any

from ...processors.analysis import Analysis
from ...processors.core.batching import threads
from ...processors.core.errors import BiaswatchError
from ...processors.pipeline import Pipeline
from ...processors.scorers.base import Scorer
from ..processes import end_with_parent, spawn
from .scorer_proxy import RemoteScorer, Request, ScorerServer
from .steps import Lookup, Step, Task, Worker

# It is given the scorers that the workers share.
BuildPipeline = Callable[[Mapping[str, Scorer]], Pipeline]
# Gives a worker its next task, by its last step.
NextTask = Callable[[Step | None], Task | None]

# The steps that a worker may be ahead of the store.
_STEPS_A_WORKER = 8


@dataclass(frozen=True)
class Workers:
    analyses: Sequence[Analysis]
    # By language, the scorer's device and number format.
    places: Mapping[str, str]
    # Keeps every worker busy, and gives their steps as they come.
    steps: Callable[[NextTask, Lookup], Generator[Step]]


@contextmanager
def starting(
    build: BuildPipeline,
    count: int,
    start_logging: Callable[[], None],
    shared: Mapping[str, Scorer] | None = None,
) -> Iterator[Callable[[], Workers]]:
    """Gives a function that waits for the workers, so that the caller can get ready meanwhile.

    With `shared`, the workers read and parse, and those scorers do the scoring for all of them.
    """
    with ExitStack() as stack:
        server = ScorerServer(shared or {})
        setup = _Setup(build, start_logging, server.proxies)
        pool = _start_pool(stack, setup, count, server) if count > 1 else None

        def ready() -> Workers:
            workers = pool() if pool else _in_this_process(build(shared or {}))
            # The collector would go through all that is loaded, every few batches.
            gc.freeze()
            stack.callback(gc.unfreeze)
            return workers

        yield ready


def _in_this_process(pipeline: Pipeline) -> Workers:
    def steps(next_task: NextTask, lookup: Lookup) -> Generator[Step]:
        worker, step = Worker(pipeline, lookup), None
        while task := next_task(step):
            for step in worker.steps(task):
                yield step

    return Workers(*_describe(pipeline), steps)


def _describe(pipeline: Pipeline) -> tuple[Sequence[Analysis], dict[str, str]]:
    return pipeline.analyses, {lang: own.scorer.place for lang, own in pipeline.by_lang.items()}


def _start_pool(
    stack: ExitStack, setup: "_Setup", count: int, server: ScorerServer
) -> Callable[[], Workers]:
    # Each worker would otherwise start a thread for every core.
    process, pipes = spawn(_first, setup, count, max(threads() // count, 1))
    stack.callback(process.join)
    # It holds nothing that is not stored or read again, and the others end with it.
    stack.callback(process.kill)

    def ready() -> Workers:
        analyses, places = _exchange(pipes[0])
        return Workers(analyses, places, partial(_pooled_steps, pipes, server))

    return ready


def _pooled_steps(
    pipes: list[Connection], server: ScorerServer, next_task: NextTask, lookup: Lookup
) -> Generator[Step]:
    """A thread looks after each worker, so that they go on while this one writes."""
    done: SimpleQueue[Step | BaseException | None] = SimpleQueue()
    room = threading.Semaphore(_STEPS_A_WORKER * len(pipes))

    def attend(pipe: Connection) -> None:
        try:
            task = next_task(None)
            reply = task and _exchange(pipe, task)
            while reply is not None:
                if isinstance(reply, Step):
                    room.acquire()
                    done.put(reply)
                    if reply.ends_part and not (task := next_task(reply)):
                        break
                    reply = _exchange(pipe, task if reply.ends_part else None)
                else:
                    answer = server(reply) if isinstance(reply, Request) else lookup(reply)
                    reply = _exchange(pipe, answer)
            done.put(None)
        except BaseException as error:
            done.put(error)

    for pipe in pipes:
        threading.Thread(target=attend, args=(pipe,), daemon=True).start()
    for _ in pipes:
        while isinstance(step := done.get(), Step):
            yield step
            room.release()
        if step:
            raise step


def _exchange(pipe: Connection, sent: object = None) -> Any:
    try:
        if sent is not None:
            pipe.send(sent)
        reply = pipe.recv()
    except (EOFError, OSError) as error:
        raise BiaswatchError(
            "a worker process was killed, perhaps for want of memory; run the command again to go "
            "on, with fewer `workers`"
        ) from error
    if isinstance(reply, BiaswatchError):
        raise reply
    return reply


# The rest runs in the worker processes.


@dataclass(frozen=True)
class _Setup:
    build: BuildPipeline
    start_logging: Callable[[], None]
    proxies: Mapping[str, RemoteScorer]


def _first(setup: _Setup, own: Connection, *others: Connection) -> None:
    """Says what it has loaded, and starts a worker for each of the other pipes."""
    setup.start_logging()
    with _working(setup, own):
        pipeline = setup.build(setup.proxies)
        own.send(_describe(pipeline))
        # The collector would otherwise go through the models again and again, and in a forked
        # worker copy their pages as it does.
        gc.freeze()
        for number, pipe in enumerate(others):
            inherited = (pipeline, [own, *others[number + 1 :]]) if _can_fork() else (None, [])
            context: Any = multiprocessing.get_context("fork" if _can_fork() else "spawn")
            context.Process(target=_other, args=(setup, pipe, *inherited), daemon=True).start()
            pipe.close()
        _serve(pipeline, own)


def _can_fork() -> bool:
    """torch's threads hang a forked child, and so do the system's libraries on macOS."""
    return sys.platform == "linux" and "torch" not in sys.modules


def _other(
    setup: _Setup, own: Connection, pipeline: Pipeline | None, inherited: list[Connection]
) -> None:
    # A worker's end shows only once no other process holds its pipe.
    for pipe in inherited:
        pipe.close()
    with _working(setup, own):
        if not pipeline:
            # The first worker has said what they all load.
            logging.disable(logging.WARNING)
            pipeline = setup.build(setup.proxies)
            logging.disable(logging.NOTSET)
            setup.start_logging()
        _serve(pipeline, own)


@contextmanager
def _working(setup: _Setup, pipe: Connection) -> Iterator[None]:
    end_with_parent()
    for scorer in setup.proxies.values():
        scorer.pipe = pipe
    with suppress(EOFError, ConnectionError):
        try:
            yield
        except BiaswatchError as error:
            # It is the reply to every task. Ending here would pass for having been killed.
            while True:
                pipe.send(error)
                pipe.recv()


def _serve(pipeline: Pipeline, pipe: Connection) -> None:
    def lookup(posts: Sequence[object]) -> Any:
        pipe.send(posts)
        return pipe.recv()

    worker = Worker(pipeline, lookup)
    while True:
        for step in worker.steps(pipe.recv()):
            pipe.send(step)
