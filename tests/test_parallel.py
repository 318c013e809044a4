import os
import time
from itertools import count, islice

import pytest
from support import write

from spamnb.util import parallel


def test_workers_read_only_a_little_ahead_of_whoever_takes_their_results():
    numbers = count()
    results = parallel.run(abs, numbers, 2)
    assert list(islice(results, 50)) == list(range(50))
    results.close()
    assert next(numbers) < 70


def slow_square(number):
    time.sleep(0.02)
    return number**2, os.getpid()


def test_the_parent_shares_the_work_and_the_order_is_kept():
    squares, processes = zip(*parallel.run(slow_square, iter(range(30)), 2), strict=True)
    assert squares == tuple(number**2 for number in range(30))
    assert os.getpid() in processes and len(set(processes)) == 2


@pytest.mark.parametrize(("quota", "cores"), [("150000 100000", 2), ("max 100000", 64)])
def test_a_container_gets_no_more_workers_than_its_quota(quota, cores, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: range(64), raising=False)
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(parallel, "_CPU_QUOTA", write(tmp_path / "cpu.max", quota))
    assert parallel.usable_cores() == cores
