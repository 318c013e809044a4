"""What holds for every listener: verdicts, limits, workers and settings."""

import asyncio
import re
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil
import pytest
from daemon import EVERY_LISTENER, HAM_RAW, LOOPBACK, SPAM_RAW, MailServer, header, packet, request
from support import mail, records, sizes, spamnb, wait_until, write

from spamnb.engine import Engine
from spamnb.items import Envelope
from spamnb.servers import jobs
from spamnb.servers.service import Service
from spamnb.util import files
from spamnb.util.cpu_limit import CpuTimeout

PROTOCOLS = ("milter", "http", "spamd")
LARGE_SPAM = SPAM_RAW + b"\n" * 100_000


def is_serving(daemon):
    return b"Spam: True" in daemon.ask("CHECK", SPAM_RAW)


def helpers(daemon):
    """Those of a daemon with one worker, which alone has an event loop's descriptors open once it has answered."""
    assert is_serving(daemon)
    return sorted(daemon.children(), key=psutil.Process.num_fds)[:-1]


def rest_of(client):
    with suppress(ConnectionResetError):
        return client.makefile("rb").read()
    return b""


def test_each_protocol_gives_classify_s_verdicts_on_real_mail(serve, corpora, model):
    spamnb("train", corpora / "sa-few/train")
    for label in ("ham", "spam"):
        for path in sorted((corpora / "sa-mixed/test" / label).iterdir())[:500]:
            # SMTP carries no mbox separator.
            write(Path("mail", path.name), re.sub(rb"\AFrom .*\n", b"", path.read_bytes()))
    daemon, expected = serve(*EVERY_LISTENER), records("classify", "mail")
    assert len(expected) == 1_000

    def check(record):
        raw, said = Path(record["source"]).read_bytes(), f"{record['verdict']}; probability={record['probability']:.4f}"
        assert daemon.http("/classify", raw)[1] == pytest.approx(record | {"source": "-"})
        assert header(daemon.ask("HEADERS", raw).partition(b"\r\n\r\n")[2]).startswith(said)
        assert header(daemon.milter(raw)[0]).startswith(said), record["source"]

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(check, expected))


def test_slow_clients_are_cut_off_while_others_are_served(serve):
    daemon = serve(*EVERY_LISTENER, "--timeout", "1")
    with ExitStack() as stack:
        clients = {protocol: stack.enter_context(daemon.connect(protocol)) for protocol in PROTOCOLS}
        silent = [stack.enter_context(daemon.connect(protocol)) for protocol in PROTOCOLS]
        MailServer(clients["milter"]).begin()
        clients["milter"].sendall(packet(b"L", b"Subject\0 a\0"))
        clients["http"].sendall(b"POST /classify HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\na")
        clients["spamd"].sendall(request("CHECK", SPAM_RAW)[:-1])
        assert is_serving(daemon)
        for three in (clients.values(), silent):
            assert [rest_of(client)[:12] for client in three] == [b"", b"HTTP/1.1 408", b"SPAMD/1.0 75"]
    assert daemon.logs("too slow", 6)


def test_connections_are_bounded_over_all_listeners_and_workers(serve):
    daemon = serve(*EVERY_LISTENER, "--max-connections", "3", "--workers", "2")
    with ExitStack() as stack:
        for _ in range(3):
            MailServer(stack.enter_context(daemon.connect("milter")))
        assert b"EX_TEMPFAIL" in daemon.ask("CHECK", SPAM_RAW)
        assert daemon.http("/health") == (503, {"error": "over --max-connections"})
        assert rest_of(stack.enter_context(daemon.connect("milter"))) == b""
    wait_until(lambda: is_serving(daemon))


def test_who_may_connect(serve, model):
    for flag in ("--listen", "--milter", "--http"):
        assert "--allow" in spamnb("serve", flag, "0.0.0.0:0", code=1).err
    assert "--token-file" in spamnb("serve", "--http", "0.0.0.0:0", "--allow", "127.0.0.1", code=1).err
    assert "not a socket" in spamnb("serve", "--socket", model, code=1).err
    daemon = serve(*EVERY_LISTENER, "--listen", LOOPBACK, "--allow", "127.0.0.2")
    assert b"EX_NOPERM" in daemon.ask("CHECK", SPAM_RAW)
    assert daemon.http("/health")[0] == 403
    assert daemon.send(b"", "milter") == b"" and daemon.logs("not in --allow", 3)
    assert is_serving(serve("--listen", LOOPBACK, "--allow", "127.0.0.0/8"))
    assert is_serving(serve("--http", LOOPBACK, "--allow", "127.0.0.2"))


@pytest.mark.parametrize("slow", [LARGE_SPAM, mail("%PDF-", kind="application/pdf")], ids=["large", "attachment"])
def test_a_message_that_may_be_slow_delays_no_other(serve, slow):
    daemon = serve("--workers", "1")
    lowered = min(psutil.Process().nice() + 5, 19)
    wait_until(lambda: [helper.nice() for helper in helpers(daemon)] == [lowered] * 2)
    with ThreadPoolExecutor(1) as pool, ExitStack() as stopped:
        for helper in helpers(daemon):
            helper.suspend()
            stopped.callback(helper.resume)
        waiting = pool.submit(daemon.ask, "PROCESS", slow)
        assert all(is_serving(daemon) for _ in range(20)) and not waiting.done()
    assert b"probability=" in waiting.result()


def test_a_worker_gives_up_a_message_that_proves_slow_and_a_helper_judges_it(serve, model, classifier):
    raw = mail("<style>" + "*{color:red}" * 2_000 + "</style>" + "<b>x" * 4_000, kind="text/html")
    assert jobs.looks_quick(raw)
    with pytest.raises(CpuTimeout):
        for _ in range(100):
            Engine.open(model).explain(raw, cpu_seconds=0.001)
    reply = serve("--http", LOOPBACK).http("/classify", raw)[1]
    assert reply["log_odds"] == pytest.approx(classifier.classify(raw).log_odds)


def test_costly_mail_waits_behind_other_costly_mail_and_leaves_a_helper_free(model, monkeypatch):
    asked, finish = [], asyncio.Event()

    async def ask(queue, job, question, seconds=None):
        asked.append((seconds, question.raw[:6]))
        if question.raw.startswith(b"costly"):
            return None if seconds else await finish.wait()
        return "verdict"

    async def serve():
        service = Service(None, None, None)
        costly, honest = (
            jobs.Question(start + LARGE_SPAM, "mail", Envelope(), 0, ()) for start in (b"costly", b"honest")
        )
        flood = [asyncio.create_task(service.judge(costly)) for _ in range(5)]
        await asyncio.sleep(0)
        assert await service.judge(honest) == "verdict"
        assert asked.count((None, b"costly")) == 1
        finish.set()
        assert await asyncio.gather(*flood) == [True] * 5

    monkeypatch.setattr("spamnb.servers.helpers.ask", ask)
    asyncio.run(serve())


def test_the_milter_reports_progress_while_a_verdict_is_delayed(serve):
    daemon = serve("--workers", "1", *EVERY_LISTENER)
    stopped = helpers(daemon)
    with daemon.connect("milter") as client:
        server = MailServer(client)
        read_reply = server._reply

        def resume_at_progress():
            reply = read_reply()
            for helper in stopped if reply[0] == b"p" else ():
                helper.resume()
            return reply

        server._reply = resume_at_progress
        client.settimeout(10)  # As Sendmail does.
        for helper in stopped:
            helper.suspend()
        try:
            fields, replies = server.deliver(LARGE_SPAM)
        finally:
            for helper in stopped:
                helper.resume()
    assert (replies[0][0], replies[-1][0]) == (b"p", b"c") and b"X-Spamnb: spam" in fields


def test_a_lesson_whose_helper_dies_is_not_acknowledged(serve, model):
    daemon = serve("--workers", "1", "--http", LOOPBACK, "--allow-tell")
    with ThreadPoolExecutor(1) as pool, files.locked(model):
        waiting = pool.submit(daemon.http, "/learn?label=spam", LARGE_SPAM)

        def blocked():
            return [one for one in daemon.children() if f"{model}.lock" in (file.path for file in one.open_files())]

        wait_until(blocked)
        assert b"Spam: True" in daemon.ask("CHECK", LARGE_SPAM)
        blocked()[0].kill()
        assert waiting.result() == (500, {"error": "the process that was reading the message stopped"})
    assert sizes(model) == (60, 60)


def test_processes_that_die_are_replaced_and_free_what_they_held(serve):
    daemon = serve(*EVERY_LISTENER, "--workers", "2", "--max-connections", "2")
    with daemon.connect("milter") as one, daemon.connect("milter") as other:
        MailServer(one), MailServer(other)
        for child in daemon.children():
            child.kill()
        assert daemon.logs("starting another", 5)
    assert is_serving(daemon) and b"Spam: True" in daemon.ask("CHECK", LARGE_SPAM)
    wait_until(lambda: "spamnb_restarts_total 5.0" in daemon.http("/metrics")[1])


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL], ids=["stopped", "killed"])
def test_no_process_outlives_the_server_and_idle_clients_do_not_hold_it(serve, number):
    daemon = serve(*EVERY_LISTENER, "--timeout", "999")
    children = daemon.children()
    with daemon.connect("milter") as client:
        MailServer(client).begin()
        daemon.process.send_signal(number)
        assert daemon.process.wait(60) == (0 if number == signal.SIGTERM else -number)
        wait_until(lambda: not any(map(is_alive, children)))


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def test_lessons_through_all_workers_are_kept(serve, model):
    daemon = serve("--http", LOOPBACK, "--allow-tell", "--workers", "3")
    lessons = [mail(f"no. {n}" + "\n." * (n % 4 == 0) * 40_000) for n in range(24)]
    with ThreadPoolExecutor(12) as pool:
        assert all(reply["changed"] for _, reply in pool.map(lambda raw: daemon.http("/learn?label=ham", raw), lessons))
    assert sizes(model) == (84, 60)


def test_it_tells_systemd(serve, monkeypatch, public_folder):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(public_folder / "notify"))
        systemd.settimeout(60)
        monkeypatch.setenv("NOTIFY_SOCKET", systemd.getsockname())
        daemon = serve()
        assert systemd.recv(99) == b"READY=1" and is_serving(daemon)
        daemon.process.terminate()
        assert systemd.recv(99) == b"STOPPING=1" and daemon.process.wait(60) == 0


def test_the_history_is_kept_on_request(serve):
    serve("--listen", LOOPBACK).ask("CHECK", HAM_RAW)
    daemon = serve(*EVERY_LISTENER, "--history", "--allow-tell")
    daemon.milter(LARGE_SPAM)
    daemon.http("/learn?label=spam", HAM_RAW)
    assert [(row["event"], row["via"]) for row in records("history")] == [("verdict", "milter"), ("lesson", "http")]


def test_the_settings_file_gives_options_and_a_flag_wins(serve, monkeypatch, public_folder):
    table = '[serve]\nmilter = "m.sock"\nhttp = "127.0.0.1:0"\nsocket-mode = "660"\nallow_tell = true\nworkers = 3\n'
    monkeypatch.setenv("SPAMNB_CONFIG", str(write(public_folder / "config.toml", table + "max_size = 0.001\n")))
    daemon = serve("--max-size", "1")
    assert (public_folder / "m.sock").stat().st_mode & 0o777 == 0o660
    assert len(daemon.children()) == 3 + 4
    assert daemon.http("/learn?label=spam", SPAM_RAW)[1]["changed"]


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("workers = 0", "'serve.workers': 0 is not in the range"),
        ("socket_mode = 660", "must be text in quotes"),
        ("listen = 'localhost'", "HOST:PORT"),
        ("miltre = 'a'", "unknown key 'serve.miltre'"),
    ],
)
def test_a_mistake_in_the_settings_is_named(model, monkeypatch, line, said):
    monkeypatch.setenv("SPAMNB_CONFIG", str(write(Path("config.toml"), f"[serve]\n{line}\n")))
    assert said in spamnb("serve", code=1).err
