"""Sweeps a Maildir day by day, with quiet learning and without, for an owner who leaves some mistakes uncorrected.

Each FOLDER holds ham/ and spam/. The oldest mail of each class is learned first, and the rest arrives
50 a day. The owner reads all of the inbox, and corrects each mistake unless a seeded draw says not.
"""

import argparse
import email.utils
import random
import tempfile
from collections import Counter
from contextlib import suppress
from pathlib import Path

from harness import SAMPLE

from spamnb.engine import Engine
from spamnb.items import LABELS, Item
from spamnb.mail.addresses import values
from spamnb.mail.email import Email
from spamnb.mailboxes import self_training, state_file
from spamnb.mailboxes.maildir import layout as maildir_layout
from spamnb.mailboxes.maildir.mailbox import Maildir
from spamnb.mailboxes.roles import Choices
from spamnb.mailboxes.session import Session
from spamnb.mailboxes.sweep import Sweep

A_DAY, DAY_SECONDS = 50, 86_400


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path, default=[SAMPLE], metavar="FOLDER")
    parser.add_argument("--start", type=float, default=0.1, help="the share learned first; default: %(default)s")
    parser.add_argument("--careless", type=float, default=0.1, help="the share uncorrected; default: %(default)s")
    options = parser.parse_args()
    print(f"{'':<24}{'ham':>7}{'spam':>7}   spam left in the inbox      ham moved to Junk")
    print(f"{'':<38}{'without':>14}{'with':>8}{'without':>16}{'with':>8}")
    for folder in options.folders:
        archive, arrivals = ordered(folder, options.start)
        off, on = (replay(archive, arrivals, options.careless, days) for days in (None, self_training.DAYS))
        sizes = Counter(item.label for item in arrivals)
        print(
            f"{'/'.join(folder.parts[-2:]):<24}{sizes['ham']:7}{sizes['spam']:7}"
            f"{off['spam']:14}{on['spam']:8}{off['ham']:16}{on['ham']:8}",
            flush=True,
        )


def ordered(folder: Path, start: float) -> tuple[list[Item], list[Item]]:
    """Each class by date, and the two spread evenly through each other. Mail with no date goes by its file's name."""
    placed = []
    for label in LABELS:
        items = [Item(path.name, path.read_bytes(), label) for path in sorted((folder / label).iterdir())]
        items = sorted({item.raw: item for item in items}.values(), key=date_of)
        placed += [(place / len(items), item) for place, item in enumerate(items)]
    placed.sort()
    return [item for at, item in placed if at < start], [item for at, item in placed if at >= start]


def date_of(item: Item) -> float:
    with suppress(ValueError, OverflowError, IndexError):
        return email.utils.parsedate_to_datetime(values(Email(item.raw).headers, b"date")[0].decode()).timestamp()
    return 0


def replay(
    archive: list[Item], arrivals: list[Item], careless: float, self_training_days: float | None
) -> Counter[str]:
    """The mistakes, by each message's true label."""
    mistakes: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as work:
        folders = {"ham": Path(work, "INBOX"), "spam": Path(work, "Junk")}
        for place in ("cur", "new"):
            for folder in folders.values():
                (folder / place).mkdir(parents=True)
        engine, layout = Engine.open(Path(work, "model")), maildir_layout.find(work)
        engine.learn_many(archive, origin="training")
        for first in range(0, len(arrivals), A_DAY):
            today = {item.raw: item for item in arrivals[first : first + A_DAY]}
            for number, raw in enumerate(today, first):
                (folders["ham"] / f"new/{number}").write_bytes(raw)
            with state_file.opened(engine, layout.state_name(), dry_run=False) as memory:
                memory.execute("UPDATE examined SET since = since - ?", [DAY_SECONDS])
                sweep = Sweep(Session(Maildir(layout, memory), Choices(), memory, engine), self_training_days)
                for _ in (*sweep.plan(), *sweep.move()):
                    pass
            for filed_as, folder in folders.items():
                for path in list((folder / "new").iterdir()):
                    item = today[path.read_bytes()]
                    mistakes[str(item.label)] += item.label != filed_as
                    is_checked = random.Random(item.source).random() >= careless
                    home = folders[str(item.label)] if is_checked else folder
                    path.rename(home / f"cur/{path.name}:2,{'S' if folders['ham'] in (folder, home) else ''}")
            engine.admin.maintain()
    return mistakes


if __name__ == "__main__":
    main()
