"""Where the two executables begin."""

import gc
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager


def spamnb() -> None:
    with _tuned_process():
        from spamnb.cli.main import main

        main(prog_name="spamnb")


def bogofilter() -> None:
    with _tuned_process():
        from spamnb.cli.bogofilter import main

        main(prog_name="spamnb-bogofilter")


@contextmanager
def _tuned_process() -> Iterator[None]:
    # We multiply no large matrices, and numpy would start a thread for each core.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Collections during the imports, and the last one at exit, find nothing and take a tenth of a short run.
    gc.set_threshold(100_000)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        yield
    finally:
        gc.freeze()
