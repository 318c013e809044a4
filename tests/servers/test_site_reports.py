"""--site-reports, `spamnb reports` and `spamnb forget`, on files and on Redis."""

from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import pytest
import redis_server
from daemon import HAM_RAW, LOOPBACK
from site_mail import campaign, forwarded
from support import SAMPLE, records, sizes, spamnb, write

ADA, BO, CY, DI = (f"{name}@example.org" for name in ("ada", "bo", "cy", "di"))


@pytest.fixture(params=["files", "redis"])
def place(request, model, tmp_path, monkeypatch):
    """Sets up the site's model, and gives a Redis client if it is there."""
    settings = tmp_path / ".config/spamnb/config.toml"
    table = '[serve]\nallow_tell = true\nsite_reports = 3\nhistory = true\nworkers = 2\nuser_models = "{}"\n'
    if request.param == "files":
        (tmp_path / "users").mkdir()
        write(settings, table.format(tmp_path / "users"))
        yield None
        return
    with redis_server.running(*redis_server.DURABLE) as server:
        spamnb("import", "-", "--model", server.url, stdin=spamnb("export").stdout)
        monkeypatch.setenv("SPAMNB_MODEL", server.url)
        write(settings, table.format(server.url))
        yield server.client


@pytest.fixture
def daemon(place, serve):
    return serve("--http", LOOPBACK)


def teach(daemon, user, raw, label="spam"):
    assert daemon.http(f"/learn?label={label}&user={user}", raw)[1]["changed"]


def verdict(daemon, user=DI):
    return daemon.http(f"/classify?user={user}", campaign(user))[1]["verdict"]


def test_too_few_users_change_nobody_else_s_verdicts(daemon):
    before = spamnb("export").out
    for name in (ADA, "Ada@Example.org", "ada%2Bx@example.org", "ada%2By@example.org.", BO, BO):
        teach(daemon, name, campaign(name))
    teach(daemon, CY, campaign(CY, "tolls"))
    assert spamnb("export").out == before and verdict(daemon) != "spam" and verdict(daemon, ADA) == "spam"


def test_reports_that_arrive_at_once_make_one_lesson_which_can_be_undone(daemon):
    before, users = spamnb("export").out, [f"user{number}@example.org" for number in range(8)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda user: teach(daemon, user, campaign(user)), users))
    (lesson,) = records("reports")
    assert (lesson["users"], lesson["subject"]) == (users, "About the payroll")
    assert {verdict(daemon) for _ in range(6)} == {"spam"} and lesson["id"] in spamnb("reports").out
    assert spamnb("export").out == before
    spamnb("train", SAMPLE / "ham", SAMPLE / "spam")
    for command in (["classify"], ["explain"], ["classify", "--user", DI]):
        assert "several users have reported" in spamnb(*command, stdin=campaign(DI)).out

    spamnb("reports", "--undo", lesson["id"])
    for user in (ADA, BO, CY):
        teach(daemon, user, campaign(user))
    assert verdict(daemon) != "spam" and [one["undone"] for one in records("reports")] == [True]
    assert "no site rule with the ID" in spamnb("reports", "--undo", "nothing", code=1).err


def test_a_report_that_is_taken_back_does_not_count(daemon):
    copies = {user: campaign(user) for user in (ADA, BO, CY)}
    for user, raw in copies.items():
        teach(daemon, user, raw)
    assert verdict(daemon, "em") == "spam"
    teach(daemon, CY, copies[CY], "ham")
    assert records("reports") == [] and verdict(daemon, "em") != "spam"
    spamnb("learn", "--spam", "--forwarded", "--user", DI, stdin=forwarded(DI, campaign(DI)))
    assert records("reports")[0]["users"] == [ADA, BO, DI]
    assert (verdict(daemon, "em"), verdict(daemon, CY)) == ("spam", "ham")


def test_as_many_rescues_as_reports_suspend_a_lesson(daemon):
    for user in (ADA, BO, CY):
        teach(daemon, user, campaign(user))
    for user in ("em", "flo", "gus"):
        assert verdict(daemon) == "spam"
        teach(daemon, user, campaign(user), "ham")
    assert verdict(daemon) != "spam" and "rescued by 3 users" in spamnb("reports").out


@pytest.mark.parametrize("changing", ["", "sender", "link", "sender link"])
def test_a_cloned_phish_is_caught_and_the_genuine_mail_is_not(daemon, changing):
    genuine = campaign("all").replace(b"\n\nHello", b"\n\nhttps://payroll-desk.example/help\nHello")

    def clone(user):
        sender, link = (f"{user}-{part}" if part in changing else "evil" for part in ("sender", "link"))
        raw = genuine.replace(b"@payroll-desk", f"@{sender}".encode()).replace(b"all", user.encode())
        return raw.replace(b"payroll-desk.example/open", f"{link}.example/open".encode())

    def judged(raw):
        return daemon.http(f"/classify?user={DI}", raw)[1]

    before = judged(genuine)
    assert judged(clone("di"))["verdict"] != "spam"
    for user in ("ada", "bo", "cy"):
        teach(daemon, user, clone(user))
    assert judged(clone("di"))["verdict"] == "spam" and judged(genuine) == before
    # Nor can one more user widen the lesson.
    teach(daemon, "em", genuine)
    assert judged(genuine) == before


FOOTER = (
    "--\nYou received this message because you are subscribed to the Allotment Society group.\n"
    "To unsubscribe from this group and stop receiving emails from it, send an email to leave@groups.example.\n"
    "To view this discussion, visit "
    "https://groups.example/allotments and sign in with the address that you subscribed with.\n"
)


def test_mail_that_only_shares_words_with_a_reported_spam_is_left_alone(daemon):
    def written(sender, subject, text):
        return (
            f"From: {sender}\nTo: list@example.org\nMessage-ID: <{uuid4()}@a>\nSubject: {subject}\n\n{text}\n".encode()
        )

    def spam(user):
        post = written("zz@free.example", "Offer", f"Cheap loans today, message me on 555 0100.\n{FOOTER}")
        return [campaign(user), post, written(f"{uuid4().hex}@free.example", "Quick question", "Are you available?")]

    quoted = campaign(DI).partition(b"\n\n")[2].decode()
    wanted = [
        written("joe@example.org", "Re: About the payroll", f"Do not open this.\n{quoted}"),
        written("joe@payroll-desk.example", "Fwd: About the payroll", f"Is this real?\n{quoted}"),
        written("kim@free.example", "Gate", f"The gate code is now 4471.\n{FOOTER}"),
        written("mum@free.example", "Quick question", "Are you available?"),
    ]
    before = [daemon.http(f"/classify?user={DI}", raw) for raw in wanted]
    for user in (ADA, BO, CY):
        for raw in spam(user):
            teach(daemon, user, raw)
    assert [daemon.http(f"/classify?user={DI}", raw) for raw in wanted] == before
    assert [daemon.http(f"/classify?user={DI}", raw)[1]["verdict"] for raw in spam(DI)[:2]] == ["spam"] * 2


@pytest.mark.parametrize("header", ["List-Id: <garden.groups.example>", "List-Post: <mailto:g@a.example>", "X-Form: 1"])
def test_a_long_footer_does_not_make_a_sender_s_other_mail_copies(daemon, header):
    def post(text):
        head = f"From: garden@groups.example\n{header}\nMessage-ID: <{uuid4()}@a>\nSubject: hi"
        return f"{head}\n\n{text}\n{FOOTER}{' '.join(f'rule{number}' for number in range(40))}\n".encode()

    def is_copy(text):
        return "reported" in daemon.http(f"/classify?user={DI}", post(text))[1].get("reason", "")

    for user, other in ((ADA, "Buy gold coins now"), (BO, "Loan offer for you"), (CY, "Meet singles tonight")):
        teach(daemon, user, post("Cheap watches, write me today"))
        if header.startswith("List-"):
            teach(daemon, user, post(other))
    assert not is_copy("Hi, I am new here") and not is_copy("The meeting is moved to Tuesday.")
    if header.startswith("List-"):
        assert not is_copy("Thanks, write me today")
    assert is_copy("Cheap watches, write me today")


def test_forgetting_a_user_leaves_nothing_of_theirs(daemon, place, tmp_path, model):
    gone = "zebedee@example.org"
    for user in (gone, BO, CY):
        teach(daemon, user, campaign(user))
    teach(daemon, gone, campaign(gone, "tolls"))
    teach(daemon, gone, HAM_RAW)
    assert [(one["user"], one["spam"]) for one in records("users")] == [(BO, 1), (CY, 1), (gone, 3)]
    assert daemon.http(f"/classify?user={gone}", HAM_RAW)[1]["verdict"] == "spam"

    done = spamnb("forget", "--user", "Zebedee+x@example.org")
    assert "1 model, 3 spam reports and 4 rows" in done.out and "This ended 1 site rule" in done.out
    assert [one["user"] for one in records("users")] == [BO, CY] and records("reports") == []
    assert verdict(daemon) != "spam"
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert not [path for path in files if "zebedee" in path.name or b"zebedee" in path.read_bytes()]
    assert not (place and place.keys("*zebedee*"))
    assert "nothing is stored" in spamnb("forget", "--user", gone, code=1).err
    assert daemon.http(f"/classify?user={gone}", HAM_RAW)[1]["verdict"] == "ham"


def test_forgetting_a_user_cleans_what_a_restore_set_aside(daemon, place, tmp_path, model):
    gone = "zebedee@example.org"
    teach(daemon, BO, campaign(BO))
    spamnb("backup", "b.zip")
    for user in (CY, gone, gone):
        teach(daemon, user, campaign(user))
        spamnb("restore", "b.zip", "--replace")
    kept = sorted(tmp_path.rglob("*.history.sqlite.bak*"))
    write(kept[0], b"damaged")

    done = spamnb("forget", "--user", gone)
    assert f"{kept[0]}" in done.err and "site rule" not in done.out and len(kept) == 3
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and b"zebedee" in path.read_bytes()]
    assert not (place and any(b"zebedee" in b"".join(place.hkeys(key)) for key in place.keys("*reports*:waiting")))
    assert BO.encode() in kept[1].read_bytes()


def test_damaged_reports_that_were_set_aside_do_not_stop_forgetting(tmp_path, model):
    (users := tmp_path / "users").mkdir()
    spamnb("learn", "--spam", "--user", ADA, "--user-models", users, stdin=campaign(ADA))
    write(tmp_path / f"{model.name}.reports.bak.sqlite", b"damaged")
    done = spamnb("forget", "--user", ADA, "--user-models", users)
    assert "deleted 1 model" in done.out and "reports.bak" in done.err and not list(users.glob("*.joblib"))


def test_layers_under_other_names_are_merged(place, serve, tmp_path):
    settings = tmp_path / ".config/spamnb/config.toml"
    site = records("info")[0]["path"]
    layer = (
        (lambda name: f"{site}?prefix=spamnb:user:{name}")
        if place
        else (lambda name: tmp_path / f"users/{name}.joblib")
    )
    both, tolls = campaign(CY), campaign(CY, "tolls")
    for name, lessons in {"Cy@Example.org": [both], "cy+x@example.org": [both, HAM_RAW], "cy": [tolls]}.items():
        for raw in lessons:
            spamnb("learn", "--spam", "--base", site, "--model", layer(name), stdin=raw)

    daemon = serve("--http", LOOPBACK)
    assert [(one["user"], one["spam"]) for one in records("users")] == [("cy", 1), (CY, 2)]
    for name in (CY, "CY%2By@example.org"):
        assert {daemon.http(f"/classify?user={name}", raw)[1]["verdict"] for raw in (both, HAM_RAW)} == {"spam"}

    write(settings, settings.read_text() + "local_part_users = true\n")
    daemon.process.terminate()
    daemon.process.wait()
    daemon = serve("--http", LOOPBACK)
    assert [one["user"] for one in records("users")] == ["cy"] and sizes(layer("cy")) == (0, 3)
    assert b"Spam: True" in daemon.ask("CHECK", HAM_RAW, "User: Cy@example.org")
    spamnb("check", "--model", layer("cy"))
    spamnb("forget", "--user", CY)
    assert not (place.keys("*user:*") + place.keys("*users:names") if place else list((tmp_path / "users").iterdir()))
