"""The installed command's accuracy, with its defaults, on tasks laid out as TASK/{train,test}/{ham,spam}/."""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

from harness import SPAMNB, run

from spamnb.engine import Classified
from spamnb.evaluation.metrics import Figures, measure
from spamnb.items import LABELS
from spamnb.verdict import Verdict


def classified(model: Path, *arguments: str | Path) -> list[tuple[str, Verdict]]:
    lines = subprocess.check_output([SPAMNB, "classify", "--format=json", "--model", model, *arguments]).splitlines()
    return [
        (row["source"], Verdict(row["verdict"], row["probability"], row["log_odds"])) for row in map(json.loads, lines)
    ]


def figures_for(task: Path, flags: list[str]) -> Figures:
    with tempfile.TemporaryDirectory() as work:
        model = Path(work, "model.joblib")
        run([SPAMNB, "train", task / "train", "--model", model])
        judged = [
            Classified(source, label, verdict)
            for label in LABELS
            for source, verdict in classified(model, task / "test" / label, *flags)
        ]
    return measure(judged, 0.001)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="+", type=Path)
    parser.add_argument("--false-positive-rate", metavar="SHARE")
    options = parser.parse_args()
    flags = ["--false-positive-rate", options.false_positive_rate] if options.false_positive_rate else []
    print(f"{'task':<12}{'(1-ROCA)%':>10}{'seen':>8}{'lost':>8}{'missed':>8}{'unsure':>8}  calibration error")
    for task in options.tasks:
        figures = figures_for(task, flags)
        kinds = "spam_seen", "ham_lost", "spam_missed", "unsure"
        counts = "".join(f"{figures['verdicts'][kind]['count']:>8}" for kind in kinds)
        ranking = figures["ranking"]["one_minus_roca_percent"]
        print(f"{task.name:<12}{ranking:>10.3f}{counts}  {figures['calibration']['error']:.3f}", flush=True)


if __name__ == "__main__":
    main()
