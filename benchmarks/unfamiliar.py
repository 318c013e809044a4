"""How much wanted mail is junked by models whose ham is all of other kinds.

Each task, laid out as TASK/{train,test}/{ham,spam}/, gives three models: 1,000 ham with 15 spam, those ham with all
the spam, and the 150 most alike ham with 15 spam.
"""

import argparse
import os
import re
import shutil
import statistics
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from accuracy import classified
from harness import SPAMNB, run

import spamnb

HAM, FEW_SPAM, ALIKE, JUDGED, FOLDS = 1_000, 15, 150, 400, 5
BUILD = Path(__file__).resolve().parent.parent / "scripts/build_common_mail.py"


def files(folder: Path) -> list[Path]:
    return sorted(folder.iterdir())


def alike(paths: list[Path]) -> list[Path]:
    """The tightest cluster round every tenth message, by the overlap of words that under a quarter of them hold."""
    texts = [set(re.findall(rb"[a-z]{3,}", path.read_bytes()[:20_000].lower())) for path in paths]
    common = {word for word, count in Counter(w for text in texts for w in text).items() if 4 * count >= len(paths)}
    texts = [text - common for text in texts]

    def cluster(centre: set[bytes]) -> list[tuple[float, int]]:
        overlaps = (len(centre & text) / (len(centre | text) + 1) for text in texts)
        return sorted(zip(overlaps, range(len(texts)), strict=True))[-ALIKE:]

    return [paths[number] for _, number in max(map(cluster, texts[::10]), key=min)]


def starts(task: Path) -> dict[str, tuple[list[Path], list[Path]]]:
    ham, spam = files(task / "train/ham")[:HAM], files(task / "train/spam")
    return {"15 spam": (ham, spam[:FEW_SPAM]), "all spam": (ham, spam), "alike": (alike(ham), spam[:FEW_SPAM])}


def train(model: Path, ham: list[Path], spam: list[Path], *flags: str) -> None:
    model.unlink(missing_ok=True)
    paths = [*(f"--ham={path}" for path in ham), *(f"--spam={path}" for path in spam)]
    run([SPAMNB, "train", *paths, *flags, "--model", model])


def shares(model: Path, paths: list[Path]) -> dict[str, float]:
    labels = [verdict.label for _, verdict in classified(model, *paths)]
    return {label: labels.count(label) / len(labels) for label in ("ham", "spam")}


def with_shipped_table(tasks: list[Path], wanted: list[Path], flags: list[str], model: Path) -> None:
    rows = []
    print(f"{'':22}{'wanted junked':>15}{'spam seen':>15}{'spam missed':>15}")
    for task in tasks:
        for name, learned in starts(task).items():
            train(model, *learned, *flags)
            ham = files(task / "test/ham")[:JUDGED] if name == "alike" else wanted
            of_spam = shares(model, files(task / "test/spam")[:JUDGED])
            rows.append((shares(model, ham)["spam"], 1 - of_spam["spam"], of_spam["ham"]))
            print(f"{f'{task.name}, {name}':22}", *(f"{share:14.1%}" for share in rows[-1]), flush=True)
    for name, summary in (("mean", statistics.mean), ("worst", max)):
        print(f"{name:22}", *(f"{summary(column):14.1%}" for column in zip(*rows, strict=True)))


def with_sources_left_out(tasks: list[Path], collection: list[Path], model: Path) -> None:
    """Judge each fold of the table's sources with a copy of spamnb whose table was built without them."""
    sources = [path for path in files(collection[0]) if path.is_dir()]
    models = {f"{task.name}, {name}": learned for task in tasks for name, learned in starts(task).items()}
    package = shutil.copytree(Path(spamnb.__file__).parent, model.with_name("spamnb"))
    os.environ["PYTHONPATH"] = str(package.parent)
    by_model, by_source = defaultdict[str, list[bool]](list), defaultdict[str, list[bool]](list)
    for fold in (sources[number::FOLDS] for number in range(FOLDS)):
        left_out = [f"--leave-out={source.name}" for source in fold]
        run([sys.executable, BUILD, *collection, *left_out, "--output", package / "common_mail"])
        for name, learned in models.items():
            train(model, *learned)
            for path, verdict in classified(model, *fold):
                by_model[name].append(verdict.label == "spam")
                by_source[Path(path).parent.name].append(verdict.label == "spam")
    for outcomes in (by_model, by_source):
        junked = {name: statistics.mean(each) for name, each in outcomes.items()}
        worst = ", ".join(f"{name} {share:.1%}" for name, share in Counter(junked).most_common(5))
        print(f"Mean of {len(junked)}: {statistics.mean(junked.values()):.1%}. Worst: {worst}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="+", type=Path)
    judged = parser.add_mutually_exclusive_group(required=True)
    judged.add_argument("--wanted", nargs="+", type=Path, metavar="FOLDER", help="the wanted mail to judge")
    judged.add_argument(
        "--left-out", nargs=3, type=Path, metavar=("WANTED", "SOURCES.tsv", "SPAM"), help="what the table is built from"
    )
    parser.add_argument("--no-common-mail", action="store_true", help="with --wanted, train without the table")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        model, flags = Path(work, "model.joblib"), ["--no-common-mail"] if options.no_common_mail else []
        if options.wanted:
            with_shipped_table(options.tasks, options.wanted, flags, model)
        else:
            with_sources_left_out(options.tasks, options.left_out, model)


if __name__ == "__main__":
    main()
