"""A mistyped URL is not taken for a file, and no password is shown."""

import json
from pathlib import Path

import pytest
from support import PHISH, sizes, spamnb, write

from spamnb import Classifier
from spamnb.errors import ModelError
from spamnb.util.masking import masked

MISTYPED = [
    '"redis://:hunter2@127.0.0.1:1/0"',
    "'rediss://ada:hunter2@127.0.0.1:1'",
    "<redis://:hunter2@127.0.0.1:1>",
    "“redis://:hunter2@127.0.0.1:1”",
    "SPAMNB_MODEL=redis://:hunter2@127.0.0.1:1",
    "redis:/:hunter2@127.0.0.1:1/0",
    " REDIS:/ada:hunter2@127.0.0.1:1",
    "redis//:hunter2@127.0.0.1:1/0",
    "redis//localhost",
    "redis;//:hunter2@127.0.0.1:1",
    "redis:\\\\:hunter2@127.0.0.1:1",
    "redis::hunter2@127.0.0.1:1",
    "redis:127.0.0.1:1",
    "redis+unix:/nowhere.sock?password=hunter2",
    "://:hunter2@127.0.0.1:1",
    ":hunter2@localhost",
    ":hun/ter2@localhost",
    "ada:hunter2@localhost",
    "ada:hunter2@127.0.0.1:1/0",
    "127.0.0.1:1/0",
    "hunter2@127.0.0.1:1/0",
    "hunter2@127.0.0.1",
    "hunter2@localhost:1",
    "hunter2@localhost/0",
    "hunter2@[::1]:1",
    "hun/ter2@localhost:1/0?prefix=mail",
    "~/hunter2@localhost:1",
    "host:1,password=hunter2",
    "host,ssl=true,Password=hunter2",
    "host=localhost password=hunter2",
]


@pytest.mark.parametrize("url", MISTYPED)
def test_a_mistyped_url_is_refused_and_makes_nothing(url, tmp_path):
    done = spamnb("learn", "--spam", PHISH, "--model", url, code=1)
    assert "mistyped URL" in done.err and "ter2" not in done.out + done.err
    with pytest.raises(ModelError, match="mistyped URL"):
        Classifier().save(url)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("url", ['"redis://:hunter2@127.0.0.1:1/0"', "redis//ada:hunter2@localhost"])
def test_wherever_it_is_given(url, tmp_path, sample_model, monkeypatch):
    settings, learn = write(tmp_path / ".config/spamnb/config.toml", ""), ("learn", "--spam", PHISH)
    before, quoted = set(tmp_path.rglob("*")), json.dumps(url)

    def is_refused(*words):
        done = spamnb(*words, code=None)
        assert done.returncode and "mistyped URL" in done.out + done.err and "hunter2" not in done.out + done.err
        assert set(tmp_path.rglob("*")) == before

    is_refused(*learn, "--base", url)
    is_refused(*learn, "--user", "ada", "--user-models", url)
    is_refused("serve", "--socket", "socket", "--user-models", url)
    is_refused("merge", sample_model, url, "--model", "sum.joblib")
    for variable in ("SPAMNB_MODEL", "SPAMNB_BASE"):
        with monkeypatch.context() as patch:
            patch.setenv(variable, url)
            is_refused(*learn)
    for text, words in (
        (f"model = {quoted}", ["info"]),
        (f"base = {quoted}", learn),
        (f"[serve]\nuser_models = {quoted}", ["users"]),
        (f'[maildir.home]\npath = "Mail"\nmodel = {quoted}', ["status"]),
    ):
        settings.write_text(text)
        is_refused(*words)


def test_filter_still_passes_the_message(monkeypatch):
    monkeypatch.setenv("SPAMNB_MODEL", "redis:/:hunter2@127.0.0.1:1")
    done = spamnb("filter", stdin=PHISH, code=None)
    assert done.stdout.endswith(PHISH.read_bytes()[-200:]) and "hunter2" not in done.out + done.err


def test_a_url_that_was_made_a_path_is_refused():
    with pytest.raises(ModelError, match="mistyped URL"):
        Classifier().save(Path("redis://:hunter2@127.0.0.1:1/0"))


@pytest.mark.parametrize(
    "name",
    [
        "ada@example.org",
        "model:2026",
        "12:30@home.joblib",
        "redis/model",
        "redis:old.joblib",
        "a@b:c/model",
        "ann@example.org.joblib",
        "ann@example.org/model",
        "root@localhost",
        "ann@10.0.0.1.joblib",
        "alpha=1",
    ],
)
def test_a_file_may_have_a_colon_or_an_at_sign(name):
    spamnb("learn", "--spam", PHISH, "--model", name)
    assert Path(name).is_file() and sizes(name) == (0, 1)


@pytest.mark.parametrize("name", ["v1:ada@home", "ada@home:1/0", "~/ada@home:1"])
def test_a_file_that_exists_under_a_doubtful_name_still_opens(sample_model, name):
    write(Path(name).expanduser(), sample_model.read_bytes())
    assert sizes(name) == (60, 60)


@pytest.mark.parametrize("url", ["redis://ada:hunter2@127.0.0.1:1/0", "redis:/:hun ter2@127.0.0.1:1"])
@pytest.mark.parametrize(
    "words",
    [
        (),
        ("imap",),
        ("info",),
        ("import",),
        ("learn", "--spam"),
        ("info", "--format"),
        ("maildir", "sweep"),
        ("classify",),
    ],
)
def test_a_url_in_the_wrong_place_is_echoed_without_its_password(words, url, model):
    done = spamnb(*words, url, code=None)
    assert ":***@127.0.0.1" in done.err and "ter2" not in done.out + done.err


def test_a_url_is_no_imap_host(model):
    done = spamnb("imap", "sweep", "--host", "imaps://ada:hunter2@127.0.0.1", "--user", "ada", code=1)
    assert "not a URL" in done.err and "hunter2" not in done.err


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("at redis://:p@s/s:w@host/0, so", "at redis://:***@host/0, so"),
        ("redis://secret@host", "redis://***@host"),
        ("'ada:secret@host:6379'", "'ada:***@host:6379'"),
        ("unix:///a.sock?password=secret&db=1", "unix:///a.sock?password=***&db=1"),
        ("no file 'secret@127.0.0.1:1/0'", "no file '***@127.0.0.1:1/0'"),
        ("(se/cret@host:6379)", "(***@host:6379)"),
        ("host:1,Password=secret", "host:1,Password=***"),
        ("ada@imap.example.org:993/INBOX", None),
        ("redis://host:6379/0?prefix=spamnb:user:ada@example.org", None),
        ("redis://[USER:PASSWORD@]HOST", None),
        ("From: ada@example.org, mailto:bo@example.net", None),
    ],
)
def test_only_passwords_are_masked(text, shown):
    assert masked(text) == (shown or text)
