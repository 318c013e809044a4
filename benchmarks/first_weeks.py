"""A new user's first weeks with the installed command, on tasks laid out as TASK/{train,test}/{ham,spam}/.

The user trains on an archive of ham and the few spam still in Junk. The test mail then arrives a day
at a time, and is learned each evening.
"""

import argparse
import statistics
import tempfile
from collections import Counter
from pathlib import Path

from accuracy import classified
from harness import SPAMNB, run

from spamnb.items import LABELS

KEPT = {"ham": 1_000, "spam": 15}
ARRIVALS, A_DAY = 2_000, 50


def outcomes(task: Path, model: Path, *, corrections_only: bool) -> Counter[tuple[str, str]]:
    """How often each label met each verdict."""
    kept = [
        f"--{label}={path}" for label in LABELS for path in sorted((task / "train" / label).iterdir())[: KEPT[label]]
    ]
    run([SPAMNB, "train", *kept, "--model", model])
    # The names are digests, so their order mixes the classes.
    arrivals = sorted(task.glob("test/*/*"), key=lambda path: path.name)[:ARRIVALS]
    counts: Counter[tuple[str, str]] = Counter()
    for first in range(0, len(arrivals), A_DAY):
        lessons: dict[str, list[str]] = {label: [] for label in LABELS}
        for source, verdict in classified(model, *arrivals[first : first + A_DAY]):
            label = Path(source).parent.name
            counts[label, verdict.label] += 1
            if verdict.label != label or not corrections_only:
                lessons[label].append(source)
        for label, sources in lessons.items():
            if sources:
                run([SPAMNB, "learn", f"--{label}", *sources, "--model", model])
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="+", type=Path)
    parser.add_argument("--corrections-only", action="store_true", help="learn only what was wrong or unsure")
    options, shares, total = parser.parse_args(), [], Counter[tuple[str, str]]()
    print(f"{'task':<12}{'spam seen':>10}{'ham lost':>10}{'doubted':>10}")
    for task in options.tasks:
        with tempfile.TemporaryDirectory() as work:
            counts = outcomes(task, Path(work, "model.joblib"), corrections_only=options.corrections_only)
        seen = counts["spam", "ham"] + counts["spam", "unsure"]
        shares.append(seen / (seen + counts["spam", "spam"]))
        total += counts
        print(f"{task.name:<12}{shares[-1]:>10.1%}{counts['ham', 'spam']:>10}{counts['ham', 'unsure']:>10}", flush=True)
    print(f"{'mean; sums':<12}{statistics.mean(shares):>10.1%}{total['ham', 'spam']:>10}{total['ham', 'unsure']:>10}")


if __name__ == "__main__":
    main()
