"""Which folders are learned from, what is left out of them, and five days of real mail."""

import random
import re
from collections import Counter
from pathlib import Path

import pytest
from dovecot import JUNK, Dovecot, relay
from owners import SEEN, UNSURE, ImapOwner, MaildirOwner, fresh, learned, with_fields
from support import HAM, PHISH, SPAM, mail, program, records, sizes

from spamnb.cli.shared.mailbox_options import SweepFlags
from spamnb.cli.shared.mailbox_runs import Sweeper, Swept, show_folders
from spamnb.engine import Engine
from spamnb.mailboxes import state_file
from spamnb.mailboxes.maildir import layout
from spamnb.mailboxes.maildir.mailbox import Maildir
from spamnb.mailboxes.roles import Choices

PREFIXED_SERVER = """
namespace inbox {{
  prefix = INBOX.
  mailbox Papperskorg {{
    special_use = \\Trash
  }}
  mailbox Everything {{
    special_use = \\All
  }}
  mailbox Stars {{
    special_use = \\Flagged
  }}
}}
namespace {{
  type = public
  prefix = Team.
  location = maildir:{folder}/mail/team
}}
"""


def texts(paths):
    return [path.read_bytes() for path in paths]


def ham_folders(told):
    return set(re.findall(r"(?m)^(.*): used as ham", told))


@pytest.fixture
def new_model(tmp_path, monkeypatch):
    monkeypatch.setenv("SPAMNB_MODEL", str(tmp_path / "model.joblib"))
    return tmp_path / "model.joblib"


def test_every_folder_of_the_owners_is_ham(owner, new_model):
    own = {"Work", "Work.Notes", "Archive.2024", "Not spam", "Receipts.Shops.Books.Used", "Listserv"}
    others = {"Trash", "Trash.Work", "Sent.2020", "Archive.Sent", f"{JUNK}.Kept", "Old spam", "Outbox", "Templates"}
    others |= {"Scheduled", "Notes", "Notes.Recipes", "Unsure", "Lists.Python", "[Old].Mail", "Bills", "Bills.Gas"}
    for folder in sorted(own | others):
        owner.create(folder)
        owner.add(folder, mail(f"in {folder}"))
    owner.add("INBOX", mail("unread"))
    skips = [word for pattern in ("lists/*", "[Old]/M?il", "Bills", "Typo") for word in ("--skip-folder", pattern)]
    done = owner.spamnb("train", *skips, "--dry-run")
    assert ham_folders(done.out) == {"INBOX", *own} and "would learn 6 new ham" in done.out
    assert "Typo: no folder matches" in done.err and not list(new_model.parent.glob("model*"))
    assert ham_folders(owner.spamnb("train", "--ham-folder", "Notes").out) == {"Notes"}
    assert sizes(new_model) == (1, 0)


def test_a_servers_marks_and_namespaces(public_folder, model, monkeypatch):
    monkeypatch.setenv("SPAMNB_IMAP_PASSWORD", "secret")
    with Dovecot(program("dovecot"), public_folder, extra=PREFIXED_SERVER.format(folder=public_folder)) as server:
        owner = ImapOwner(server, "ascii0")
        for folder in ("Papperskorg", "Papperskorg.Work", "Everything", "Stars", "Public", "Parent.Child", "Lists"):
            owner.create(f"INBOX.{folder}")
        for folder in ("Team.Sales", "Team.Junk"):
            owner.create(folder)
        told = owner.spamnb("train", "--skip-folder", "Lists").out
        assert ham_folders(told) == {"INBOX", "INBOX.Public", "INBOX.Parent.Child"}
        assert "Team.Junk: not used (it is shared" in told
        for raw in (UNSURE, UNSURE + b"zzq\n"):
            owner.add("INBOX", raw)
            assert "moved 1" in owner.sweep("--unsure-folder", "Later")
        assert len(owner.texts("INBOX.Later")) == 2
        assert "INBOX.Later" in [name for *_, name in owner.client.list_sub_folders()]


def test_folders_side_by_side_at_any_depth(new_model):
    owner = MaildirOwner("Mail")
    own = {"A", "A/B/C/D/E", "[Gmail]/All Mail"}
    for folder in (*own, "[Gmail]/Starred", "Shared/Bo", "All Mail"):
        owner.create(folder)
    Path("Mail/A/B/loop").symlink_to("..")
    assert ham_folders(owner.spamnb("train").out) == {"INBOX", *own}


def test_the_limit_is_spread_over_the_folders(new_model):
    owner, held = MaildirOwner("Mail"), {}
    for folder, size in {"INBOX": 30, "Lists": 30, "Receipts": 2}.items():
        owner.create(folder)
        held[folder] = [mail(f"{folder} {number}") for number in range(size)]
        owner.fill(folder, held[folder], SEEN)
    owner.spamnb("train", "--limit", "20")
    assert sizes(new_model) == (20, 0)
    assert all(learned(new_model, *held["Receipts"], *held["INBOX"][-9:], *held["Lists"][-9:]))


def test_a_sweep_opens_only_the_folders_that_changed_and_outlasts_a_bad_one(account, model):
    for number in range(10):
        account.create(f"Own{number}")
        account.add(f"Own{number}", mail(f"{number}"))
    account.add("INBOX", PHISH.read_bytes())
    account.sweep()
    commands = []
    with relay(account.server.port, commands.append) as port:
        account.sweep(port=port)
    assert [line.split()[1] for line in commands if b"Own" in line] == [b"STATUS"] * 10

    account.create("Made since")
    account.drag(PHISH.read_bytes(), JUNK, "Made since")
    with relay(account.server.port, lambda line: b"Own3" in line and line.split()[0] + b" NO Denied\r\n") as port:
        swept, trained = account.spamnb("sweep", port=port), account.spamnb("train", port=port, code=1)
    assert "Learned 1 correction" in swept.out and "Learned 9 new ham" in trained.out
    assert all("would not open the folder Own3" in done.err for done in (swept, trained))


def test_misfiled_mail_is_left_out_until_a_person_acts(owner, new_model):
    spam, wanted = PHISH.read_bytes(), with_fields(HAM[0].read_bytes(), Subject="Receipt \x1b[2J")
    owner.fill("INBOX", [*texts(HAM[1:]), spam], SEEN)
    owner.fill(JUNK, [*texts(SPAM), wanted])
    for flags in (["--dry-run"], [], []):
        told = owner.spamnb("train", *flags).out
        assert re.search(r"looks like spam +INBOX/\d+ +Action required: your package", told)
        assert re.search(rf"looks like ham +{JUNK}/\d+ +Receipt \\x1b", told) and "--trust-folders" in told
    owner.create("Archive")
    owner.drag(spam, "INBOX", "Archive")
    for _ in range(2):
        assert "Learned 0 corrections;" in owner.sweep("--quiet-learning", "--quiet-days", "0")
    owner.spamnb("train")
    assert learned(new_model, spam, wanted) == [None, None]

    owner.drag(spam, "Archive", JUNK)
    owner.sweep()
    owner.spamnb("train", "--trust-folders")
    assert (learned(new_model, spam, wanted), sizes(new_model)) == (["spam person", "spam training"], (59, 62))


def test_with_too_little_spam_it_says_so_and_starts_by_itself(owner, new_model):
    owner.fill("INBOX", texts(HAM[1:]), SEEN)
    owner.fill(JUNK, texts(SPAM[:3]))
    assert "needs 7 more spam" in owner.spamnb("train").err
    waiting, by_hand, alert = fresh(SPAM[0]), fresh(PHISH), HAM[0].read_bytes()
    owner.fill("INBOX", (waiting, by_hand))
    owner.fill(JUNK, texts(SPAM[3:5]))
    done = owner.spamnb("sweep")
    assert "needs 5 more spam" in done.err and "judged 0" in done.out
    owner.drag(by_hand, "INBOX", JUNK)
    done = owner.spamnb("sweep")
    assert "needs 4 more spam" in done.err and "Learned 1 correction; judged 0" in done.out

    owner.fill(JUNK, [*texts(SPAM[5:30]), alert], SEEN)
    assert "judged 1; would move 1" in owner.sweep("--dry-run")
    done = owner.spamnb("sweep")
    assert "judged 1; moved 1" in done.out and "perhaps wanted" in done.out and not done.err
    assert learned(new_model, alert, SPAM[3].read_bytes(), by_hand) == [None, "spam automatic", "spam person"]


def test_the_summary_of_a_sweep_and_the_list_of_folders(model, capsys):
    owner, engine = MaildirOwner("Mail"), Engine.open(model)
    choices = Choices(unsure_folder="Later", skip=("Typo",))
    sweeper = Sweeper(engine, choices, SweepFlags(False, False, 60, None, None, False), "")

    def sweep():
        found = layout.find("Mail")
        with state_file.opened(engine, found.state_name(), dry_run=False) as saved:
            show_folders(Maildir(found, saved), choices, saved)
            sweeper.sweep(Maildir(found, saved), saved)
        return sweeper.last._replace(warnings=())

    assert sweep() == Swept() and "Typo" in sweeper.last.warnings[0]
    owner.fill("INBOX", (UNSURE, fresh(PHISH), fresh(HAM[0])))
    owner.add(JUNK, fresh(HAM[1]))
    assert sweep() == Swept(judged=3, moved_to_junk=1, moved_to_unsure=1, to_review=1, perhaps_wanted=1)
    assert "INBOX: 3 messages, used as ham" in capsys.readouterr().out
    assert sweep() == Swept(to_review=1, perhaps_wanted=1)
    engine.learn(UNSURE, "ham")
    owner.drag(fresh(HAM[1]), JUNK, "INBOX")
    assert sweep() == Swept(corrections=1)


def real_mail(folder):
    """Distinct messages that an IMAP server gives back unchanged."""
    found = (re.sub(rb"\AFrom .*\n", b"", raw) for raw in texts(sorted(folder.iterdir())))
    by_body = {raw.partition(b"\n\n")[2]: raw for raw in found if not re.search(rb"[\0\r]", raw) and len(raw) < 20_000}
    return random.Random(0).sample(list(by_body.values()), len(by_body))


def test_over_five_days_stats_equals_the_owners_own_count(owner, corpora, new_model):
    ham, spam = (iter(real_mail(corpora / "sa-mixed/train" / label)) for label in ("ham", "spam"))

    def take(messages, number):
        return [next(messages) for _ in range(number)]

    folders = {"INBOX": 60, "Archive": 200, "Lists.Linux": 150, "Work": 60, "Newsletters": 20, "Receipts": 10}
    for folder, size in folders.items():
        if folder != "INBOX":
            owner.create(folder)
        owner.fill(folder, take(ham, size), SEEN)
    owner.fill("INBOX", take(spam, 2), SEEN)
    owner.fill(JUNK, take(spam, 30) + take(ham, 1))
    left_out = owner.spamnb("train").out.count("  looks ")
    assert sum(sizes(new_model)) + left_out == 533 and 1 <= left_out <= 6

    counted = Counter()
    for day in range(5):
        # Each day brings an offer that this owner wants, and a note from a bore, so that there are mistakes to correct.
        wanted, unwanted = take(ham, 12) + take(spam, 1), take(spam, 6) + take(ham, 1)
        owner.fill("INBOX", wanted + unwanted)
        owner.add(JUNK, next(spam), SEEN)
        assert "judged 20" in owner.sweep("--unsure-folder", "Unsure")
        place = {raw: folder for folder in ("INBOX", JUNK, "Unsure") for raw in owner.texts(folder)}
        for raw in wanted + unwanted:
            counted["judged"] += 1
            if place[raw] == "Unsure" and day == 4:
                counted["unsure"] += 1
            elif raw in wanted and place[raw] != "INBOX":
                owner.drag(raw, place[raw], list(folders)[1 + counted["rescued"] % 5])
                counted["rescued"] += 1
            elif raw in unwanted and place[raw] != JUNK:
                owner.drag(raw, place[raw], JUNK)
                counted["missed"] += 1
            elif raw in unwanted:
                counted["caught"] += 1
    assert "judged 0" in owner.sweep("--unsure-folder", "Unsure")
    weeks = records("stats")
    assert all(counted[name] for name in ("caught", "missed", "rescued"))
    assert Counter({name: sum(week[name] for week in weeks) for name in weeks[0] if name != "week"}) == counted
    assert sum(sizes(new_model)) + left_out == 533 + counted["missed"] + counted["rescued"]


def test_a_small_junk_that_is_renamed_and_made_anew_is_not_rescued(account, model):
    account.fill("INBOX", [fresh(path) for path in SPAM[:2]])
    account.sweep()
    account.rename(JUNK, "Old things")
    account.recreate_junk()
    assert "under a new name" in account.spamnb("sweep").err and sizes(model) == (60, 60)
