"""Runs batches on every core when there are enough to pay for starting workers."""

import gc
import math
import os
import signal
import sys
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from itertools import chain, islice
from typing import Any, TypeVar

T = TypeVar("T")
Part = TypeVar("Part")
Result = TypeVar("Result")

_BATCH_MESSAGES = 2_048
# A batch's work takes some 20 times its size in memory. Half this size takes a twentieth more time.
_BATCH_BYTES = 600_000
# Starting the workers takes about as long as scoring this many batches saves.
_BATCHES_WORTH_WORKERS = 4
# One process reads for all the workers, and cannot keep more than this many busy.
_MOST_USEFUL_WORKERS = 16
# Keeps a worker busy while the parent does a batch of its own, or adds up results.
_BATCHES_AHEAD = 3
# Above the size of a batch's largest array.
_REUSED_BYTES = 5_000_000
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_CPU_QUOTA = "/sys/fs/cgroup/cpu.max"

Runner = Callable[[Callable[[Any], Any], Iterator[Any]], Iterator[Any]]
_runner: ContextVar[Runner | None] = ContextVar("runner", default=None)


def batched(things: Iterable[T], size: Callable[[T], int]) -> Iterator[list[T]]:
    """Group things into batches of a bounded number and total size."""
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
    if jobs == 1:
        return map(work, batches)
    if runner := _runner.get():
        # A reader that stops early, as `head` does, is no fault.
        warnings.filterwarnings("ignore", r"\d+ tasks ", UserWarning, "joblib")
        return runner(work, batches)
    first = list(islice(batches, _BATCHES_WORTH_WORKERS))
    if len(first) < _BATCHES_WORTH_WORKERS:
        return map(work, first)
    _reuse_memory()
    batches, cores = chain(first, batches), jobs or min(usable_cores(), _MOST_USEFUL_WORKERS)
    return _in_workers(work, batches, cores) if cores > 1 else map(work, batches)


def _in_workers(work: Callable[[T], Result], batches: Iterator[T], cores: int) -> Iterator[Result]:
    """This process counts as one worker: it takes a batch whenever the others have enough.

    It reads ahead only so far, so that a slow reader of the results cannot fill the memory.
    """
    from concurrent.futures import Future, ProcessPoolExecutor
    from multiprocessing import get_context

    # A forked worker needs no imports of its own. Elsewhere, system libraries do not survive a fork.
    context = get_context("fork" if sys.platform == "linux" else "spawn")
    pool = ProcessPoolExecutor(cores - 1, context, _prepare_worker, (os.getpid(),))
    pending: deque[Future[Result]] = deque()
    try:
        for batch in batches:
            if sum(not result.done() for result in pending) < _BATCHES_AHEAD * (cores - 1):
                pending.append(pool.submit(work, batch))
            else:
                pending.append(Future())
                pending[-1].set_result(work(batch))
            if len(pending) > _BATCHES_AHEAD * cores:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def usable_cores() -> int:
    """How many cores this process may use."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    # A container may see every core, and yet have the time of only a few.
    with suppress(OSError, ValueError), open(_CPU_QUOTA) as quota:
        allowed, period = map(int, quota.read().split())
        cores = min(cores, math.ceil(allowed / period))
    return cores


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


def _reuse_memory() -> None:
    """Make glibc reuse the memory of one batch for the next, in one heap. That saves about 3% of `train`."""
    import ctypes

    with suppress(AttributeError):
        set_option = ctypes.CDLL(None).mallopt
        set_option(_M_MMAP_THRESHOLD, _REUSED_BYTES)
        set_option(_M_TRIM_THRESHOLD, 2 * _REUSED_BYTES)
        set_option(_M_ARENA_MAX, 1)


def _end_with(parent: int) -> None:
    """A parent that is killed cannot stop its workers."""
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)
