"""The delivery recipes of docs/guides/recipes.md, through the real programs."""

import os

import pytest
from support import BIN, HAM, PHISH, SPAMNB, absent, code_blocks, program, run, unstamped, write


def recipe(heading, home):
    blocks = code_blocks("docs/guides/recipes.md", heading)
    return [block.replace("/usr/local/bin", str(BIN)).replace("$HOME", str(home)) for block in blocks]


def procmail(home, raw):
    (rules,) = recipe("procmail", home)
    run(program("procmail"), "-m", f"HOME={home}", write(home / "rules", rules), stdin=raw)


def maildrop(home, raw):
    (rules,) = recipe("maildrop", home)
    write(home / "rules", f"HOME={home}\n{rules}").chmod(0o600)
    run(program("maildrop"), home / "rules", stdin=raw)


def sieve(home, raw):
    plugin, script = recipe("Dovecot sieve", home)
    (home / "bin").mkdir(exist_ok=True)
    if not (home / "bin/spamnb").exists():
        (home / "bin/spamnb").symlink_to(SPAMNB)
    settings = write(home / "dovecot.conf", plugin.replace("/etc/dovecot/sieve-bin", f"{home}/bin"))
    command = [program("sieve-test"), "-c", settings, "-e", "-l", f"maildir:{home}/Maildir"]
    command += [write(home / "rules.sieve", script), write(home / "message", raw)]
    run(*command, env=os.environ | {"HOME": str(home)}, cwd=home, **unprivileged(home))


def unprivileged(home):
    """Dovecot will not touch mail as root, so root hands the home folder to nobody."""
    if os.geteuid():
        return {}
    nobody = {"user": 65534, "group": 65534, "extra_groups": []}
    if run("sh", "-c", '"$0" --version', SPAMNB, code=None, cwd="/", **nobody).returncode:
        absent("a Python and an install of spamnb that users other than root can run")
    for path in (home, *home.rglob("*")):
        os.lchown(path, 65534, 65534)
    return nobody


@pytest.mark.parametrize("deliver", [procmail, maildrop, sieve])
@pytest.mark.parametrize("has_model", [True, False])
def test_delivery(public_folder, sample_model, deliver, has_model):
    home = public_folder
    for folder in ("Maildir", "Maildir/.Junk"):
        for part in ("cur", "new", "tmp"):
            (home / folder / part).mkdir(parents=True)
    if has_model:
        write(home / ".local/share/spamnb/model.joblib", sample_model.read_bytes())
    ham, spam = HAM[0].read_bytes(), PHISH.read_bytes()
    deliver(home, b"X-Spamnb: spam; forged\n" + ham)
    deliver(home, spam)

    def held(folder):
        paths = [*(home / folder).glob("new/*"), *(home / folder).glob("cur/*")]
        return sorted(unstamped(path.read_bytes()).rstrip() for path in paths)

    inbox, junk = ([ham.rstrip()], [spam.rstrip()]) if has_model else (sorted([ham.rstrip(), spam.rstrip()]), [])
    assert (held("Maildir"), held("Maildir/.Junk")) == (inbox, junk)
