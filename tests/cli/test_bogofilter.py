"""spamnb-bogofilter, call for call beside the real one."""

import os
import re
import subprocess

import pytest
from support import BIN, HAM, PHISH, SAMPLE, SPAM, as_mbox, mail, program, run, sizes, unstamped, write

STAND_IN = BIN / "spamnb-bogofilter"


def shape(output):
    return re.sub(rb"\d[\d.]*(e-\d+)?", b"9", output)


class Pair:
    """Both filters, each with its own folder."""

    def __init__(self, folder):
        self.commands = [program("bogofilter"), STAND_IN]
        self.environments = [os.environ | {"BOGOFILTER_DIR": str(folder / name)} for name in ("real", "ours")]
        self.model = folder / "ours/spamnb.joblib"

    def run(self, *flags, stdin=b""):
        both = zip(self.commands, self.environments, strict=True)
        return [run(command, *flags, stdin=stdin, env=environment, code=None) for command, environment in both]

    def agree(self, *flags, stdin=b""):
        real, ours = self.run(*flags, stdin=stdin)
        assert (ours.returncode, shape(ours.stdout)) == (real.returncode, shape(real.stdout))
        return ours


def listing(paths):
    return "".join(f"{path}\n" for path in paths).encode()


@pytest.fixture
def pair(tmp_path):
    both = Pair(tmp_path)
    both.agree("-n", "-b", stdin=listing(HAM))
    both.agree("-s", "-B", SAMPLE / "spam")
    return both


def test_claws_mail(pair):
    for command, environment in zip(pair.commands, pair.environments, strict=True):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen([command, "-T", "-b"], env=environment, bufsize=0, **pipes) as process:
            for path, letter in ((SPAM[0], "S"), (HAM[0], "H")):
                process.stdin.write(listing([path]))
                assert re.fullmatch(rf"{re.escape(str(path))} {letter} [\d.e-]+\n", process.stdout.read(4_096).decode())
        assert process.returncode == 1
    pair.agree("-s", "-I", PHISH)
    pair.agree("-Sn", "-I", PHISH)
    pair.agree("-Sn", "-b", stdin=listing(SPAM[:2]))
    assert sizes(pair.model) == (63, 58)


def test_evolution(tmp_path, pair):
    assert [pair.agree("--unicode=yes", stdin=path).returncode for path in (SPAM[0], HAM[0])] == [0, 1]
    new = Pair(tmp_path / "new")
    (tmp_path / "new").mkdir()
    assert new.agree("--unicode=yes", stdin=PHISH).returncode == 3
    new.agree("--register-ham", "--unicode=yes", stdin=HAM[0])
    assert new.agree("--unicode=yes", stdin=b"Subject: zzqx\n\nqqzzv\n").returncode == 2
    new.agree("--register-spam", "--unicode=yes", stdin=PHISH)
    assert sizes(new.model) == (1, 1)


def test_kmail(pair):
    assert [(done.returncode, shape(done.stdout).split(b"\n")[0]) for done in pair.run("-V")] == [
        (0, b"bogofilter version 9")
    ] * 2
    for raw in (SPAM[0].read_bytes(), HAM[0].read_bytes(), HAM[0].read_bytes().replace(b"\n", b"\r\n")):
        stamped = pair.agree("-p", "-e", stdin=raw).stdout
        assert unstamped(stamped, b"X-Bogosity") == raw
    assert not re.search(rb"(?i)\bspam\b", re.search(rb"X-Bogosity.*", stamped)[0])


def test_sylpheed(pair):
    assert [pair.agree("-I", path).returncode for path in (SPAM[0], HAM[0])] == [0, 1]
    pair.agree("-N", "-s", "-I", PHISH)
    assert sizes(pair.model) == (60, 61)
    pair.agree("-n", "-S", "-I", PHISH)
    assert sizes(pair.model) == (61, 60)


def test_other_flags(pair, tmp_path):
    for flags in (
        ["-t"],
        ["-T"],
        ["-TT"],
        ["-v"],
        ["-e"],
        ["-C", "-l"],
        ["-o", "0.9,0.3", "-v"],
        ["-s", "-n"],
        ["-Ss"],
    ):
        pair.agree(*flags, stdin=HAM[0])
    for flags in ([], ["-t"], ["-T"], ["-TT"], ["-v"]):
        pair.agree(*flags, "-B", SPAM[0], HAM[0])
    box = as_mbox([SPAM[0].read_bytes(), HAM[0].read_bytes()])
    pair.agree("-M", "-T", stdin=box)
    assert re.sub(rb"X-Bogosity.*\n", b"", pair.agree("-M", "-p", stdin=box).stdout) == box
    pair.agree("-s", stdin=as_mbox([mail("one"), mail("two")]))
    assert sizes(pair.model) == (60, 62)


def test_a_persons_label_wins(model):
    run(STAND_IN, "-N", stdin=SPAM[0])
    run(STAND_IN, "-u", stdin=PHISH)
    assert sizes(model) == (60, 61)
    run(STAND_IN, "-n", stdin=PHISH)
    run(STAND_IN, "-u", "-o", "0", stdin=PHISH, code=1)
    assert sizes(model) == (61, 60)
    run(STAND_IN, "-N", stdin=PHISH)
    assert sizes(model) == (60, 60)


def test_failures_exit_3_and_lose_nothing(model, tmp_path):
    for flag in ("-R", "--robs=1", "-x"):
        assert flag.partition("=")[0] in run(STAND_IN, flag, code=3).err
    assert run(STAND_IN, "-T", "-b", stdin=b"missing\n", code=3).out == "missing U 0.5\n"
    write(model, "damaged")
    assert (
        run(STAND_IN, "-p", "-e", stdin=b"X-Bogosity: Ham\n" + PHISH.read_bytes(), code=3).stdout == PHISH.read_bytes()
    )


def test_the_engines_warnings_are_told(model, monkeypatch):
    monkeypatch.setenv("SPAMNB_FALSE_POSITIVE_RATE", "0.0001")
    done = run(STAND_IN, "-p", "-e", stdin=HAM[0])
    assert "cannot promise a false-positive rate" in done.err
    assert unstamped(done.stdout, b"X-Bogosity") == HAM[0].read_bytes()
