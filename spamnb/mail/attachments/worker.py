"""The helper process. Each request is a line, which is answered once its reader is imported, and then the file."""

import resource
import signal
import sys
import time
from importlib import import_module

from spamnb import limits
from spamnb.mail.attachments.helper import NAMES, READY, costly
from spamnb.mail.attachments.opened import Opened

_READERS = {"zip": "office", "calendar": "invitation"}


def serve() -> None:
    """Answer requests until the input ends, or a file takes too much time or memory."""
    _lower_limit(resource.RLIMIT_AS, limits.ATTACHMENT_MEMORY_BYTES)
    _lower_limit(resource.RLIMIT_CORE, 0)
    # By default the timer's signal ends the process, even inside a library's native code.
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGPROF])
    requests, answers = sys.stdin.buffer, sys.stdout.buffer
    sys.stdout = sys.stderr

    def answer(line: bytes) -> None:
        answers.write(line)
        answers.flush()

    while request := requests.readline():
        kind, size, seconds, room = request.decode().split()
        try:
            reader = import_module(f"spamnb.mail.attachments.{_READERS.get(kind, kind)}")
        except ImportError as error:
            answer(f"{error}\n".encode())
            return
        answer(READY)
        content = requests.read(int(size))
        start = time.process_time()
        signal.setitimer(signal.ITIMER_PROF, float(seconds))
        try:
            opened = reader.read(content).within(int(room), costly(kind))
        except MemoryError:
            return
        except Exception:  # Each library raises its own kinds.
            opened = Opened(facts=[f"broken {NAMES[kind]}"])
        line = opened.as_line(time.process_time() - start)
        signal.setitimer(signal.ITIMER_PROF, 0)
        answer(line)


def _lower_limit(kind: int, most: int) -> None:
    soft, hard = resource.getrlimit(kind)
    if soft == resource.RLIM_INFINITY or soft > most:
        try:
            resource.setrlimit(kind, (most, hard))
        except ValueError:
            # macOS takes no limit on memory below what is already mapped; the timer still holds.
            return
