"""A model that does not fit into Redis leaves nothing there."""

import pytest
import redis_server
from support import PHISH, SAMPLE, sizes, spamnb

pytestmark = pytest.mark.server


@pytest.fixture
def server():
    with redis_server.running() as running:
        yield running


@pytest.mark.parametrize("command", ["import", "train", "merge"])
def test_a_failed_upload_leaves_no_keys(server, sample_model, command):
    spamnb("learn", "--spam", PHISH, "--model", "other.joblib")
    words = {"import": [], "train": [SAMPLE / "ham", SAMPLE / "spam"], "merge": [sample_model, "other.joblib"]}
    exported = spamnb("export", "--model", sample_model).stdout
    server.client.config_set("maxmemory", server.client.info()["used_memory"] + 400_000)
    assert "maxmemory" in spamnb(command, *words[command], "--model", server.url, stdin=exported, code=1).err
    assert server.client.keys() == []


def test_what_a_killed_upload_left_does_not_block_the_next(server):
    spamnb("learn", "--spam", PHISH, "--model", "small.joblib")
    limit = server.client.info()["used_memory"] + 2_000_000
    server.client.set("spamnb:new:owner", "killed")
    server.client.hset("spamnb:new:counts", "litter", b"x" * 4_000_000)
    server.client.config_set("maxmemory", limit)
    spamnb("import", "--model", server.url, stdin=spamnb("export", "--model", "small.joblib").stdout)
    assert sizes(server.url) == (0, 1) and not server.client.keys("spamnb:new:*")
