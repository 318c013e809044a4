import http.client
import json
import re
from pathlib import Path

from daemon import EVERY_LISTENER, HAM_RAW, LOOPBACK, SPAM_RAW
from prometheus_client.parser import text_string_to_metric_families
from support import code_blocks, program, records, run, sizes, spamnb, write

TOKEN = "0123456789abcdef"


def test_it_answers_with_the_commands_json(serve):
    daemon = serve("--http", LOOPBACK)
    assert daemon.http("/classify", SPAM_RAW) == (200, *records("classify", stdin=SPAM_RAW))
    assert daemon.http("/explain?top=3", HAM_RAW) == (200, *records("explain", "--top", "3", stdin=HAM_RAW))
    assert daemon.http("/health")[1].items() >= {"status": "ok", "ham": 60, "spam": 60}.items()
    assert daemon.logs("/classify client=127.0.0.1")


def test_a_contact_form_is_read_as_text(serve):
    daemon, form = serve("--http", LOOPBACK), b"From: Bo\nTo: Sales\nMessage: WIN a free prize, claim it now\n"
    replies = {kind: daemon.http(f"/classify?input={kind}", form)[1] for kind in ("auto", "mail", "text")}
    for kind, reply in replies.items():
        assert [reply] == records("classify", "--input", kind, stdin=form)
    assert daemon.http("/classify", form)[1] == replies["text"] != replies["mail"]


def test_the_documented_calls(serve):
    daemon = serve("--http", LOOPBACK, "--allow-tell")
    program("curl")
    write(Path("mail.txt"), SPAM_RAW)
    calls = code_blocks("docs/guides/http.md", "Calls")[0].replace("127.0.0.1:7831", daemon.addresses["http"])
    replies = [json.loads(line) for line in run("sh", "-ec", calls).out.splitlines()]
    assert replies[0]["verdict"] == "spam" and "probability" in replies[1] and replies[2]["changed"]


def test_one_connection_takes_many_requests_in_chunks_too(serve):
    daemon = serve("--http", LOOPBACK)
    client = http.client.HTTPConnection("127.0.0.1", daemon.port("http"), timeout=60)
    client.request("HEAD", "/health")
    assert client.getresponse().read() == b""
    first_socket = client.sock
    for body in (SPAM_RAW, iter([SPAM_RAW[:99], SPAM_RAW[99:]])):
        client.request("POST", "/classify", body, {"Expect": "100-continue"})
        assert json.load(client.getresponse())["verdict"] == "spam"
    assert client.sock is first_socket
    assert daemon.send(b"GET /health HTTP/1.1\r\nHost: [::1]\r\n\r\n" * 2, "http").count(b" 200 OK") == 2


def test_lessons(serve, model):
    assert serve("--http", LOOPBACK, "--listen", LOOPBACK).http("/learn?label=spam", SPAM_RAW)[0] == 403
    Path("users").mkdir()
    daemon = serve("--http", LOOPBACK, "--allow-tell", "--user-models", "users")
    for target, label, changed, after in [
        ("/learn?label=spam", "spam", True, (60, 61)),
        ("/learn?label=SPAM", "spam", False, (60, 61)),
        ("/unlearn", None, True, (60, 60)),
        ("/learn?label=ham&user=ada", "ham", True, (60, 60)),
    ]:
        assert daemon.http(target, SPAM_RAW) == (200, {"label": label, "changed": changed})
        assert sizes(model) == after
    assert [daemon.http(f"/classify?user={user}", SPAM_RAW)[1]["verdict"] for user in ("ada", "bo")] == ["ham", "spam"]
    assert daemon.http("/learn?label=ham&user=../ada", SPAM_RAW)[0] == 403


def test_errors_are_json_with_the_right_status(serve, model):
    model.unlink()
    daemon = serve("--http", LOOPBACK, "--allow-tell", "--max-size", "1")
    for status, *call in [
        (404, "/"),
        (405, "/classify"),
        (405, "/health", b"a"),
        (400, "/classify", b""),
        (400, "/classify?usr=ada", b"a"),
        (400, "/classify?input=html", b"a"),
        (400, "/explain?top=0", b"a"),
        (400, "/learn", b"a"),
        (400, "/learn?label=ham&label=spam", b"a"),
        (415, "/classify", b'{"text": "a"}', {"Content-Type": "application/json"}),
        (415, "/classify", b"a", {"Content-Encoding": "gzip"}),
        (413, "/classify", b"a", {"Content-Length": "2000000"}),
        (413, "/classify", iter([b"a" * 1_100_000])),
        (503, "/classify", SPAM_RAW),
        (503, "/health"),
    ]:
        answered, reply = daemon.http(*call)
        assert (answered, list(reply)) == (status, ["error"]), call[0]
    start = b"POST /classify HTTP/1.1\r\nHost: localhost\r\n"
    for status, data in [
        (400, b"CHECK SPAMC/1.5\r\n\r\n"),
        (400, start + b"Content-Length: 9\r\n\r\ncut"),
        (400, start + b"Content-Length: -1\r\n\r\n"),
        (400, start + b"Transfer-Encoding: chunked\r\n\r\nxyz\r\n"),
        (431, start + b"A: " + b"a" * 200_000),
    ]:
        head, _, body = daemon.send(data, "http").partition(b"\r\n\r\n")
        assert int(head.split()[1]) == status and json.loads(body)["error"]


def test_a_web_page_can_neither_teach_nor_read(serve, model):
    daemon = serve("--http", LOOPBACK, "--allow-tell")
    for headers in (
        {"Origin": "https://site.example"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Host": "rebound.example:7831"},
        {"Host": "127.0.0.1.rebound.example"},
    ):
        assert daemon.http("/learn?label=ham", SPAM_RAW, headers)[0] == 403
        assert daemon.http("/metrics", None, headers)[0] == 403
    assert sizes(model) == (60, 60)
    assert daemon.http("/health", None, {"Sec-Fetch-Site": "none", "Host": "localhost:7831"})[0] == 200


def test_the_token(serve):
    assert "16 or more" in spamnb("serve", "--http", LOOPBACK, "--token-file", write(Path("t"), "\n"), code=1).err
    daemon = serve("--http", LOOPBACK, "--token-file", write(Path("t"), f"\ufeff{TOKEN}\r\n"))
    for given in ("", "Bearer", f"Bearer {TOKEN}0", f"Basic {TOKEN}", "Bearer é"):
        assert daemon.http("/metrics", None, {"Authorization": given})[0] == 401
    assert daemon.http("/classify", SPAM_RAW, {"Authorization": f"bearer {TOKEN}", "Host": "filter.example"})[0] == 200
    assert TOKEN not in daemon.log.read_text()


def test_metrics_add_up_all_workers_and_name_nobody(serve, model):
    daemon = serve(*EVERY_LISTENER, "--workers", "3", "--allow-tell")
    for _ in range(9):
        daemon.milter(SPAM_RAW)
        daemon.ask("CHECK", HAM_RAW, "User: ada")
    daemon.http("/learn?label=spam&user=ada", SPAM_RAW)
    daemon.http("/nothing")
    page = daemon.http("/metrics")[1]
    samples = [sample for family in text_string_to_metric_families(page) for sample in family.samples]
    figures = {(sample.name, *sorted(sample.labels.values())): sample.value for sample in samples}
    expected = {
        ("spamnb_verdicts_total", "milter", "spam"): 9,
        ("spamnb_verdicts_total", "ham", "spamd"): 9,
        ("spamnb_lessons_total", "http", "spam"): 1,
        ("spamnb_errors_total", "http", "malformed"): 1,
        ("spamnb_latency_seconds_count", "milter"): 9,
        ("spamnb_model_messages", "spam"): 61,
    }
    assert {key: figures[key] for key in expected} == expected
    assert figures["spamnb_model_bytes",] > model.stat().st_size / 2
    assert 0 <= figures["spamnb_model_age_seconds",] < 600
    assert all(sample.name.startswith("spamnb_") for sample in samples) and not re.search(r"\bada\b|@|127\.", page)
