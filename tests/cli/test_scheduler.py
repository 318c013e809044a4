"""--scheduler, on a real Dask scheduler and workers."""

import os
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from distributed import Client
from redis_server import free_port
from support import HAM, PHISH, SAMPLE, SPAM, SPAMNB, as_mbox, records, spamnb, wait_until, write

import spamnb as package

DASK = sys.executable, "-m", "dask"
ON_LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


@contextmanager
def process(*command, **options):
    with subprocess.Popen(list(map(str, command)), **{"stderr": subprocess.DEVNULL} | options) as started:
        try:
            yield started
        finally:
            started.kill()


class Cluster:
    def __init__(self, stack, folder):
        port, self._stack, self._folder = free_port(), stack, folder
        self.address = f"tcp://127.0.0.1:{port}"
        self.scheduler = stack.enter_context(process(*DASK, "scheduler", "--port", port, *ON_LOOPBACK))
        self.client = stack.enter_context(Client(self.address, timeout=60, set_as_default=False))

    def add_worker(self, **variables):
        """In a folder of its own, so that no relative path leads it to the mail."""
        before = self.client.nthreads().keys()
        command = *DASK, "worker", self.address, "--nthreads", 1, "--no-nanny", *ON_LOOPBACK
        worker = self._stack.enter_context(process(*command, cwd=self._folder, env=os.environ | variables))
        wait_until(lambda: self.client.nthreads().keys() - before)
        (worker.address,) = self.client.nthreads().keys() - before
        return worker

    def tasks_done(self, worker):
        return self.client.run(lambda dask_worker: dask_worker.state.executed_count)[worker.address]

    def is_busy(self, worker):
        return bool(self.client.processing().get(worker.address))

    def remove(self, worker):
        worker.kill()
        wait_until(lambda: worker.address not in self.client.nthreads())


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with ExitStack() as stack:
        started = Cluster(stack, tmp_path_factory.mktemp("workers"))
        started.first = started.add_worker()
        yield started


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    """Enough for some ten batches."""
    folder = tmp_path_factory.mktemp("archive")
    for label, paths in (("ham", HAM), ("spam", SPAM)):
        messages = [path.read_bytes() for path in paths]
        copies = 5_000_000 // sum(map(len, messages))
        write(folder / label, as_mbox(raw + b"\ncopy%d\n" % copy for copy in range(copies) for raw in messages))
    return folder / "ham", folder / "spam"


def exported(model):
    return spamnb("export", "--model", model).out


def test_training_gives_the_plain_model_though_a_worker_is_killed(cluster, archive):
    victim = cluster.add_worker()
    command = SPAMNB, "train", *archive, "--model", "spread", "--scheduler", cluster.address
    with process(*command, stderr=subprocess.PIPE) as training:
        wait_until(lambda: cluster.tasks_done(victim) and cluster.is_busy(victim))
        cluster.remove(victim)
        assert (training.communicate(timeout=300)[1], training.returncode) == (b"", 0)
    spamnb("train", *archive, "--model", "plain", "--jobs", 1)
    assert exported("spread") == exported("plain")


@pytest.mark.parametrize("command", [("classify", SAMPLE / "ham", PHISH), ("eval", SAMPLE / "ham", SAMPLE / "spam")])
def test_results_are_those_of_one_machine(cluster, model, command):
    before = cluster.tasks_done(cluster.first)
    assert records(*command, "--scheduler", cluster.address.removeprefix("tcp://")) == records(*command)
    assert cluster.tasks_done(cluster.first) > before


def test_a_worker_with_other_code_is_refused(cluster, tmp_path):
    other = shutil.copytree(Path(package.__file__).parent, tmp_path / "other" / "spamnb")
    with open(other / "text" / "keys.py", "a") as source:
        source.write("SPARE_BITS = 11\n")
    stranger = cluster.add_worker(PYTHONPATH=str(other.parent))
    refusal = spamnb("train", HAM[0], SPAM[0], "--model", "new", "--scheduler", cluster.address, code=1)
    cluster.remove(stranger)
    assert f"the worker {stranger.address} could extract other features" in refusal.err and not Path("new").exists()


def test_a_worker_with_another_charset_detector_is_refused(cluster, tmp_path):
    for name in ("chardet", "chardetng_py"):
        write(tmp_path / f"other/{name}-0.1.dist-info/METADATA", f"Name: {name}\nVersion: 0.1\n")
    stranger = cluster.add_worker(PYTHONPATH=str(tmp_path / "other"))
    refusal = spamnb("train", HAM[0], SPAM[0], "--model", "new", "--scheduler", cluster.address, code=None)
    cluster.remove(stranger)
    assert refusal.returncode == 1 and "its charset detector is chardet" in refusal.err


def test_a_scheduler_that_dies_midway_gives_one_line_and_no_model(archive, tmp_path):
    with ExitStack() as stack:
        doomed = Cluster(stack, tmp_path)
        worker = doomed.add_worker()
        command = SPAMNB, "train", *archive, "--model", "new", "--scheduler", doomed.address
        with process(*command, stderr=subprocess.PIPE) as training:
            wait_until(lambda: doomed.is_busy(worker))
            doomed.client.close()
            doomed.scheduler.kill()
            (line,) = training.communicate(timeout=100)[1].decode().splitlines()
    assert training.returncode == 1 and doomed.address in line and not Path("new").exists()


@pytest.mark.parametrize("is_listening", [False, True], ids=["closed", "silent"])
def test_an_unreachable_scheduler_is_named(is_listening):
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        if is_listening:
            port.listen()
        address = f"127.0.0.1:{port.getsockname()[1]}"
        (line,) = spamnb("train", HAM[0], SPAM[0], "--scheduler", address, code=1).err.splitlines()
    assert line.startswith(f"spamnb: cannot reach a Dask scheduler at {address}")
