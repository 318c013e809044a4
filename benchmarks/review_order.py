"""Counts how much of a first day's unsure mail some labels settle, in the order of `spamnb review` and by date.

Each FOLDER holds ham/ and spam/. A new user starts at four dates of it, with the 1,000 ham and the 15 spam that came
last. They label five messages at a time, and the rest is then judged and ordered again.
"""

import argparse
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from harness import SAMPLE
from quiet import ordered

from spamnb.accounts.desk import usefulness
from spamnb.engine import Classified, Engine, choose
from spamnb.items import Item

STARTS, HAM, SPAM, AT_A_TIME = (0.25, 0.4, 0.55, 0.7), 1_000, 15, 5
Order = Callable[[Engine, list[Item]], Sequence[int]]
ORDERS: dict[str, Order] = {
    "the page's order": lambda engine, mail: usefulness.order([engine.feature_keys(item.raw) for item in mail]),
    "newest first": lambda _, mail: range(len(mail))[::-1],
    "oldest first": lambda _, mail: range(len(mail)),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path, default=[SAMPLE], metavar="FOLDER")
    parser.add_argument("--day", type=int, default=300, help="messages in the first day; default: %(default)s")
    parser.add_argument("--labels", type=int, default=20, help="default: %(default)s")
    options = parser.parse_args()
    print("For each order: labels given, others settled, and of those, ham junked and spam let in.")
    print(f"{'':<20}{'mail':>7}{'unsure':>7}" + "".join(f"{name:>24}" for name in ORDERS))
    for folder in options.folders:
        _, mail = ordered(folder, 0)
        arrived, doubted, counts = 0, 0, {name: Counter[str]() for name in ORDERS}
        for start in (int(share * len(mail)) for share in STARTS):
            engine, day = new_user(mail[:start]), mail[start : start + options.day]
            unsure = [item for item, verdict in judged(engine, day) if verdict == "unsure"]
            arrived, doubted = arrived + len(day), doubted + len(unsure)
            for name, order in ORDERS.items():
                counts[name] += review(engine.in_memory_copy(detached=True), unsure, order, options.labels)
        cells = (f"{one[key]:6}" for one in counts.values() for key in ("labels", "settled", "ham", "spam"))
        print(f"{'/'.join(folder.parts[-2:]):<20}{arrived:7}{doubted:7}{''.join(cells)}", flush=True)


def new_user(past: list[Item]) -> Engine:
    engine = Engine.in_memory(choose())
    ham, spam = ([item for item in past if item.label == label] for label in ("ham", "spam"))
    engine.learn_many(ham[-HAM:] + spam[-SPAM:], origin="training")
    return engine


def review(engine: Engine, unsure: list[Item], order: Order, labels: int) -> Counter[str]:
    """The labels given, the messages settled, and those settled wrongly by their true label."""
    counts: Counter[str] = Counter()
    while unsure and counts["labels"] < labels:
        chosen = order(engine, unsure)[: min(AT_A_TIME, labels - counts["labels"])]
        engine.learn_many([unsure[place] for place in chosen])
        counts["labels"] += len(chosen)
        rest = judged(engine, [item for place, item in enumerate(unsure) if place not in chosen])
        unsure = [item for item, verdict in rest if verdict == "unsure"]
        counts["settled"] += len(rest) - len(unsure)
        counts.update(str(item.label) for item, verdict in rest if verdict not in ("unsure", item.label))
    return counts


def judged(engine: Engine, mail: list[Item]) -> list[tuple[Item, str]]:
    results = zip(mail, engine.classify_many(mail), strict=True)
    return [(item, result.verdict.label) for item, result in results if isinstance(result, Classified)]


if __name__ == "__main__":
    main()
