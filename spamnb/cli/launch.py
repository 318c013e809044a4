"""Where the two executables begin, and how their processes are tuned."""

import gc
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_M_MMAP_THRESHOLD = -3


def spamnb() -> None:
    """Run the `spamnb` command."""
    with _tuned_process():
        from spamnb.cli.main import main

        main(prog_name="spamnb")


def bogofilter() -> None:
    """Run the `spamnb-bogofilter` command."""
    with _tuned_process():
        from spamnb.cli.bogofilter import main

        main(prog_name="spamnb-bogofilter")


def tune_for_serving() -> None:
    """Make glibc give back the memory of a replaced model. It would keep it, in pieces that the next may not fit."""
    import ctypes

    with suppress(AttributeError):
        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, 1 << 20)


@contextmanager
def _tuned_process() -> Iterator[None]:
    # We multiply no large matrices, and numpy would start a thread for each core.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Garbage collections during the imports find nothing, and would add 4% to `filter`.
    gc.set_threshold(100_000)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        yield
    finally:
        # The last collection, at exit, would add 8% to `filter`.
        gc.freeze()
