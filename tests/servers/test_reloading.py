"""SIGHUP and `serve --check`."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
from daemon import EVERY_LISTENER, HAM_RAW, LOOPBACK, MailServer, header
from support import spamnb, write

from spamnb.cli.shared.serve_options import OPTIONS
from spamnb.config import TABLE_KEYS

BLOCKED = 'block = ["marrowleaf.example"]\n'
# Too large for a worker, so a helper judges it.
LARGE_HAM = HAM_RAW + b"\n" * 100_000 + b"."


@pytest.fixture
def settings(tmp_path):
    return tmp_path / ".config/spamnb/config.toml"


def verdicts(daemon):
    return {daemon.http("/classify", raw)[1]["verdict"] for raw in (HAM_RAW, LARGE_HAM) * 4}


def test_a_reload_reaches_every_process_and_every_open_connection(serve, settings):
    daemon = serve(*EVERY_LISTENER, "--workers", "2")
    processes = daemon.children()
    with daemon.connect("milter") as client, ThreadPoolExecutor(1) as pool:
        session = MailServer(client)
        session.begin()
        meanwhile = pool.submit(lambda: [daemon.http("/classify", HAM_RAW)[0] for _ in range(100)])
        write(settings, BLOCKED)
        for process in processes:
            process.send_signal(signal.SIGHUP)
        daemon.reload()
        assert "block list" in header(session.finish(HAM_RAW)[0])
        assert set(meanwhile.result()) == {200}
    assert verdicts(daemon) == {"spam"} and daemon.children() == processes
    for text, verdict in [("", "ham"), (BLOCKED, "spam"), ("", "ham")]:
        write(settings, text)
        daemon.reload()
        assert verdicts(daemon) == {verdict}


@pytest.mark.parametrize(
    "mistake",
    [
        "block = [",
        'block = ["a b"]',
        "[serve]\nsite_reports = 3",
        'model = "gone"\n[serve]\nallow_tell = true',
        'model = "redis+unix:///nowhere.sock"',
    ],
)
def test_wrong_settings_leave_the_old_ones_in_force(serve, settings, mistake, model, monkeypatch):
    monkeypatch.delenv("SPAMNB_MODEL")
    write(settings, f'model = "{model}"\n{BLOCKED}')
    daemon = serve("--http", LOOPBACK, "--workers", "1")
    write(settings, mistake)
    daemon.process.send_signal(signal.SIGHUP)
    assert daemon.logs("not reloaded, so the old settings stay in force: ")
    # So do the processes that are started later.
    for process in daemon.children():
        process.kill()
    assert daemon.logs("starting another", 3) and verdicts(daemon) == {"spam"}


def test_a_changed_listener_is_told_to_need_a_restart(serve, settings):
    daemon = serve("--http", LOOPBACK)
    write(settings, f"{BLOCKED}[serve]\nworkers = 7\n")
    daemon.reload()
    assert daemon.logs("only a restart can change workers") and verdicts(daemon) == {"spam"}


def test_check_opens_nothing(model, settings, tmp_path):
    write(settings, f'[serve]\nsocket = "{tmp_path}/new/s.sock"\n')
    assert "are valid" in spamnb("serve", "--check").out and not os.path.exists("new")


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('[serve]\nallow = ["bank.example"]', "belongs in {}, at the top of the file"),
        ('[serve]\nlisten = "127.0.0.1:1"\nallow = ["ada@bank.example"]', "at the top of the file"),
        ('[serve]\nblock = ["ads.example"]', "stands under [serve], but it belongs at the top of the file"),
        ("[imap.home]\nSpam-Cutoff = 0.9", "stands under [imap.home], but it belongs at the top"),
        ("[serve]\nworkers = 1\nworkers = 2\n", "'workers' is set twice"),
        ("site_reports = 3", "stands at the top, but it belongs under [serve]"),
        ("[serve]\nquiet_days = 3", "belongs under [sweep]"),
        ('allow = ["192.0.2.0/24"]', "belong under [serve]"),
        ('[serve]\nlisten = "0.0.0.0:1"', "not a loopback address"),
        ('[serve]\nmilter = "127.0.0.1:1"\naliases = "gone"', "gone: No such file"),
        ('[serve]\nsocket = "config.toml"', "is not a socket"),
        ('[serve]\nuser_models = "gone"', "is not a folder"),
    ],
)
def test_check_names_the_fault(model, settings, text, complaint):
    write(settings, text)
    done = spamnb("serve", "--check", code=None)
    assert done.returncode and complaint.format(settings) in done.err


def test_the_settings_file_knows_every_option_s_table():
    assert sorted(TABLE_KEYS["serve"]) == sorted(option.name for option in OPTIONS)
