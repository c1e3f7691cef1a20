"""Child processes that do not see Ctrl-C, and that end with their parent."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess

_THREADS = "OMP_NUM_THREADS"


def spawn(
    target: Callable[..., None], argument: object, pipes: int = 1, threads: int | None = None
) -> tuple[BaseProcess, list[Connection]]:
    """Runs `target(argument, *its ends of the pipes)`. Returns the process, and our ends."""
    # A child that was forked from this process could inherit the embedded store, which hangs it.
    context = multiprocessing.get_context("spawn")
    ours, theirs = zip(*(context.Pipe() for _ in range(pipes)), strict=True)
    process = context.Process(target=target, args=(argument, *theirs))
    # Ctrl-C goes to every process, so a child inherits that it is blocked. Starting the tracker
    # would lift the block.
    resource_tracker.ensure_running()
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    # The libraries for matrices read this as they are imported, before any code of the child's.
    asked = os.environ.get(_THREADS)
    try:
        os.environ.update({_THREADS: str(threads)} if threads else {})
        process.start()
    finally:
        os.environ.pop(_THREADS, None)
        os.environ.update({_THREADS: asked} if asked else {})
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
        for pipe in theirs:
            pipe.close()
    return process, list(ours)


def end_with_parent() -> None:
    """For a child to call, since a parent that is killed cannot end it."""

    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=wait, daemon=True).start()
