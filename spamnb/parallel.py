"""Runs batches on every core when there are enough to pay for starting workers."""

import gc
import os
import signal
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import chain, islice
from typing import Any, TypeVar

T = TypeVar("T")
Part = TypeVar("Part")
Result = TypeVar("Result")

_BATCH_MESSAGES = 2_048
# A batch's arrays should fit the processor's cache.
_BATCH_BYTES = 1_200_000
# Starting the workers takes about as long as scoring this many batches saves.
_BATCHES_WORTH_WORKERS = 12
# One process reads for all the workers, and cannot keep more than this many busy.
_MOST_USEFUL_WORKERS = 16
# Keeps a worker busy while the parent waits for the disk or adds up results.
_BATCHES_AHEAD = 5

Runner = Callable[[Callable[[Any], Any], Iterator[Any]], Iterator[Any]]
_runner: ContextVar[Runner | None] = ContextVar("runner", default=None)


def batched(things: Iterable[T], size: Callable[[T], int]) -> Iterator[list[T]]:
    batch: list[T] = []
    filled = 0
    for thing in things:
        batch.append(thing)
        filled += size(thing)
        if filled >= _BATCH_BYTES or len(batch) == _BATCH_MESSAGES:
            yield batch
            batch, filled = [], 0
    if batch:
        yield batch


@contextmanager
def elsewhere(runner: Runner) -> Iterator[None]:
    """Inside, `runner` takes the place of this machine's cores."""
    token = _runner.set(runner)
    try:
        yield
    finally:
        _runner.reset(token)


def run(work: Callable[[T], Result], batches: Iterator[T], jobs: int | None) -> Iterator[Result]:
    """Each batch's result, in order. `jobs` is the most cores to use; None is all."""
    if jobs != 1:
        # A reader that stops early, as `head` does, is no fault.
        warnings.filterwarnings("ignore", r"\d+ tasks ", UserWarning, "joblib")
        if runner := _runner.get():
            return runner(work, batches)
    first = [] if jobs == 1 else list(islice(batches, _BATCHES_WORTH_WORKERS))
    is_little = len(first) < _BATCHES_WORTH_WORKERS
    batches = chain(first, batches)
    del first
    if is_little:
        return map(work, batches)
    import joblib

    workers = jobs or min(joblib.cpu_count(), _MOST_USEFUL_WORKERS)
    keep_freed_memory()
    pool = joblib.Parallel(
        workers,
        return_as="generator",
        batch_size=1,
        pre_dispatch=_BATCHES_AHEAD * workers,
        initializer=_prepare_worker,
        initargs=(os.getpid(),),
    )
    results: Iterator[Result] = pool(joblib.delayed(work)(batch) for batch in batches)
    return results


def run_paired(
    work: Callable[[Part], Result], part: Callable[[T], Part], batches: Iterator[T], jobs: int | None
) -> Iterator[tuple[T, Result]]:
    """Each batch with its result. Only `part` of a batch travels to the worker."""
    waiting: deque[T] = deque()

    def parts() -> Iterator[Part]:
        for batch in batches:
            waiting.append(batch)
            yield part(batch)

    return ((waiting.popleft(), result) for result in run(work, parts(), jobs))


def _prepare_worker(parent: int) -> None:
    import threading

    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()
    # Ctrl-C reaches every process; the parent reports it and stops the workers.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.set_threshold(100_000)
    keep_freed_memory()


def _end_with(parent: int) -> None:
    """A parent that is killed cannot stop its workers."""
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)


def keep_freed_memory() -> None:
    # Once glibc has seen a block this large freed, it reuses smaller ones and stops faulting them in anew.
    bytes(30_000_000)
