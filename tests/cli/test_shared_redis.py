"""Several hosts on one Redis, through the installed command."""

import itertools
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import redis_server
import trustme
from support import HAM, PHISH, SAMPLE, SPAM, mail, records, scores, sizes, spamnb, unstamped, wait_until, write

from spamnb.engine import Engine
from spamnb.errors import UnreachableError
from spamnb.items import Item
from spamnb.mail.email import Email

PASSWORD = "c0rrect/horse"


def exported(model, *kinds):
    return [line for line in spamnb("export", "--model", model).out.splitlines() if line.startswith(kinds or "")]


def move(source, target):
    return spamnb("import", "-", "--model", target, stdin=spamnb("export", "--model", source).stdout)


def verdict(url):
    output = spamnb("filter", "--model", url, stdin=PHISH).stdout
    assert unstamped(output) == PHISH.read_bytes()
    return output.partition(b"X-Spamnb: ")[2].split()[0].rstrip(b";,")


def test_four_processes_that_overlap_give_one_trainings_model(sample_model):
    with redis_server.running() as server:

        def learn(host):
            for flag, paths in (("--ham", HAM), ("--spam", SPAM)):
                share = [path for number, path in enumerate(paths) if number % 4 != host]
                spamnb("learn", flag, *share, "--model", server.url)

        with ThreadPoolExecutor(4) as hosts:
            list(hosts.map(learn, range(4)))
        assert exported(server.url, "feature", "message") == exported(sample_model, "feature", "message")


def test_a_model_moves_in_and_out_and_training_keeps_the_old_one(sample_model):
    with redis_server.running(*redis_server.DURABLE) as server:
        move(sample_model, server.url)
        over_socket = f"redis+unix://{server.socket}?timeout=60"
        assert scores(SAMPLE / "ham", "--model", over_socket) == scores(SAMPLE / "ham", "--model", sample_model)
        backup = f"{server.name}?prefix=spamnb:bak"
        assert f"is kept as {backup}" in spamnb("train", HAM[0], SPAM[0], "--model", server.url).out
        move(f"{backup}&timeout=60", "back.joblib")
        assert exported("back.joblib") == exported(sample_model) and sizes(server.url) == (1, 1)
        assert spamnb("check", "--model", server.url).out == f"No problems found in {server.name}: 1 ham and 1 spam\n"


def test_info_and_check_warn_of_a_redis_that_can_lose_the_model():
    with redis_server.running("--maxmemory", "1gb", "--maxmemory-policy", "allkeys-lru") as server:
        spamnb("learn", "--spam", PHISH, "--model", server.url)
        for command in ("info", "check"):
            said = spamnb(command, "--model", server.url).out
            assert "noeviction" in said and "appendonly yes" in said
        server.client.config_set("appendonly", "yes")
        (info,) = records("info", "--model", server.url)
        assert "appendfsync always" in info["warnings"][1] and info["bytes"] > 0
        server.client.delete("spamnb:ledger")
        assert "Damage: its table of ledger" in spamnb("check", "--model", server.url, code=1).out


def test_no_acknowledged_lesson_and_no_message_is_lost_when_redis_is_killed(sample_model):
    acknowledged, verdicts, is_over = [], [], threading.Event()

    def keep_learning(host):
        engine = Engine.open(server.url)
        for number in itertools.takewhile(lambda _: not is_over.is_set(), itertools.count()):
            raw = mail(f"lesson {number} from host {host}")
            try:
                engine.learn_many([Item("", raw, "ham")], maintain=False)
                acknowledged.append(raw)
            except UnreachableError:
                is_over.wait(0.05)

    def keep_filtering():
        while not is_over.is_set():
            verdicts.append(verdict(server.url))

    def wait_for(wanted, lessons):
        seen, learned = len(verdicts), len(acknowledged)
        wait_until(lambda: wanted in verdicts[seen:] and len(acknowledged) >= learned + lessons)

    with redis_server.running(*redis_server.DURABLE) as server, ThreadPoolExecutor(3) as pool:
        move(sample_model, server.url)
        jobs = [pool.submit(keep_learning, 1), pool.submit(keep_learning, 2), pool.submit(keep_filtering)]
        try:
            for _ in range(2):
                wait_for(b"spam", 10)
                server.kill()
                wait_for(b"error", 0)
                server.start()
            wait_for(b"spam", 10)
        finally:
            is_over.set()
        for job in jobs:
            job.result()
        assert {Engine.open(server.url).learned_as([Email(raw).digest]).label for raw in acknowledged} == {"ham"}
        spamnb("check", "--model", server.url)


def test_when_redis_hangs_or_is_away_mail_passes_and_a_lesson_fails():
    with redis_server.running() as server:
        server.process.send_signal(signal.SIGSTOP)
        assert verdict(server.name) == b"error"
    assert verdict(server.name) == b"error"
    lesson = spamnb("learn", "--spam", PHISH, "--model", server.name, code=1)
    assert f"cannot reach Redis at {server.name}" in lesson.err


def test_a_password_comes_from_anywhere_and_shows_nowhere(tmp_path, sample_model):
    secret = write(tmp_path / "secret", f"\ufeff{PASSWORD}\r\n")
    with redis_server.running(password=PASSWORD) as server:
        inline = server.url.replace("//", "//:c0rrect%2Fhorse@")
        write(tmp_path / ".config/spamnb/config.toml", f'model = "{inline}&prefix=mine"\nbase = "{inline}"\n')
        runs = [move(sample_model, inline), spamnb("learn", "--ham", PHISH), spamnb("export"), spamnb("info")]
        assert f'base\t"{server.name}"' in runs[2].out
        (tmp_path / ".config/spamnb/config.toml").unlink()
        layer = f"{server.url}&prefix=mine"
        for url, variables in (
            (f"{layer}&password_file={secret}", {}),
            (layer, {"SPAMNB_REDIS_PASSWORD": PASSWORD}),
            (layer, {"SPAMNB_REDIS_PASSWORD_FILE": str(secret)}),
        ):
            runs.append(spamnb("classify", PHISH, "--model", url, env=os.environ | variables))
            assert runs[-1].out.startswith("ham")
        for url in (server.url, inline.replace("horse", "horses")):
            runs.append(spamnb("info", "--model", url, code=1))
            assert "refuses the login" in runs[-1].err
    runs.append(spamnb("info", "--model", inline, code=1))
    assert not any("c0rrect" in done.out + done.err for done in runs)


def test_the_background_calibration_logs_in_too():
    with redis_server.running(password=PASSWORD) as server:
        url = server.url.replace("//", "//:c0rrect%2Fhorse@")
        engine = Engine.open(url)
        engine.learn_many(Item("", mail(f"{label} {n}"), label) for label in ("ham", "spam") for n in range(101))
        engine.learn_many((Item("", mail(f"more {n}"), "ham") for n in range(5)), maintain=False)
        spamnb("learn", "--spam", PHISH, "--model", url)
        wait_until(lambda: engine.admin.metadata().lessons_since_fit == 0)


def test_tls_checks_the_servers_certificate(tmp_path):
    authority, port = trustme.CA(), redis_server.free_port()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    for name, identity in (("server", "127.0.0.1"), ("client", "client.example.org")):
        authority.issue_cert(identity).private_key_and_cert_chain_pem.write_to_path(tmp_path / f"{name}.pem")
    files = {"cert": "server.pem", "key": "server.pem", "ca-cert": "ca.pem"}
    flags = [word for kind, name in files.items() for word in (f"--tls-{kind}-file", tmp_path / name)]
    with redis_server.running("--tls-port", port, *flags):
        url = f"rediss://127.0.0.1:{port}?timeout=60&cert_file=client.pem"
        assert "certificate verify failed" in spamnb("learn", "--spam", PHISH, "--model", url, code=1).err
        spamnb("learn", "--spam", PHISH, "--model", f"{url}&ca_file=ca.pem")
        assert sizes(f"{url}&ca_file=ca.pem") == (0, 1)
