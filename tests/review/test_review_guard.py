"""Who may use the review page, and how its command starts and ends."""

import re
import signal
import socket
import sys

import psutil
from owners import MaildirOwner
from reviewing import phish, review, save_account, settings_file
from support import run, spamnb


def test_only_the_users_own_requests_get_in_and_a_get_changes_nothing(model, tmp_path):
    save_account(owner := MaildirOwner(tmp_path / "Mail"))
    owner.add("INBOX", phish(1))
    spamnb("sweep")
    block = {"list": "block", "entry": "eve@example.com"}

    def files():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    with review() as served:
        assert re.fullmatch(r"http://127\.0\.0\.1:\d+/[0-9a-f]{32}/", served.address)
        listening = psutil.Process(served.process.pid).net_connections()
        assert [connection.laddr.ip for connection in listening] == ["127.0.0.1"]
        root, ours, before = served.root, served.origin, files()
        (id,) = set(re.findall(r"/message/(\w+)", served.ask(f"{root}junked").text))
        pages = [
            "",
            "junked",
            "doubtful",
            "search?q=%00%ff'",
            "senders",
            "overview",
            f"message/{id}",
            "static/review.js",
        ]
        allowed = [served.ask(root + path) for path in (*pages, "junked?page=x&notice=9", "search?page=-1")]
        assert {answer.status for answer in allowed} == {200}

        refused = [served.ask(start + path) for start in ("/", f"{root[:-2]}/", "/%ff/") for path in (*pages, "none")]
        refused += [served.ask("/sender", block, Origin=ours), served.ask(f"{root}sender", block)]
        refused += [served.ask(root, Host=host) for host in ("mail.example", "127.0.0.1", "")]
        for origin in ("null", "http://mail.example", "http://127.0.0.1", f"{ours}0"):
            refused += [served.ask(root, Origin=origin), served.ask(f"{root}sender", block, Origin=origin)]
        assert {answer.status for answer in refused} == {403}
        assert not any(root[1:-1] in answer.text for answer in refused)

        for path in (f"label?id={id}&label=ham", "sender?list=block&entry=example.com", "undo?notice=1"):
            assert served.ask(root + path).status == 405
        for path, form in (("label", {"id": id, "label": "eggs"}), ("sender", block | {"list": "model"})):
            assert served.ask(root + path, form, Origin=ours).status == 400
        assert files() == before

        for answer in (*allowed, *refused):
            policy = answer.headers["Content-Security-Policy"]
            assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy
            assert answer.headers.get_all("Cache-Control") == ["no-store"] and "Set-Cookie" not in answer.headers

        done = served.ask(f"{root}sender", block | {"back": "//mail.example/"}, Origin=ours)
        assert done.headers["Location"] == f"{root}?notice=1" and "eve@" in settings_file().read_text()
        for outcome in ("on no list again", "undone already"):
            undone = served.ask(f"{root}undo", {"notice": 1}, Origin=ours)
            assert outcome in served.ask(undone.headers["Location"]).text
    assert served.process.errors == ""


def test_a_taken_port_is_named_and_ctrl_c_ends_it():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        assert (
            f"port {port}: another program is using it" in spamnb("review", "--no-browser", "--port", port, code=1).err
        )
    with review("--no-browser", "--port", port) as served:
        assert served.origin.endswith(f":{port}") and served.ask(served.root).status == 200
        served.process.send_signal(signal.SIGINT)
        assert served.process.wait(60) == 0


def test_a_missing_extra_says_how_to_install_it():
    without_flask = "import sys; sys.modules['flask'] = None; from spamnb.cli.launch import spamnb; spamnb()"
    assert "install 'spamnb[review]'" in run(sys.executable, "-c", without_flask, "review", code=1).err
