"""The entry point. It handles SIGTERM before the slow imports, since the first process of a
container never gets a signal for which it has no handler."""

import gc
import os
import signal
import sys


def main() -> int:
    # As each command ends once it is under way: the daemon is done, and others are cut short.
    status = 0 if sys.argv[1:2] == ["run"] else 130
    signal.signal(signal.SIGTERM, lambda *_: os._exit(status))
    # Imports and models make millions of objects that stay. By default, the collector searches
    # them again and again while they load, and several times more at the exit.
    gc.set_threshold(20_000, 5, 2)
    from .main import main as command

    try:
        return command()
    finally:
        # Triton, which torch loads, would print the objects that are left as leaks.
        if "torch" not in sys.modules:
            gc.freeze()


if __name__ == "__main__":
    sys.exit(main())
