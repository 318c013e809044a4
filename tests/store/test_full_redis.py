"""A model that does not fit into Redis leaves nothing there."""

import pytest
import redis_server
from support import PHISH, sizes, spamnb

from spamnb.engine import Engine
from spamnb.errors import ModelError
from spamnb.store.redis import layout

pytestmark = pytest.mark.server


@pytest.fixture
def server():
    with redis_server.running() as running:
        yield running


@pytest.mark.parametrize("command", ["import", "save", "merge"])
def test_a_failed_upload_leaves_no_keys(server, sample_model, classifier, monkeypatch, command):
    spamnb("learn", "--spam", PHISH, "--model", "other.joblib")
    pieces_of, admin = layout.pieces_of, Engine.open(server.url).admin

    def fill_up_midway(model):
        # A fixed limit may be met by a command's buffer alone, after which Redis has room again.
        for piece in pieces_of(model):
            yield piece
            server.client.config_set("maxmemory", 1)

    monkeypatch.setattr(layout, "pieces_of", fill_up_midway)
    uploads = {
        "import": lambda: admin.import_lines(Engine.open(sample_model).admin.export_lines(), "an export"),
        "save": lambda: classifier.save(server.url),
        "merge": lambda: admin.merge([sample_model, "other.joblib"]),
    }
    with pytest.raises(ModelError, match="maxmemory"):
        uploads[command]()
    assert server.client.keys() == []


def test_what_a_killed_upload_left_does_not_block_the_next(server):
    spamnb("learn", "--spam", PHISH, "--model", "small.joblib")
    limit = server.client.info()["used_memory"] + 2_000_000
    server.client.set("spamnb:new:owner", "killed")
    server.client.hset("spamnb:new:counts", "litter", b"x" * 4_000_000)
    server.client.config_set("maxmemory", limit)
    spamnb("import", "--model", server.url, stdin=spamnb("export", "--model", "small.joblib").stdout)
    assert sizes(server.url) == (0, 1) and not server.client.keys("spamnb:new:*")
