"""Times the calls behind `spamnb review`, on a Maildir whose history is full.

It sweeps 2,000 messages, and then repeats their rows in the history and in the state.
"""

import argparse
import math
import os
import sqlite3
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from harness import SAMPLE

from spamnb.accounts.desk import Desk
from spamnb.config import Config
from spamnb.engine import Engine
from spamnb.history import HistorySettings
from spamnb.items import LABELS, Item
from spamnb.mail.canonical import digest
from spamnb.mailboxes import state_file
from spamnb.mailboxes.maildir import layout as maildir_layout
from spamnb.mailboxes.maildir.mailbox import Maildir
from spamnb.mailboxes.roles import Choices
from spamnb.mailboxes.session import Session
from spamnb.mailboxes.sweep import Sweep

PAGE, SWEPT = 25, 2_000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000, help="default: %(default)s")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        os.environ["SPAMNB_CONFIG"] = f"{work}/config.toml"
        os.environ.pop("SPAMNB_MODEL", None)
        Path(work, "config.toml").write_text('model = "model"\n[maildir.home]\npath = "Mail"\n')
        engine = Engine.open(Path(work, "model"), history=HistorySettings(90))
        name = sweep(engine, Path(work, "Mail"))
        pad(engine, name, options.rows)
        time.sleep(1)
        measure(Desk(Config()))


def sweep(engine: Engine, root: Path) -> str:
    """Sweep a Maildir in which a quarter of the mail is spam and a tenth is unsure. Return its state's name."""
    mail = {label: [path.read_bytes() for path in sorted((SAMPLE / label).iterdir())] for label in LABELS}
    engine.learn_many([Item("", raw, label) for label in LABELS for raw in mail[label]], origin="training")
    for path in ("INBOX/new", "INBOX/cur", "Junk/new", "Junk/cur"):
        (root / path).mkdir(parents=True)
    for number in range(SWEPT):
        of_class = mail["spam" if number % 4 == 0 else "ham"]
        raw = b"Subject: zq\n\nzq" if number % 10 == 1 else of_class[number % len(of_class)]
        (root / f"INBOX/new/{number}").write_bytes(raw + b"zq%dx\n" % number)
    layout = maildir_layout.find(str(root))
    with state_file.opened(engine, layout.state_name(), dry_run=False) as saved:
        run = Sweep(Session(Maildir(layout, saved), Choices(), saved, engine), None)
        for _ in (*run.plan(), *run.move()):
            pass
    return layout.state_name()


def pad(engine: Engine, name: str, rows: int) -> None:
    """Repeat the rows of the history and the state, under new digests and on earlier days. They have no files."""
    with closing(sqlite3.connect(state_file.path_of(engine, name))) as database, database:
        database.execute("ATTACH ? AS history", [str(engine.admin.history_path())])
        database.create_function("other", 2, lambda known, copy: digest(known + b"%d" % copy))
        for table in ("events", "examined", "messages", "copies", "doubts"):
            database.execute(f"CREATE TEMP TABLE first_{table} AS SELECT * FROM {table}")
        (swept,) = database.execute("SELECT count(*) FROM events").fetchone()
        for copy in range(1, math.ceil(rows / swept)):
            for statement in (
                """INSERT INTO events SELECT NULL, NULL, time - ?1 * 86400, event, other(digest, ?1), sender, subject,
                   reason, via, user, source, label, min(1, probability + 0.01), origin, folder, from_field
                   FROM first_events""",
                "INSERT INTO examined SELECT folder, uid + ?1 * 1e6, other(digest, ?1), NULL, NULL FROM first_examined",
                "INSERT INTO messages SELECT other(digest, ?1), fate, arrived FROM first_messages",
                "INSERT INTO doubts SELECT doubt, other(digest, ?1) FROM first_doubts",
                """INSERT INTO copies SELECT other(digest, ?1), other(known_as, ?1), other(fingerprint, ?1),
                   other(unmarked, ?1), marks FROM first_copies""",
            ):
                database.execute(statement, [copy])
        database.execute("DELETE FROM events WHERE id > ?", [rows])


def measure(desk: Desk) -> None:
    calls: dict[str, Callable[[], object]] = {
        "counts": desk.counts,
        "to_review": lambda: desk.to_review(0, PAGE),
        "junked": lambda: desk.junked(0, PAGE),
        "doubtful": lambda: desk.doubtful(0, PAGE),
        "search, a word": lambda: desk.search("invoice", 0, PAGE),
        "search, not ASCII": lambda: desk.search("grüße", 0, PAGE),
        "search, everything": lambda: desk.search("", 0, PAGE),
        "weeks": desk.weeks,
    }
    first, again = ({name: seconds(call) for name, call in calls.items()} for _ in range(2))
    chosen = desk.junked(0, 1).entries[0].id
    single = {"open": seconds(lambda: desk.open(chosen)), "label": seconds(lambda: desk.label([chosen], "spam"))}
    after = {name: seconds(call) for name, call in calls.items()}
    print(f"{desk.counts()}\n{'processor seconds':<20}{'first':>8}{'again':>8}{'after a label':>15}")
    for name in calls:
        print(f"{name:<20}{first[name]:8.2f}{again[name]:8.2f}{after[name]:15.2f}")
    for name, spent in single.items():
        print(f"{name:<20}{spent:8.2f}")


def seconds(call: Callable[[], object]) -> float:
    start = time.process_time()
    call()
    return time.process_time() - start


if __name__ == "__main__":
    main()
