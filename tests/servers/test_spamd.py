import asyncio
import re
import shutil
import signal
import subprocess
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import aiospamc
import pytest
from daemon import HAM_RAW, SPAM_RAW, header, request
from support import SAMPLE, mail, sizes, spamnb

from spamnb.util import files


def test_spamc(serve):
    daemon = serve()
    assert daemon.path.stat().st_mode & 0o777 == 0o600
    assert "SPAMD/1.5 0" in daemon.spamc("-K").out
    assert float(daemon.spamc("-c", code=1).out.removesuffix("/5.0\n")) >= 5
    assert float(daemon.spamc("-c", stdin=HAM_RAW).out.removesuffix("/5.0\n")) < 5
    assert "parcel" in daemon.spamc("-r").out
    assert "evidence" not in daemon.spamc("-r", stdin=HAM_RAW).out
    assert "evidence" in daemon.spamc("-R", stdin=HAM_RAW).out
    assert re.fullmatch(r"SPAMNB_SPAM(,(SPAM|HAM)_\w+)+", daemon.spamc("-y").out)
    assert "X-Spam-Flag: YES" in daemon.spamc("-E", code=1).out
    assert daemon.logs("score=", 7)
    assert daemon.logs(f" id={header(HAM_RAW, 'Message-ID')} ", 3)
    assert "parcel" not in re.sub(r"(id|from)=\S+", "", daemon.log.read_text()).lower()


@pytest.mark.parametrize("flags", [[], ["--headers"]])
def test_spamc_returns_the_original_bytes_without_forged_headers(serve, flags):
    daemon = serve()
    for raw in (
        HAM_RAW,
        HAM_RAW.replace(b"\n", b"\r\n"),
        b"\nno header\n\nbut text\n",
        mail(bytes(range(1, 256)) * 999),
    ):
        newline = b"\r\n" if raw.endswith(b"\r\n") else b"\n"
        forged = b"x-spam-flag: YES\nX-Spam-Report: a\n\tb\nX-Spamnb: spam\n".replace(b"\n", newline)
        output = daemon.spamc(*flags, stdin=forged + raw).stdout
        assert output.endswith(raw)
        added = [line.split(b":")[0] for line in output.removesuffix(raw).split(newline)]
        assert added == [b"X-Spam-Checker-Version", b"X-Spam-Level", b"X-Spam-Status", b"X-Spamnb", b""]


def test_compression_and_binary_content(serve):
    # Debian builds spamc without zlib, so this is the request that `spamc -z` sends.
    daemon, raw = serve(), mail(bytes(range(256)) * 999)
    assert daemon.ask("PROCESS", zlib.compress(raw), "Compress: zlib") == daemon.ask("PROCESS", raw)
    assert daemon.spamc(stdin=raw).stdout.endswith(raw)


def test_tell_is_off_unless_allowed_and_on_disk_when_acknowledged(serve, model):
    refusing = serve()
    refusing.spamc("-L", "spam", code=74)
    refusing.process.terminate()
    refusing.process.wait()
    daemon = serve("--allow-tell")
    for lesson, said, after in [
        ("spam", "successfully", (60, 61)),
        ("spam", "already", (60, 61)),
        ("ham", "successfully", (61, 60)),
        ("forget", "successfully", (60, 60)),
    ]:
        assert said in daemon.spamc("-L", lesson).out
        assert sizes(model) == after


def test_aiospamc(serve):
    where = {"host": "127.0.0.1", "port": serve("--listen", "127.0.0.1:0", "--allow-tell").port("spamd")}

    async def calls():
        assert (await aiospamc.ping(**where)).message == "PONG"
        for call in ("check", "symbols", "report", "report_if_spam", "headers", "process"):
            assert (await getattr(aiospamc, call)(SPAM_RAW, compress=True, **where)).headers.spam.value
            assert not (await getattr(aiospamc, call)(HAM_RAW, **where)).headers.spam.value
        assert (await aiospamc.process(SPAM_RAW, **where)).body.endswith(SPAM_RAW)
        assert (await aiospamc.tell(SPAM_RAW, "spam", set_action="local", **where)).headers.did_set.local

    asyncio.run(calls())


def test_the_score_reaches_five_only_for_spam(serve, classifier):
    chance = classifier.classify(HAM_RAW).probability
    daemon = serve("--spam-cutoff", str(chance * 1.001))
    assert b"Spam: False ; 4.9 / 5.0" in daemon.ask("CHECK", HAM_RAW)
    assert daemon.send(request("REPORT", SPAM_RAW, version="1.2")).split(b"\r\n")[2] == b""


def test_a_replaced_model_is_noticed_and_a_damaged_one_is_not_used(serve, model):
    daemon = serve("--workers", "1")
    spamnb("train", SAMPLE / "spam", SAMPLE / "ham")
    swapped = daemon.ask("CHECK", SPAM_RAW)
    assert b"Spam: False" in swapped
    model.write_bytes(model.read_bytes()[:999])
    assert daemon.ask("CHECK", SPAM_RAW) == swapped
    assert "damaged" in daemon.log.read_text()


def test_lessons_at_once_are_all_kept_and_a_save_holds_nobody_up(serve, model):
    daemon = serve("--allow-tell")
    with ThreadPoolExecutor(30) as pool:
        with files.locked(model):
            told = [
                pool.submit(daemon.ask, "TELL", mail(f"no. {n}"), "Message-class: spam", "Set: local")
                for n in range(30)
            ]
            assert b"Spam: True" in daemon.ask("CHECK", SPAM_RAW)
            assert not any(future.done() for future in told)
        assert all(b"DidSet: local" in future.result() for future in told)
    assert sizes(model) == (60, 90)


def test_user_models(serve, model, tmp_path):
    Path("users").mkdir()
    spamnb("train", SAMPLE / "spam", SAMPLE / "ham", "--model", "users/contrary.joblib")
    shutil.copy("users/contrary.joblib", "outside.joblib")
    daemon = serve("--user-models", "users", "--allow-tell")
    assert b"Spam: False" in daemon.ask("CHECK", SPAM_RAW, "User: contrary")
    lesson = "Message-class: ham", "Set: local"
    for user in ("../outside", f"{tmp_path}/outside", "..", "a\0b", "x" * 300):
        assert b"Spam: True" in daemon.ask("CHECK", SPAM_RAW, f"User: {user}")
        assert b"EX_NOPERM" in daemon.ask("TELL", SPAM_RAW, f"User: {user}", *lesson)
    assert b"DidSet" in daemon.ask("TELL", SPAM_RAW, "User: ada@example.org", *lesson)
    assert (sizes("users/ada@example.org.joblib"), sizes(model), sizes("outside.joblib")) == (
        (1, 0),
        (60, 60),
        (60, 60),
    )


def test_bad_requests_are_refused_and_stop_nothing(serve):
    daemon = serve("--max-size", "1")
    for data, status in [
        (b"GET / HTTP/1.1\r\n\r\n", b"76"),
        (b"CHECK SPAMC/1.5\r\nContent-length: -1\r\n\r\n", b"76"),
        (b"CHECK SPAMC/1.5\r\n" + b"a: b\r\n" * 99, b"76"),
        (b"CHECK SPAMC/1.5\r\nUser: " + b"a" * 99_999, b"76"),
        (request("PROCESS", SPAM_RAW)[:-9], b"76"),
        (request("CHECK", b"not zlib", "Compress: zlib"), b"76"),
        (request("PROCESS", zlib.compress(SPAM_RAW)[:-30], "Compress: zlib"), b"76"),
        (request("CHECK", b"a" * 2_000_000), b"65"),
        (request("CHECK", zlib.compress(bytes(10**8)), "Compress: zlib"), b"65"),
    ]:
        assert daemon.send(data).split()[1] == status
    assert daemon.send(b"SKIP SPAMC/1.5\r\n\r\n") == b""
    too_deep = b"Content-Type: message/rfc822\n\n" * 99
    assert re.search(rb"X-Spamnb: unsure.*\n" + re.escape(too_deep) + b"$", daemon.ask("PROCESS", too_deep))


def test_sigterm_finishes_the_requests_in_hand(serve):
    daemon, data = serve("--workers", "1"), request("PROCESS", SPAM_RAW)
    with daemon.connect() as client:
        client.sendall(data[:100])
        daemon.ask("CHECK", HAM_RAW)
        daemon.process.send_signal(signal.SIGTERM)
        with pytest.raises(subprocess.TimeoutExpired):
            daemon.process.wait(0.3)
        client.sendall(data[100:])
        assert client.makefile("rb").read().endswith(SPAM_RAW)
    assert daemon.process.wait(60) == 0 and not daemon.path.exists()


def test_without_a_model_mail_passes_marked_error(serve, model):
    model.unlink()
    daemon = serve("--allow-tell")
    output = daemon.spamc(stdin=b"X-Spamnb: ham\n" + SPAM_RAW).stdout
    assert output.endswith(SPAM_RAW) and header(output) == 'error; reason="the model is unavailable"'
    assert daemon.logs("error: there is no model")
