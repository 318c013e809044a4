"""Runs `parallel`'s batches on a Dask cluster. Each carries its mail, so a worker needs no file and no model."""

import logging
import os
import platform
import re
import unicodedata
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from hashlib import sha256
from importlib import import_module, metadata, resources
from pathlib import Path
from typing import Any, TypeVar

from spamnb import parallel
from spamnb.errors import SpamnbError, describe, how_to_install

T = TypeVar("T")
Result = TypeVar("Result")

_CONNECT_SECONDS = 4
# An adaptive cluster starts workers only once it has work.
_FIRST_WORKER_SECONDS = 10
# A batch takes about a second. Dask itself would wait for ever for workers that have all gone.
_BATCH_SECONDS = 120
_DEFAULT_PORT = 8786
_NO_PART_IN_FEATURES = {"click", "joblib", "platformdirs"}
_REMEDY = "install the same spamnb[dask] and libraries on the scheduler and every worker"


@contextmanager
def connected(address: str) -> Iterator[None]:
    """Inside, all that `parallel.run` would spread over cores goes to this scheduler's workers."""
    try:
        distributed: Any = import_module("distributed")
    except ImportError:
        raise SpamnbError(f"--scheduler needs Dask: {how_to_install('dask')}") from None
    # Dask logs tracebacks of the troubles that are reported here, and of those that it overcomes.
    for name in ("distributed", "tornado", "asyncio"):
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)
    warnings.filterwarnings("ignore", module="distributed")
    if not re.search(r":\d+$", address):
        address = f"{address}:{_DEFAULT_PORT}"
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except Exception as error:
        reason = error.__cause__ or error
        raise SpamnbError(f"cannot reach a Dask scheduler at {address}: {_first_line(reason)}") from None
    try:
        with _explained(address):
            for worker, theirs in client.run(fingerprint).items():
                _require_alike(fingerprint(), theirs, worker)
        with parallel.elsewhere(partial(_run, client, address)):
            yield
    finally:
        with suppress(Exception):
            client.close(timeout=_CONNECT_SECONDS)


@cache
def fingerprint() -> dict[str, str]:
    """The version of each thing that has a part in a message's features."""
    package, code = Path(str(resources.files("spamnb"))), sha256()
    for path in sorted(path for pattern in ("*.py", "*.txt") for path in package.rglob(pattern)):
        code.update(os.fsencode(path.relative_to(package)) + path.read_bytes())
    needed = (re.split(r"[^\w.-]", line)[0] for line in metadata.requires("spamnb") or () if ";" not in line)
    return {
        "spamnb": f"{metadata.version('spamnb')} (code {code.hexdigest()[:8]})",
        "Python": ".".join(platform.python_version_tuple()[:2]),
        "Unicode": unicodedata.unidata_version,
        **{name: metadata.version(name) for name in needed if name not in _NO_PART_IN_FEATURES},
    }


def _run(client: Any, address: str, work: Callable[[T], Result], batches: Iterator[T]) -> Iterator[Result]:
    import joblib

    # Bound into the function, a batch is part of its task, which Dask runs again if the worker dies.
    tasks = (joblib.delayed(partial(_checked, fingerprint(), work, batch))() for batch in batches)
    with _explained(address):
        with joblib.parallel_config("dask", client=client, wait_for_workers_timeout=_FIRST_WORKER_SECONDS):
            pool = joblib.Parallel(-1, return_as="generator", batch_size=1, timeout=_BATCH_SECONDS)
        yield from pool(tasks)


def _checked(wanted: dict[str, str], work: Callable[[T], Result], batch: T) -> Result:
    """On a worker, which may have joined since the first check."""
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
    except Exception as error:
        raise SpamnbError(f"the Dask cluster at {address} failed: {_first_line(error)}") from None


def _first_line(error: BaseException) -> str:
    return describe(error).partition("\n")[0]
