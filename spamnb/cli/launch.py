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

        main(prog_name="spamnb")


def bogofilter() -> None:
    with _tuned_process():
        from spamnb.cli.bogofilter import main

        main(prog_name="spamnb-bogofilter")


def tune_for_serving() -> None:
    import ctypes

    # glibc would keep the memory of each replaced model, in pieces that the next may not fit.
    with suppress(AttributeError):
        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, 1 << 20)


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
