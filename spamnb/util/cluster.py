"""Runs `parallel`'s batches on a Dask cluster. Each carries its mail, so a worker needs no file and no model."""

import logging
import multiprocessing
import os
import platform
import re
import threading
import unicodedata
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from functools import cache, partial
from hashlib import sha256
from importlib import import_module, metadata, resources
from importlib.util import find_spec
from itertools import chain, islice
from pathlib import Path
from typing import Any, TypeVar

import joblib

from spamnb.errors import SpamnbError, describe, how_to_install
from spamnb.util import parallel

T = TypeVar("T")
Result = TypeVar("Result")

_CONNECT_SECONDS = 4
# An adaptive cluster starts workers only once it has work.
_FIRST_WORKER_SECONDS = 10
# A batch takes about a second. Dask itself would wait for ever for workers that have all gone.
_BATCH_SECONDS = 120
# joblib keeps sending batches however slowly their results are taken. This bounds them to some 300 MB of mail.
_BATCHES_A_ROUND = 256
_DEFAULT_PORT = 8786
_NO_PART_IN_FEATURES = {"click", "joblib", "platformdirs"}
_REMEDY = "install the same spamnb[dask] and libraries on the scheduler and every worker"


@contextmanager
def connected(address: str) -> Iterator[None]:
    """Within the block, send the batches of `parallel.run` to this scheduler's workers."""
    try:
        distributed: Any = import_module("distributed")
    except ImportError:
        raise SpamnbError(f"--scheduler needs Dask: {how_to_install('dask')}") from None
    # Dask logs tracebacks of the troubles that are reported here, and of those that it overcomes.
    logging.disable()
    warnings.filterwarnings("ignore", module="distributed")
    if not re.search(r":\d+$", address):
        address = f"{address}:{_DEFAULT_PORT}"
    try:
        connect = partial(distributed.Client, address, timeout=_CONNECT_SECONDS, set_as_default=False)
        client = _within(2 * _CONNECT_SECONDS, connect)
    except Exception as error:
        reason = _first_line(error.__cause__ or error).rpartition(": ")[2] or "no answer"
        raise SpamnbError(f"cannot reach a Dask scheduler at {address}: {reason}") from None
    client.ncores = partial(_never_one_thread, client.ncores)
    try:
        with _explained(address):
            for worker, theirs in _within(_BATCH_SECONDS, partial(client.run, fingerprint)).items():
                _require_alike(fingerprint(), theirs, worker)
        with parallel.elsewhere(partial(_run, client, address)):
            yield
    finally:
        with suppress(Exception):
            client.close(timeout=_CONNECT_SECONDS)


@cache
def fingerprint() -> dict[str, str]:
    """Return the version of everything that affects a message's features."""
    package, code = Path(str(resources.files("spamnb"))), sha256()
    for path in sorted(path for pattern in ("*.py", "*.txt") for path in package.rglob(pattern)):
        code.update(os.fsencode(path.relative_to(package)) + path.read_bytes())
    needed = (re.split(r"[^\w.-]", line)[0] for line in metadata.requires("spamnb") or () if ";" not in line)
    detector = "chardetng-py" if find_spec("chardetng_py") else "chardet"
    return {
        "spamnb": f"{metadata.version('spamnb')} (code {code.hexdigest()[:8]})",
        "Python": ".".join(platform.python_version_tuple()[:2]),
        "Unicode": unicodedata.unidata_version,
        "charset detector": f"{detector} {metadata.version(detector)}",
        **{name: metadata.version(name) for name in needed if name not in _NO_PART_IN_FEATURES},
    }


def _run(client: Any, address: str, work: Callable[[T], Result], batches: Iterator[T]) -> Iterator[Result]:
    # Bound into the function, a batch is part of its task, which Dask runs again if the worker dies.
    tasks = (joblib.delayed(partial(_checked, fingerprint(), work, batch))() for batch in batches)
    with _explained(address):
        with joblib.parallel_config("dask", client=client, wait_for_workers_timeout=_FIRST_WORKER_SECONDS):
            pool = joblib.Parallel(-1, return_as="generator", batch_size=1, timeout=_BATCH_SECONDS)
        for first in tasks:
            yield from pool(chain([first], islice(tasks, _BATCHES_A_ROUND - 1)))


def _within(seconds: float, call: Callable[[], Result]) -> Result:
    """Call with a time limit. Dask's own timeout stops counting once any program accepts the connection."""
    outcome: Future[Result] = Future()

    def attempt() -> None:
        try:
            outcome.set_result(call())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=attempt, daemon=True).start()
    return outcome.result(seconds)


def _never_one_thread(count: Callable[[], dict[str, int]]) -> dict[str, int]:
    """Report two threads if there is one. Otherwise joblib would do all the work locally, and use no worker."""
    threads = count()
    return dict.fromkeys(threads, 2) if sum(threads.values()) == 1 else threads


def _checked(wanted: dict[str, str], work: Callable[[T], Result], batch: T) -> Result:
    """Run a batch on a worker, after checking its versions, since it may have joined after the first check."""
    _require_alike(wanted, fingerprint(), f"on {platform.node()}")
    return work(batch)


def _require_alike(ours: dict[str, str], theirs: dict[str, str], worker: str) -> None:
    for name, version in ours.items():
        if theirs.get(name) != version:
            raise SpamnbError(
                f"the worker {worker} could extract other features, for its {name} is {theirs.get(name, 'missing')}, "
                f"not {version}: {_REMEDY}"
            )


@contextmanager
def _explained(address: str) -> Iterator[None]:
    try:
        yield
    except SpamnbError:
        raise
    except (TimeoutError, multiprocessing.TimeoutError):
        raise SpamnbError(
            f"no worker of the Dask scheduler at {address} answers: run 'dask worker {address}'"
        ) from None
    except Exception as error:
        # A worker's failure to import may arrive as the text of another kind of exception.
        remedy = f": {_REMEDY}" * bool(re.search("ImportError|ModuleNotFound|deserializ", repr(error)))
        raise SpamnbError(f"the Dask cluster at {address} failed ({_first_line(error)}){remedy}") from None


def _first_line(error: BaseException) -> str:
    return describe(error).partition("\n")[0]
