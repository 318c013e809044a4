"""spamnb allow and spamnb block"""

import tomllib
from pathlib import Path

import pytest
from support import PHISH, records, spamnb, write


@pytest.fixture
def settings(tmp_path):
    return tmp_path / ".config/spamnb/config.toml"


def test_from_no_settings_and_no_model(settings):
    assert "is empty" in spamnb("allow").out and not settings.exists()
    assert "Added bo@example.net to the allow list" in spamnb("allow", "Bo <BO@Example.net>", "*@Bücher.example").out
    assert "already" in spamnb("allow", "mailto:bo@example.net").out
    assert "Moved bo@example.net from the allow list to the block list" in spamnb("block", "bo@example.net", ".zip").out
    assert records("allow") == [{"list": "allow", "entry": "xn--bcher-kva.example"}]
    assert spamnb("block").out.splitlines()[1:] == ["  bo@example.net", "  zip"]
    done = spamnb("block", "--remove", "zip", "cy@example.net", code=1)
    assert "Removed zip" in done.out and "cy@example.net is not on the block list" in done.err
    assert tomllib.loads(settings.read_text()) == {"allow": ["xn--bcher-kva.example"], "block": ["bo@example.net"]}


def test_a_file_keeps_its_comments_spellings_and_line_endings(settings):
    lines = [
        "Block = [",
        "  'Eve <EVE@example.com>',",
        "  'a b',",
        "  'ads.example', # Loud",
        "]",
        "",
        "# Mine",
        "[sweep]",
        "",
    ]
    write(settings, "\ufeff" + "\r\n".join(lines))
    spamnb("block", "--remove", "a b")
    spamnb("allow", "eve@example.com")
    spamnb("block", "x.example")
    expected = ['allow = ["eve@example.com"]', lines[0], lines[3], '  "x.example",', *lines[4:]]
    assert settings.read_bytes().decode() == "\r\n".join(expected)


def test_a_named_file_is_created(monkeypatch):
    monkeypatch.setenv("SPAMNB_CONFIG", "etc/spamnb.toml")
    spamnb("block", "ads.example")
    assert Path("etc/spamnb.toml").read_text() == 'block = ["ads.example"]\n'


def test_mistakes_change_nothing(settings):
    write(Path("mail.eml"), "From: bo@example.net\n")
    for words, said in [
        (["good.example", "a.example, b.example"], "neither one address"),
        (["list"], "run 'spamnb allow' alone"),
        (["mail.eml"], "is a file"),
        (["--remove"], "name the address"),
    ]:
        assert said in spamnb("allow", *words, code=2).err
    assert not settings.exists()
    write(settings, "allow = 'bo@example.net'")
    assert "must be a list" in spamnb("allow", "cy@example.net", code=1).err
    assert settings.read_text() == "allow = 'bo@example.net'"


def test_a_protected_sender_is_shown_and_can_be_removed(model):
    spamnb("learn", "--ham", PHISH)
    assert "  parcel delivery service <notice@parcel-depot.example> (1 message)\n" in spamnb("allow").out
    spamnb("block", "parcel-depot.example")
    assert "the block list comes first" in spamnb("allow").out
    assert "No longer protected" in spamnb("allow", "--remove", "Notice@parcel-depot.example").out
    assert records("allow") == []
