"""Two servers on one Redis, which goes away and comes back."""

import redis_server
from daemon import EVERY_LISTENER, HAM_RAW, SPAM_RAW, header
from support import spamnb, wait_until


def verdicts(daemon):
    """Through each listener that passes mail on."""
    processed = daemon.ask("PROCESS", SPAM_RAW).partition(b"\r\n\r\n")[2]
    assert processed.endswith(SPAM_RAW.partition(b"\n\n")[2])
    headers, replies = daemon.milter(SPAM_RAW)
    assert replies == [(b"c", b"")]
    return {header(raw).split()[0].rstrip(";,") for raw in (processed, headers)}


def test_servers_share_lessons_and_outlast_redis(serve, model):
    with redis_server.running(*redis_server.DURABLE, password="s3cret") as server:
        url = server.url.replace("//", "//:s3cret@")
        spamnb("import", "-", "--model", url, stdin=spamnb("export").stdout)
        flags = ("--model", url, "--user-models", url, "--allow-tell", "--workers", "1", *EVERY_LISTENER)
        first = serve(*flags, "--listen", "127.0.0.1:0")
        assert verdicts(first) == {"spam"}

        server.kill()
        second = serve(*flags)
        for daemon in (first, second):
            assert verdicts(daemon) == {"error"}
            statuses = [daemon.http(*call)[0] for call in (("/learn?label=ham", HAM_RAW), ("/health",), ("/metrics",))]
            assert statuses == [503, 503, 200]

        server.start()
        wait_until(lambda: verdicts(first) == verdicts(second) == {"spam"})
        assert first.http("/learn?label=ham&user=ada", SPAM_RAW)[1]["changed"]
        assert second.http("/classify?user=ada", SPAM_RAW)[1]["verdict"] == "ham"
        assert second.http("/classify?user=bo", SPAM_RAW)[1]["verdict"] == "spam"
        shown = first.log.read_text() + second.log.read_text() + str(first.http("/health")) + first.http("/metrics")[1]
        assert "cannot reach Redis" in shown and "s3cret" not in shown
