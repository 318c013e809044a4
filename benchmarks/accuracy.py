"""The installed command's accuracy, with its defaults, on tasks laid out as TASK/{train,test}/{ham,spam}/."""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

from harness import SPAMNB, run

from spamnb.engine.engine import Classified
from spamnb.evaluation.metrics import Figures, measure
from spamnb.items import LABELS
from spamnb.verdict import Verdict


def figures_for(task: Path) -> Figures:
    judged = []
    with tempfile.TemporaryDirectory() as work:
        model = Path(work, "model.joblib")
        run([SPAMNB, "train", task / "train", "--model", model])
        for label in LABELS:
            lines = subprocess.check_output(
                [SPAMNB, "classify", "--format=json", "--model", model, task / "test" / label]
            )
            for row in map(json.loads, lines.splitlines()):
                judged.append(
                    Classified(row["source"], label, Verdict(row["verdict"], row["probability"], row["log_odds"]))
                )
    return measure(judged, 0.001)


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("tasks", nargs="+", type=Path)
    print(f"{'task':<12}{'(1-ROCA)%':>10}{'lost':>8}{'missed':>8}{'unsure':>8}  calibration error")
    for task in options.parse_args().tasks:
        figures = figures_for(task)
        counts = "".join(f"{figures['verdicts'][kind]['count']:>8}" for kind in ("ham_lost", "spam_missed", "unsure"))
        ranking = figures["ranking"]["one_minus_roca_percent"]
        print(f"{task.name:<12}{ranking:>10.3f}{counts}  {figures['calibration']['error']:.3f}", flush=True)


if __name__ == "__main__":
    main()
