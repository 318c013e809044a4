"""How many misfiled messages `maildir train` leaves out, and how many others with them.

Each FOLDER holds ham/ and spam/. Each round draws a mailbox from it, with two spam among the read mail of the
inbox and one ham in Junk.
"""

import argparse
import random
import tempfile
from collections import Counter
from pathlib import Path

from harness import SAMPLE

from spamnb.engine import Engine, choose
from spamnb.mailboxes import state_file
from spamnb.mailboxes.maildir import layout as maildir_layout
from spamnb.mailboxes.maildir.mailbox import Maildir
from spamnb.mailboxes.roles import Choices
from spamnb.mailboxes.session import NEWEST, Session
from spamnb.mailboxes.train import learn_folders

HAM_FOLDERS = ("INBOX", "Archive", "Lists", "Newsletters", "Receipts", "Work")
COLUMNS = {
    ("spam", "ham"): "spam in inbox",
    ("ham", "spam"): "ham in Junk",
    ("ham", "ham"): "sorted ham",
    ("spam", "spam"): "sorted spam",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path, default=[SAMPLE], metavar="FOLDER")
    parser.add_argument("--ham", type=int, default=500, help="default: %(default)s")
    parser.add_argument("--spam", type=int, default=30, help="default: %(default)s")
    parser.add_argument("--rounds", type=int, default=10, help="default: %(default)s")
    options = parser.parse_args()
    print(f"{'left out, of':<24}{''.join(f'{title:>16}' for title in COLUMNS.values())}")
    for folder in options.folders:
        left_out: Counter[tuple[str, str]] = Counter()
        placed: Counter[tuple[str, str]] = Counter()
        for seed in range(options.rounds):
            ham, spam = drawn(folder / "ham", options.ham + 1, seed), drawn(folder / "spam", options.spam + 2, seed)
            mail = [("ham", "Junk", ham[0]), *(("spam", "INBOX", raw) for raw in spam[:2])]
            mail += [("ham", HAM_FOLDERS[number % len(HAM_FOLDERS)], raw) for number, raw in enumerate(ham[1:])]
            mail += [("spam", "Junk", raw) for raw in spam[2:]]
            placed.update((truth, "spam" if name == "Junk" else "ham") for truth, name, _ in mail)
            left_out += train(mail)
        cells = "".join(f"{f'{left_out[column]} of {placed[column]:,}':>16}" for column in COLUMNS)
        print(f"{'/'.join(folder.parts[-2:]):<24}{cells}", flush=True)


def drawn(folder: Path, most: int, seed: int) -> list[bytes]:
    paths = sorted(folder.iterdir())
    return [path.read_bytes() for path in random.Random(seed).sample(paths, min(most, len(paths)))]


def train(mail: list[tuple[str, str, bytes]]) -> Counter[tuple[str, str]]:
    """What is left out, by its true label and its folder's."""
    with tempfile.TemporaryDirectory() as work:
        for number, (truth, name, raw) in enumerate(mail):
            for place in ("cur", "new"):
                Path(work, name, place).mkdir(parents=True, exist_ok=True)
            Path(work, name, f"cur/{truth}{number}:2,S").write_bytes(raw)
        with state_file.opened(Engine.open(Path(work, "model")), "state", dry_run=True) as memory:
            mailbox = Maildir(maildir_layout.find(work), memory)
            session = Session(mailbox, Choices(), memory, Engine.in_memory(choose()))
            misfiled = learn_folders(session, NEWEST, lambda things, *_: iter(things))
            truths = {
                mailbox.source(name, uid): "ham" if file.startswith(b"ham") else "spam"
                for name in session.roles.found
                for file, uid in memory.file_uids(name).items()
            }
    return Counter((truths[one.source], one.label) for one in misfiled)


if __name__ == "__main__":
    main()
