"""Where the two executables begin, and how their processes are tuned."""

import gc
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_M_MMAP_THRESHOLD = -3


def spamnb() -> None:
    with _tuned_process():
        from spamnb.cli.main import main

        try:
            main(prog_name="spamnb")
        except SystemExit as end:
            # A delivery waits for this process, and taking Python apart is a thirtieth of its time.
            if sys.argv[1:2] == ["filter"] and end.code == 0:
                _leave_at_once()
            raise


def bogofilter() -> None:
    with _tuned_process():
        from spamnb.cli.bogofilter import main

        main(prog_name="spamnb-bogofilter")


def tune_for_serving() -> None:
    import ctypes

    # glibc would keep the memory of each replaced model, in pieces that the next may not fit.
    with suppress(AttributeError):
        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, 1 << 20)


def _leave_at_once() -> None:
    """Only for a command that has closed all that it wrote. Output that cannot be flushed is left to Python."""
    with suppress(OSError, AttributeError):
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(0)


@contextmanager
def _tuned_process() -> Iterator[None]:
    # We multiply no large matrices, and numpy would start a thread for each core.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Collections during the imports, and the last one at exit, find nothing and take a tenth of a short run.
    gc.set_threshold(100_000)
    # A verdict, or a worker that hands over its results, should not wait five milliseconds for another thread.
    sys.setswitchinterval(0.0001)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        yield
    finally:
        gc.freeze()
