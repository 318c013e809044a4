import csv
import io
import os
import pty
import shutil
import subprocess
import sys
from contextlib import suppress

import pytest
from support import HAM, PHISH, SAMPLE, SPAM, SPAMNB, mail, records, run, scores, sizes, spamnb, write

from spamnb import __version__


def test_the_main_job_as_typed():
    assert "60 ham and 60 spam" in spamnb("train", "ham/", "spam/", cwd=SAMPLE).out
    assert spamnb("classify", "mail.txt", cwd=SAMPLE).out.split()[::2] == ["spam", "mail.txt"]
    assert spamnb("classify", stdin=PHISH).out.startswith("spam ")
    assert spamnb("filter", stdin=PHISH).out.startswith("X-Spamnb: spam; probability=")
    assert "on 24 of 120 messages" in spamnb("eval", "--split", "0.2").out


def test_version_and_completion():
    assert run(sys.executable, "-m", "spamnb", "--version").out == f"spamnb {__version__}\n"
    asked = {"_SPAMNB_COMPLETE": "bash_complete", "COMP_WORDS": "spamnb filter --on", "COMP_CWORD": "2"}
    assert spamnb(env=os.environ | asked).out == "plain,--on-error\n"


def test_help_does_not_load_numpy():
    assert "numpy" not in run(sys.executable, "-X", "importtime", "-m", "spamnb", "--help").err


def test_json_is_in_input_order_and_an_unreadable_file_stops_nothing(model):
    done = spamnb("classify", SPAM[0], "missing", HAM[0], "--format", "csv", code=1)
    assert "missing: No such file" in done.err
    rows = list(csv.DictReader(io.StringIO(done.out)))
    assert [(row["source"], row["verdict"]) for row in rows] == [(str(SPAM[0]), "spam"), (str(HAM[0]), "ham")]
    spam, ham = records("classify", SPAM[0], HAM[0])
    assert list(spam) == ["source", "verdict", "probability", "log_odds"]
    assert spam["log_odds"] == float(rows[0]["log_odds"]) > 0 > ham["log_odds"]


@pytest.mark.parametrize(
    ("words", "code"),
    [
        ([PHISH], 0),
        ([HAM[0]], 1),
        ([PHISH, "--spam-cutoff", "1"], 2),
        (["missing"], 3),
        ([PHISH, "--model", "missing"], 3),
        (["--no-such-flag"], 3),
        ([PHISH, "--spam-cutoff", "nan"], 3),
        ([PHISH, "--ham-cutoff", "0.9", "--spam-cutoff", "0.5"], 3),
    ],
)
def test_exit_codes(model, words, code):
    assert spamnb("classify", *words, "--exit-code", code=None).returncode == code


@pytest.mark.parametrize(
    ("ham", "spam", "message", "reason"),
    [
        (HAM, [], HAM[0], "no spam has been learned"),
        (HAM[:3], SPAM[:3], SPAM[0], "only 3 ham and 3 spam"),
        (HAM, SPAM, b"zzqx, qqzzv!", "nothing in the message is known"),
        (HAM, SPAM, b"", "nothing in the message is known"),
    ],
)
def test_unsure_says_why(ham, spam, message, reason):
    spamnb("train", *(f"--ham={path}" for path in ham), *(f"--spam={path}" for path in spam))
    (record,) = records("classify", stdin=message)
    assert record["verdict"] == "unsure"
    assert reason in record["reason"]


@pytest.mark.parametrize("algorithm", ["weighted", "multinomial", "bernoulli"])
def test_contributions_add_up_to_the_score(algorithm):
    spamnb("train", SAMPLE, "--algorithm", algorithm)
    (explained,) = records("explain", PHISH, "--top", "3")
    contributions = [piece["contribution"] for piece in explained["evidence"]]
    assert [value > 0 for value in contributions] == [True] * 3 + [False] * 3
    assert explained["baseline"] + explained["rest"] + sum(contributions) == pytest.approx(scores(PHISH)[0])
    assert explained["evidence"][0]["feature"] in spamnb("explain", stdin=PHISH).out


def test_train_reports_swaps_repeats_and_both_labels(tmp_path):
    shutil.copytree(SAMPLE / "ham", "inbox")
    shutil.copytree(SAMPLE / "spam", "junk")
    assert "swapped" in spamnb("train", "junk", "inbox").err
    shutil.copy(HAM[0], "inbox/again")
    shutil.copy(HAM[1], "junk/misfiled")
    done = spamnb("train", "inbox", "junk", "--model", "m")
    assert "swapped" not in done.err
    assert "1 duplicate" in done.out
    assert "both labels" in done.err and "junk/misfiled" in done.err
    assert sizes("m") == (60, 60)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["missing", SAMPLE / "spam"], "missing does not exist"),
        ([SAMPLE / "ham"], "no message could be read"),
        ([SAMPLE / "ham", SAMPLE / "ham"], "both ham and spam"),
        ([SAMPLE, "--alpha", "0"], "--alpha"),
        ([SAMPLE, "--stop-words", "missing"], "missing: No such file"),
        ([SAMPLE, "--model", "."], "is a folder"),
    ],
)
def test_a_failed_train_leaves_the_model(model, words, cause):
    before = model.read_bytes()
    done = spamnb("train", *words, code=None)
    assert done.returncode and cause in done.err
    assert model.read_bytes() == before


def test_stop_words_and_feature_limits(tmp_path):
    def evidence(*options):
        spamnb("train", SAMPLE, "--features", "words", *options)
        return {piece["feature"] for piece in records("explain", PHISH, "--top", "999")[0]["evidence"]}

    everything = evidence()
    assert {"word: your", "word: parcel"} <= everything
    assert {"word: your", "word: parcel"} - evidence("--stop-words", "english") == {"word: your"}
    assert everything - evidence("--stop-words", write(tmp_path / "stop", "\ufeffParcel\r\n")) == {"word: parcel"}
    assert 0 < len(evidence("--max-features", "5")) <= 5


def test_flags_beat_the_environment_which_beats_the_settings_file(sample_model, tmp_path, monkeypatch):
    settings = write(tmp_path / "settings.toml", f'model = "{sample_model}"\nspam_cutoff = 1\n')
    monkeypatch.setenv("SPAMNB_CONFIG", str(settings))
    assert records("classify", PHISH)[0]["verdict"] == "unsure"
    monkeypatch.setenv("SPAMNB_SPAM_CUTOFF", "0.9")
    assert records("classify", PHISH)[0]["verdict"] == "spam"
    assert records("classify", PHISH, "--spam-cutoff", "1")[0]["verdict"] == "unsure"
    monkeypatch.setenv("SPAMNB_MODEL", "missing")
    assert "no model at missing" in spamnb("classify", PHISH, code=1).err
    settings.write_text("spam_cutof = 0.9")
    assert "unknown key 'spam_cutof'" in spamnb("classify", PHISH, code=1).err


def test_text_from_mail_stays_text(model, tmp_path):
    hostile = mail("<b\x1b[2J>x", "\x1b]0;x\x07", "text/html", "X-Mailer: \x1b[31m\u202e\n")
    write(tmp_path / "=1+1\x1b[31m\n.eml", hostile)
    spamnb("learn", "--spam", stdin=hostile)
    name = "=1+1\x1b[31m\n.eml"
    for words in (["classify", name], ["explain", name, "--top=99"], ["info"], ["export"], ["classify", name + "x"]):
        done = spamnb(*words, code=None)
        assert not set(done.out + done.err) & set("\x1b\x07\u202e")
    assert spamnb("classify", name, "--format", "csv").out.splitlines()[1].startswith("'=1+1")


def test_progress_is_shown_on_a_terminal_only(model, tmp_path):
    table = write(tmp_path / "big.csv", "".join(f"ham,message number {n}\n" for n in range(150_000)))
    assert spamnb("classify", table).err == f"spamnb: {table}: it has no header; the text is column 2\n"
    screen, terminal = pty.openpty()
    with subprocess.Popen([SPAMNB, "classify", table], stdout=subprocess.DEVNULL, stderr=terminal):
        os.close(terminal)
        shown = b""
        with suppress(OSError):
            while chunk := os.read(screen, 4_096):
                shown += chunk
    os.close(screen)
    assert b"Classifying: " in shown


def test_every_core_gives_the_results_of_one(tmp_path):
    rows = "".join(f"{'spam' if n % 3 else 'ham'},w{n % 997} w{n % 3}x{n % 89} w{n}\n" for n in range(30_000))
    table = write(tmp_path / "big.csv", rows)
    outputs = []
    for jobs in ("--jobs=1", "--jobs=2"):
        spamnb("train", table, jobs)
        commands = ["export"], ["classify", table, jobs, "--format=json"], ["eval", jobs, "--format=json"]
        outputs.append([spamnb(*command).out for command in commands])
    assert outputs[0] == outputs[1]


@pytest.mark.parametrize("algorithm", ["weighted", "multinomial", "bernoulli"])
def test_judging_one_message_loads_neither_scipy_nor_joblib(algorithm):
    spamnb("train", SAMPLE, "--algorithm", algorithm)
    imported = run(sys.executable, "-X", "importtime", "-m", "spamnb", "classify", PHISH).err
    assert "spamnb.engine.scorer" in imported and "scipy" not in imported and "joblib" not in imported


def test_the_classifier_shows_only_what_the_docs_offer(classifier):
    offered = (
        "classify classify_many edit explain false_positive_rate ham_cutoff learn load save spam_cutoff train unlearn"
    )
    assert [name for name in dir(classifier) if not name.startswith("_")] == offered.split()
