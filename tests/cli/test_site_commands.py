"""--user and --forwarded, and the GTUBE test string."""

import base64

import pytest
from site_mail import GTUBE_RAW, campaign, forwarded
from support import BIN, HAM, SPAM, mail, records, run, scores, sizes, spamnb, write

from spamnb import Classifier

ADA = "ada@example.org"


@pytest.fixture
def site(model, tmp_path):
    (tmp_path / "users").mkdir()
    write(tmp_path / ".config/spamnb/config.toml", f'[serve]\nuser_models = "{tmp_path}/users"\n')


def test_the_commands_work_on_one_user_s_model(site, model):
    raw, before = campaign(ADA), model.read_bytes()
    unlearned = scores(stdin=raw)
    assert "has no model of their own" in spamnb("classify", "--user", ADA, stdin=raw).err
    assert f"users/{ADA}.joblib" in spamnb("learn", "--spam", "--user", "Ada+x@Example.org", stdin=raw).out
    for command in ("classify", "explain"):
        assert records(command, "--user", ADA, stdin=campaign(ADA))[0]["verdict"] == "spam"
    (info,) = records("info", "--user", ADA)
    assert (info["ham"], info["spam"], info["base"]["spam"]) == (0, 1, 60)
    assert scores("--user", "bo@example.org", stdin=raw) == unlearned
    spamnb("unlearn", "--user", ADA, stdin=raw)
    assert records("info", "--user", ADA)[0]["spam"] == 0 and model.read_bytes() == before


@pytest.mark.parametrize("name", ["", "../x", "a b", "+x"])
def test_a_wrong_name_never_teaches_the_site(site, model, name):
    assert "is not a user's name" in spamnb("learn", "--spam", "--user", name, stdin=campaign(ADA), code=2).err
    assert sizes(model) == (60, 60)


def test_a_user_needs_a_place_for_users(model):
    assert "--user-models" in spamnb("learn", "--spam", "--user", ADA, stdin=campaign(ADA), code=2).err
    assert sizes(model) == (60, 60)


def test_forwarded_learns_the_attached_messages_and_not_the_report(tmp_path):
    first, second, third = (path.read_bytes() for path in SPAM[:3])
    colleagues = forwarded("bo@example.org", second).replace(b"report", b"inner")
    as_file = 'Content-Type: application/octet-stream; name="Spam.EML"\nContent-Transfer-Encoding: base64'
    write(tmp_path / "reports/1.eml", forwarded(ADA, first, colleagues).replace(b"\n", b"\r\n"))
    write(tmp_path / "reports/2.eml", forwarded(ADA, base64.encodebytes(third), part=as_file))
    assert spamnb("learn", "--spam", "--forwarded", "reports", "--model", "a").err == ""
    spamnb("learn", "--spam", *SPAM[:3], "--model", "b")
    assert spamnb("export", "--model", "a").out == spamnb("export", "--model", "b").out
    spamnb("unlearn", "--forwarded", "reports", "--model", "a")
    assert sizes("a") == (0, 0)


def test_a_report_with_nothing_attached_is_refused(model):
    done = spamnb("learn", "--spam", "--forwarded", stdin=forwarded(ADA), code=65)
    assert "no message is attached" in done.err and "Forward as attachment" in done.err and sizes(model) == (60, 60)


def test_reports_without_the_flag_get_a_warning(model):
    inline = mail("Is this spam?\n\n> Dear winner", subject="WG: You have won")
    for label, raw in [("--spam", forwarded(ADA, campaign(ADA))), ("--spam", inline)]:
        assert "--forwarded" in spamnb("learn", label, stdin=raw).err
    assert spamnb("learn", "--ham", stdin=inline).err == spamnb("learn", "--ham", *HAM).err == ""


def test_gtube_is_spam_on_every_path_and_teaches_nothing_by_itself(model, tmp_path):
    write(tmp_path / ".config/spamnb/config.toml", 'allow = ["sender.example"]\n')
    assert b"X-Spamnb: spam; " in spamnb("filter", stdin=GTUBE_RAW).stdout
    assert Classifier.load(model).classify(GTUBE_RAW).label == "spam"
    run(BIN / "spamnb-bogofilter", "-u", stdin=GTUBE_RAW, code=0)
    assert sizes(model) == (60, 60)
    spamnb("learn", "--ham", HAM[0], "--model", "thin")
    assert records("classify", "--model", "thin", stdin=GTUBE_RAW)[0]["verdict"] == "spam"
    spamnb("learn", "--ham", stdin=GTUBE_RAW)
    assert "The model alone would judge it spam, since it holds the GTUBE" in spamnb("explain", stdin=GTUBE_RAW).out
