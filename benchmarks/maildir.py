"""A sweep of a large Maildir with nothing new in it, against a listing of its folders plus a cold classify."""

import os
import tempfile
import time
from pathlib import Path

from harness import SAMPLE, SPAMNB, compare, medians, parser, run


def main() -> None:
    options = parser(__doc__, 100_000).parse_args()
    with tempfile.TemporaryDirectory() as work:
        root, model = Path(work, "Maildir"), f"--model={work}/model.joblib"
        folders = [root / name / place for name in ("", ".Junk", ".Sent") for place in ("cur", "new")]
        for folder in folders:
            folder.mkdir(parents=True)
        # Nineteen in twenty are read mail in the inbox, the folder that costs a sweep the most.
        for number in range(options.messages):
            folder = root / {0: ".Junk", 1: ".Sent"}.get(number % 40, "") / "cur"
            name = f"{1_700_000_000 + number}.M{number}P1234.mail.example.org,S=1234,W=1260:2,S"
            (folder / name).write_text(f"From: ada@example.org\nTo: {number}@example.net\n\nMessage {number}\n")
        run([SPAMNB, "train", options.ham, options.spam, model])
        sweep, unchanged = [SPAMNB, "maildir", "sweep", root, model], iter(list(folders[0].iterdir()))
        print(f"the first sweep of {options.messages:,} messages: {run(sweep).seconds:.1f} s")

        def listing() -> float:
            start = time.perf_counter()
            for folder in folders:
                os.listdir(folder)
            return time.perf_counter() - start

        def sweep_after_a_flag() -> float:
            path = next(unchanged)
            path.rename(f"{path}".replace(":2,", ":2,F"))
            return run(sweep).seconds

        jobs = {
            "listing": listing,
            "classify": lambda: run([SPAMNB, "classify", SAMPLE / "mail.txt", model]).seconds,
            "nothing new": lambda: run(sweep).seconds,
            "one flag changed": sweep_after_a_flag,
        }
        times = medians(options.rounds, jobs)
        print(f"a listing: {1_000 * times['listing']:.0f} ms; classify: {1_000 * times['classify']:.0f} ms")
        for name in ("nothing new", "one flag changed"):
            compare(f"sweep, {name}", times[name], "listing and classify", times["listing"] + times["classify"])


if __name__ == "__main__":
    main()
