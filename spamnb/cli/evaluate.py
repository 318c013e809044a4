"""spamnb eval"""

import json
import os
from collections.abc import Iterable, Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from spamnb.choices import ALGORITHMS, ARRIVING
from spamnb.cli.shared import common, options
from spamnb.cli.shared.base import Command, warn
from spamnb.errors import SourceError, SpamnbError, how_to_install
from spamnb.items import Item, Skip
from spamnb.sources.request import STDIN, Source, recall
from spamnb.util.display import counted

if TYPE_CHECKING:
    from spamnb.engine import Engine
    from spamnb.evaluation.corpus_index import Case

_SHARE = options.Number(0, 1, min_open=True, max_open=True)
_FILE = click.Path(dir_okay=False, path_type=Path)
# The report names the threshold for this false-positive rate, unless another is given.
_USUAL_RATE = 0.001
_USUAL_SPLIT = 0.2


class _Request(NamedTuple):
    """The mail to evaluate on, how to read it, and the model's settings."""

    sources: list[Source]
    table: dict[str, Any]
    settings: dict[str, Any]


@click.command(
    "eval",
    cls=Command,
    epilog="""
    spamnb eval --split 0.2
    spamnb eval ham/ spam/ --folds 5 --compare
    spamnb eval ~/Maildir ~/Maildir/.Junk --online --report eval.html
    """,
)
@options.labelled_paths
@options.model
@click.option("--split", type=_SHARE, metavar="SHARE", help="The share of the mail to test on.  [default: 0.2]")
@click.option("--seed", type=int, default=0, metavar="N", help="The random seed for the split.  [default: 0]")
@click.option(
    "--folds",
    type=click.IntRange(2),
    metavar="K",
    help="Cross-validate: split the mail into K parts, and test on each.",
)
@click.option("--by-date", is_flag=True, help="Train on the older ham and spam, and test on the newer.")
@click.option("--online", is_flag=True, help="Replay the mail by date: classify each message, then learn it.")
@click.option("--corrections-only", is_flag=True, help="With --online, learn only after a wrong or unsure verdict.")
@click.option("--compare", is_flag=True, help="Run every algorithm on the same split.")
@click.option("--report", type=_FILE, help="Also write an HTML page with charts.")
@click.option("--predictions", type=_FILE, help="Also write each tested message's label and score, as CSV.")
@options.output_format("json")
@options.cutoffs
@options.settings
@options.table
@options.jobs
@options.scheduler
def eval_command(
    labelled: common.LabelledPaths,
    model: str | None,
    split: float | None,
    seed: int,
    folds: int | None,
    by_date: bool,
    online: bool,
    corrections_only: bool,
    compare: bool,
    report: Path | None,
    predictions: Path | None,
    output: str,
    cutoffs: common.CutoffFlags,
    settings: dict[str, Any],
    table: dict[str, Any],
    jobs: int | None,
) -> None:
    """Measure how well spamnb does on your mail.

    spamnb trains a temporary model on one part of the mail, and tests it on the rest. Your saved model is
    never changed. If you give no paths, spamnb uses the mail and settings that your model was trained with,
    or else the folders ./ham and ./spam.
    """
    from spamnb.config import Config
    from spamnb.engine import choose
    from spamnb.evaluation import metrics, terminal, trials
    from spamnb.evaluation import predictions as prediction_table
    from spamnb.text.leaks import LeakFinder

    if folds and (by_date or split):
        raise click.UsageError("--folds cannot be combined with --split or --by-date.")
    if online and (folds or by_date or split):
        raise click.UsageError("--online cannot be combined with --split, --folds or --by-date.")
    if corrections_only and not online:
        raise click.UsageError("--corrections-only needs --online.")
    asked = Config().cutoffs(*cutoffs)
    *_, rate_flag = cutoffs
    wanted_rate = rate_flag or asked.false_positive_rate or _USUAL_RATE
    if report:
        _check_report(report)
    if predictions:
        prediction_table.check_target(predictions)
    request = _request(common.labelled_sources(labelled), common.open_engine(model), table, settings)
    chosen = choose(**request.settings)

    def reread(doing: str) -> Iterator[Item | Skip]:
        return common.with_progress(common.read(request.sources, request.table, labelled=True), doing)

    leaks = LeakFinder()
    cases, repeats, has_missed_mail = _index(leaks.watch(reread("Reading")), jobs)
    by_source = {case.source: case for case in cases}
    trial: trials.Trial
    if online:
        trial = trials.Online(reread, cases, jobs, common.with_progress, corrections_only=corrections_only)
    else:
        trial = trials.HeldOut(reread, cases, jobs, *_test_sets(cases, split or _USUAL_SPLIT, seed, folds, by_date))

    outcome = trial.run(chosen, asked)
    if outcome.caveat:
        warn(f"warning: {outcome.caveat}")
    measured = metrics.measure(outcome.judged, wanted_rate, by_source) | outcome.figures
    figures = {
        "method": f"Tested the {chosen.algorithm} algorithm with {chosen.features} features on {trial.method}",
        "settings": chosen._asdict(),
        "cutoffs": {name: value for name, value in outcome.cutoffs._asdict().items() if value is not None},
        "messages": len(cases),
        "repeats": repeats,
        "tested": len(outcome.judged),
        **measured,
    }
    if compare:
        figures["comparison"] = {chosen.algorithm: measured}
        for algorithm in (name for name in ALGORITHMS if name != chosen.algorithm):
            other = _with_algorithm(chosen._asdict(), algorithm)
            other["alpha"] = settings.get("alpha")
            rival = trial.run(choose(**other), asked)
            figures["comparison"][algorithm] = metrics.measure(rival.judged, wanted_rate, by_source) | rival.figures
    print(json.dumps(figures) if output == "json" else "\n".join(terminal.lines(figures)))
    if chosen.features == "mail":
        for leak in leaks.warnings():
            warn(f"warning: these figures may be far too good. {leak}")
    if predictions:
        prediction_table.write(predictions, outcome.judged, by_source)
        warn(f"wrote {predictions}")
    if report:
        from spamnb.evaluation.report import page

        report.write_text(page(outcome.judged, figures), "utf-8")
        warn(f"wrote {report}")
    if has_missed_mail:
        raise SourceError("the mail named above could not be opened, so these figures do not include it")


def _index(items: Iterable[Item | Skip], jobs: int | None) -> "tuple[list[Case], int, bool]":
    """The distinct messages, the number of repeats, and whether any mail was missed. Says what was left out."""
    from spamnb.evaluation import corpus_index
    from spamnb.sources.containers import Missed

    cases, repeats, skipped = corpus_index.build(items, jobs)
    log = common.SkipLog()
    for skip in skipped:
        log.add(skip)
    for line in log.summary():
        warn(line)
    if repeats:
        warn(f"Skipped {counted(repeats, 'duplicate')}: each message counts only once")
    return cases, repeats, any(isinstance(skip, Missed) for skip in skipped)


def _with_algorithm(settings: dict[str, Any], algorithm: str | None) -> dict[str, Any]:
    """The settings for another algorithm, without what suits only the first."""
    if algorithm in (None, settings["algorithm"]):
        return settings
    prior = None if settings["prior"] == ARRIVING else settings["prior"]
    return settings | {"algorithm": algorithm, "alpha": None, "prior": prior}


def _check_report(report: Path) -> None:
    # The extension also keeps a typing mistake from overwriting a model or a message.
    if report.suffix.lower() not in (".html", ".htm") or not report.parent.is_dir():
        raise click.UsageError("--report takes a name that ends in .html, in a folder that exists.")
    if not find_spec("matplotlib"):
        raise SpamnbError(f"--report needs matplotlib: {how_to_install('plot')}")


def _request(sources: list[Source], engine: "Engine", table: dict[str, Any], settings: dict[str, Any]) -> _Request:
    if any(source.path == STDIN for source in sources):
        raise click.UsageError("eval reads its mail more than once, so it cannot take standard input.")
    if sources:
        return _Request(sources, table, settings)
    if engine.admin.exists():
        saved = engine.admin.metadata()
        settings = _with_algorithm(saved.settings._asdict(), settings.get("algorithm")) | settings
        if saved.trained_from:
            sources, saved_table = recall(saved.trained_from)
            missing = next((path for path, _ in sources if not os.path.exists(path)), None)
            if missing is None:
                return _Request(sources, saved_table | table, settings)
            warn(f"the model was trained from {missing}, which no longer exists. Trying ./ham and ./spam instead")
    if not (os.path.exists("ham") and os.path.exists("spam")):
        raise SourceError("found no ./ham and ./spam folders: name the mail to test on, as in 'spamnb eval HAM SPAM'")
    return _Request([Source("ham", "ham"), Source("spam", "spam")], table, settings)


def _test_sets(
    cases: "list[Case]", share: float, seed: int, folds: int | None, by_date: bool
) -> "tuple[list[list[Case]], str]":
    """The messages to test on, and how they were chosen."""
    from spamnb.evaluation import splits

    if folds:
        return splits.in_folds(cases, folds, seed), f"all {len(cases):,} messages, in {folds} folds (seed {seed})"
    test = splits.by_date(cases, share) if by_date else splits.at_random(cases, share, seed)
    how = "the newest ham and spam" if by_date else f"seed {seed}"
    return [test], f"{len(test):,} of {len(cases):,} messages ({how}), after training on the rest"
