"""spamnb backup and spamnb restore. tests/mailboxes/test_moving_home.py has the cases with mailboxes."""

import hashlib
import json
import shutil
import sqlite3
import tomllib
import zipfile
from contextlib import closing
from pathlib import Path

import pytest
import redis_server
from site_mail import campaign
from support import HAM, PHISH, SAMPLE, mail, records, scores, sizes, spamnb, write

from spamnb.engine import in_use
from spamnb.store.locations import open_store

MODEL, SETTINGS = ".local/share/spamnb/model.joblib", ".config/spamnb/config.toml"
MANIFEST = "spamnb-backup.json"
USERS = [f"{name}@example.org" for name in ("ada", "bo", "cy")]


@pytest.fixture
def old(tmp_path, monkeypatch, sample_model):
    write(tmp_path / "old" / MODEL, sample_model.read_bytes())
    monkeypatch.setenv("HOME", str(tmp_path / "old"))
    return tmp_path / "old"


@pytest.fixture
def move(old, monkeypatch):
    """Backs up into b.zip, removes the old home folder, and gives a new and empty one."""

    def move(*flags):
        spamnb("backup", "b.zip", *flags)
        shutil.rmtree(old)
        (new := old.with_name("new")).mkdir()
        monkeypatch.setenv("HOME", str(new))
        return new

    return move


@pytest.fixture
def server():
    with redis_server.running(password="hunter2") as server:
        yield server


def members(path="b.zip"):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def repack(change):
    """Alter b.zip, and give it checksums that match."""
    held = members()
    manifest = json.loads(held.pop(MANIFEST))
    change(manifest, held)
    manifest["checksums"] = {name: hashlib.sha256(data).hexdigest() for name, data in held.items()}
    with zipfile.ZipFile("b.zip", "w") as archive:
        for name, data in {MANIFEST: json.dumps(manifest), **held}.items():
            archive.writestr(name, data)


def test_a_backup_is_private_and_replaces_only_a_backup(old):
    write(Path("b.zip"), "").chmod(0o644)
    for _ in range(2):
        spamnb("backup", "b.zip")
    assert Path("b.zip").stat().st_mode & 0o777 == 0o600 and len(list(Path().glob("b.zip*"))) == 1
    assert "is not a backup" in spamnb("backup", old / MODEL, code=1).err and sizes(old / MODEL) == (60, 60)
    assert "name a file" in spamnb("backup", "-", code=2).err


@pytest.mark.parametrize("command", ["backup", "restore"])
@pytest.mark.parametrize("url", ["redis://:hunter2@127.0.0.1/0", "redis:/:hunter2@127.0.0.1", ":hunter2@127.0.0.1/0"])
def test_a_url_is_not_a_file_name(old, tmp_path, command, url):
    before, done = set(tmp_path.rglob("*")), spamnb(command, url, code=2)
    assert "URL" in done.err and "hunter2" not in done.err and set(tmp_path.rglob("*")) == before


def test_a_file_name_may_hold_a_time(old):
    spamnb("backup", "backup-2025-01-31T10:00.zip")


def test_a_damaged_or_missing_model_leaves_the_last_backup(old):
    spamnb("backup", "b.zip")
    before, data = members(), bytearray((old / MODEL).read_bytes())
    data[len(data) // 3] ^= 1
    write(old / MODEL, data)
    assert "is damaged" in spamnb("backup", "b.zip", code=1).err
    (old / MODEL).unlink()
    assert "nothing to back up" in spamnb("backup", "b.zip", code=1).err and members() == before


def test_no_secret_is_saved_and_restore_names_each(old, move):
    write(old / "token", "hunter2")
    write(
        old / SETTINGS,
        f"""# My old password is hunter2.
        allow = ["example.org"]  # hunter2
        [imap]
        user = "ada@example.org"
        Password-Command = "echo hunter2"
        [imap.work]
        token_command = "printf hunter2"
        [imap.club]
        keyring = true
        [serve]
        token_file = "{old}/token"
        token = "hunter2"
        """,
    )
    new = move()
    assert not any(b"hunter2" in data for data in members().values())
    out = spamnb("restore", "b.zip").out
    for named in ("'password_command' under [imap],", "'token_command' under [imap.work]", "'token_file'", "keyring"):
        assert named in out
    assert tomllib.loads((new / SETTINGS).read_text()) == {
        "allow": ["example.org"],
        "imap": {"default": {"user": "ada@example.org"}, "work": {}, "club": {"keyring": True}},
        "serve": {"token_file": f"{new}/token"},
    }


@pytest.mark.parametrize("url", ["redis:/:hunter2@127.0.0.1", "redis://:hun/ter2@127.0.0.1", "redis:/x?password=ter2"])
def test_a_mistyped_url_is_refused_without_its_password(old, url):
    write(old / SETTINGS, f'[maildir.home]\nmodel = "{url}"\n')
    assert "ter2" not in spamnb("backup", "b.zip", code=1).err and not Path("b.zip").exists()


@pytest.mark.parametrize("named_by", ["settings", "flag"])
def test_a_layer_finds_its_base_in_the_new_home(old, move, named_by):
    base = (old / MODEL).rename(old / "base.joblib")
    if named_by == "settings":
        write(old / SETTINGS, f'base = "{base}"\n')
    spamnb("learn", "--ham", PHISH, *(["--base", base] if named_by == "flag" else []))
    before, new = scores(SAMPLE / "spam"), move()
    spamnb("restore", "b.zip")
    assert scores(SAMPLE / "spam") == before
    assert f'state\tbase\t"{new}/base.joblib"' in spamnb("export").out


def test_a_shared_base_is_never_rolled_back(old, move, tmp_path):
    base = (old / MODEL).rename(tmp_path / "shared.joblib")
    spamnb("learn", "--ham", PHISH, "--base", base)
    move()
    spamnb("learn", "--ham", "--model", base, stdin=mail("Lunch?"))
    assert "left as it is" in spamnb("restore", "b.zip", "--replace").err
    assert sizes(base) == (61, 60) and records("info")[0]["base"]["ham"] == 61


def test_another_settings_file_and_another_model(old, move, tmp_path, monkeypatch):
    shutil.copy(old / MODEL, write(old / SETTINGS, "").with_name("work.joblib"))
    write(old / SETTINGS, f'[imap.work]\nmodel = "work.joblib"\n[imap.same]\nmodel = "{old / MODEL}"\n')
    spamnb("learn", "--ham", PHISH)
    new = move()
    monkeypatch.setenv("SPAMNB_CONFIG", str(tmp_path / "etc/spamnb.toml"))
    assert "both go to" in spamnb("restore", "b.zip", "--model", "etc/work.joblib", code=1).err
    spamnb("restore", "b.zip", "--model", "var/m.joblib")
    assert (records("info")[0]["ham"], sizes("var/m.joblib"), sizes("etc/work.joblib")) == (61, (61, 60), (60, 60))
    assert tomllib.loads(Path("etc/spamnb.toml").read_text())["imap"]["same"]["model"] == f"{tmp_path}/var/m.joblib"
    assert not list(new.iterdir())


def test_a_model_that_a_flag_named_becomes_the_default(old, move, tmp_path):
    new = move("--model", (old / MODEL).rename(tmp_path / "m.joblib"))
    spamnb("restore", "b.zip")
    assert sizes(new / MODEL) == (60, 60)


def test_existing_training_and_settings_are_never_lost(old, move):
    write(old / SETTINGS, 'allow = ["example.org"]\n')
    new, own = move(), '# Mine\nmodel = "~/mine.joblib"\n'
    write(new / SETTINGS, own)
    spamnb("learn", "--ham", *HAM[:2])
    assert "--replace" in spamnb("restore", "b.zip", code=1).err and sizes(new / "mine.joblib") == (2, 0)
    for _ in range(2):
        assert "config.toml.restored" in spamnb("restore", "b.zip", "--replace").err
    assert (sizes(new / "mine.joblib"), sizes(new / "mine.joblib.bak")) == ((60, 60), (2, 0))
    assert [path.read_text() for path in sorted(new.rglob("config.toml*"))] == [own, 'allow = ["example.org"]\n']


def teach_site():
    for user in USERS:
        spamnb("learn", "--spam", "--user", user, stdin=campaign(user))


def site_as_it_is():
    probe = campaign("di@example.org")
    return (
        spamnb("reports").out,
        [round(score, 9) for user in USERS for score in scores("--user", user, stdin=probe)],
        records("classify", stdin=probe)[0]["verdict"],
    )


def test_a_site_keeps_its_users_and_reports(old, move):
    (old / "users").mkdir()
    write(old / SETTINGS, f'[serve]\nuser_models = "{old}/users"\nsite_reports = 3\n')
    teach_site()
    before, new = site_as_it_is(), move()
    spamnb("restore", "b.zip")
    assert site_as_it_is() == before and before[2] == "spam"
    spamnb("forget", "--user", USERS[0])
    spamnb("restore", "b.zip", "--replace")
    assert site_as_it_is() == before and (new / f"{MODEL}.reports.bak.sqlite").exists()


@pytest.mark.parametrize("named_by", ["flag", "server"])
@pytest.mark.parametrize("restored_to", ["users", "other"])
def test_user_models_that_the_settings_do_not_name(old, move, named_by, restored_to):
    (old / "users").mkdir()
    spamnb("learn", "--spam", "--user", USERS[0], "--user-models", old / "users", PHISH)
    if named_by == "server":
        in_use.note_user_models(open_store(old / MODEL), old / "users")
    new = move(*(["--user-models", old / "users"] if named_by == "flag" else []))
    spamnb("restore", "b.zip", *(["--user-models", new / "other"] if restored_to == "other" else []))
    assert sizes(new / restored_to / f"{USERS[0]}.joblib") == (0, 1)


def test_user_models_are_never_left_out_in_silence(old, server):
    url = server.url.replace("//", "//:hunter2@")
    spamnb("learn", "--spam", "--user", USERS[0], "--user-models", url, PHISH)
    in_use.note_user_models(open_store(old / MODEL), url)
    assert not any(b"hunter2" in path.read_bytes() for path in old.rglob("*.json"))
    assert "1 model, 1 user model" in spamnb("backup", "b.zip", "--user-models", url).out
    assert "--user-models" in spamnb("backup", "b.zip", code=1).err
    assert "--user-models" in spamnb("backup", "other.zip", code=1).err
    (old / "users").mkdir()
    write(old / SETTINGS, f'[serve]\nuser_models = "{old}/users"\n')
    assert server.url.partition("?")[0] in spamnb("backup", "other.zip").err


@pytest.mark.parametrize("into", ["Redis", "files"])
def test_a_site_in_redis(old, move, server, monkeypatch, into):
    url, export = server.url.replace("//", "//:hunter2@"), spamnb("export").stdout
    write(old / SETTINGS, f'model = "{url}"\n[serve]\nuser_models = "{url}"\nsite_reports = 3\n')
    spamnb("import", stdin=export)
    teach_site()
    before, new = site_as_it_is(), move()
    assert not any(b"hunter2" in data for data in members().values())
    server.client.flushall()
    if into == "Redis":
        assert "--trust-paths" in spamnb("restore", "b.zip", code=1).err
        assert "password" in spamnb("restore", "b.zip", "--trust-paths", code=1).err
        monkeypatch.setenv("SPAMNB_REDIS_PASSWORD", "hunter2")
        assert "The Redis password in 'model'" in spamnb("restore", "b.zip", "--trust-paths").out
        assert "5 of its 5 parts were in place" in spamnb("restore", "b.zip").out
    else:
        write(new / SETTINGS, '[serve]\nuser_models = "users"\nsite_reports = 3\n')
        spamnb("restore", "b.zip")
        assert not server.client.keys()
    assert site_as_it_is() == before and before[2] == "spam"


def flip(place):
    data = bytearray(Path("b.zip").read_bytes())
    data[place] ^= 1
    write(Path("b.zip"), data)


def with_file(suffix, data):
    def change(manifest, held):
        manifest["models"][0]["suffixes"].append(suffix)
        held[f"models/0/model.joblib{suffix}"] = data

    repack(change)


def newer_database():
    with closing(sqlite3.connect("newer.sqlite")) as database:
        database.execute("PRAGMA user_version = 99")
    return Path("newer.sqlite").read_bytes()


def with_model(**fields):
    repack(lambda manifest, _: manifest["models"][0].update(fields))


def with_member(name, data):
    repack(lambda _, held: held.update({name: data}))


UNFIT = {
    "empty": (lambda: write(Path("b.zip"), ""), "is not from 'spamnb backup'"),
    "foreign": (lambda: shutil.make_archive("b", "zip", SAMPLE), "is not from 'spamnb backup'"),
    "cut short": (lambda: write(Path("b.zip"), Path("b.zip").read_bytes()[:-100]), "damaged or cut short"),
    "altered manifest": (lambda: flip(100), "damaged"),
    "altered model": (lambda: flip(5_000), "damaged"),
    "newer": (lambda: repack(lambda manifest, _: manifest.update(version=2)), "upgrade spamnb"),
    "newer state": (lambda: with_file(".imap-a.sqlite", newer_database()), "upgrade spamnb"),
    "newer history": (lambda: with_file(".history.sqlite", newer_database()), "upgrade spamnb"),
    "no database": (lambda: with_file(".imap-a.sqlite", b"x" * 200), "damaged"),
    "no model": (lambda: with_member("models/0/model.joblib", b"x"), "cannot be used"),
    "no settings": (lambda: with_member("settings.toml", b"["), "cannot be used"),
    "a path for a suffix": (lambda: with_file(".imap-a/../../x.sqlite", b""), "not valid"),
    "a path for a user": (lambda: with_model(roles=["user:../../x"]), "not valid"),
    "its own base": (lambda: with_model(base=0), "not valid"),
    "a place outside": (lambda: with_model(roles=[], location=f"{Path.cwd()}/x"), "--trust-paths"),
    "settings that lead outside": (lambda: with_member("settings.toml", b'model = "~/../x"'), "--trust-paths"),
}


@pytest.mark.parametrize("kind", UNFIT)
def test_an_unfit_file_is_refused_before_anything_changes(old, move, tmp_path, kind):
    write(old / SETTINGS, "")
    move()
    spoil, said = UNFIT[kind]
    spoil()
    before = set(tmp_path.rglob("*"))
    assert said in spamnb("restore", "b.zip", "--replace", code=1).err
    assert set(tmp_path.rglob("*")) == before


def test_stray_members_and_commands_are_not_restored(old, move, tmp_path):
    write(old / SETTINGS, "")
    new = move()
    with_member("settings.toml", b'[imap]\npassword_command = "true"')
    with_member(f"{tmp_path}/stray", b"")
    spamnb("restore", "b.zip")
    assert not list(tmp_path.rglob("stray")) and "command" not in (new / SETTINGS).read_text()
