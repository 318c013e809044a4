"""spamnb eval"""

import os
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from spamnb.choices import ALGORITHMS
from spamnb.cli import common, options
from spamnb.cli.base import Command, warn
from spamnb.display import counted
from spamnb.errors import SourceError, SpamnbError
from spamnb.sources.request import STDIN, Source, recall

if TYPE_CHECKING:
    from spamnb.engine.engine import Engine
    from spamnb.evaluation.corpus_index import Case

_SHARE = options.Number(0, 1, min_open=True, max_open=True)


class _Request(NamedTuple):
    sources: list[Source]
    table: dict[str, Any]
    settings: dict[str, Any]


@click.command(
    "eval",
    cls=Command,
    epilog="""
    spamnb eval --split 0.2
    spamnb eval ham/ spam/ --folds 5 --compare
    spamnb eval ~/Maildir ~/Maildir/.Junk --by-date --report eval.html
    """,
)
@options.labelled_paths
@options.model
@click.option("--split", type=_SHARE, metavar="SHARE", help="The share of the mail to test on.  [default: 0.2]")
@click.option("--seed", type=int, default=0, metavar="N", help="Chooses the split.  [default: 0]")
@click.option("--folds", type=click.IntRange(2), metavar="K", help="Test on all the mail, a K-th at a time.")
@click.option("--by-date", is_flag=True, help="Train on each class's older mail and test on its newer.")
@click.option("--compare", is_flag=True, help="Run every algorithm on the same split.")
@click.option(
    "--false-positive-rate", type=_SHARE, default=0.001, metavar="SHARE", help="Find its cut-off.  [default: 0.001]"
)
@click.option("--report", type=click.Path(dir_okay=False, path_type=Path), help="Also write an HTML page with charts.")
@options.output_format("json")
@options.cutoffs
@options.settings
@options.table
@options.jobs
def eval_command(
    labelled: common.LabelledPaths,
    model: str | None,
    split: float | None,
    seed: int,
    folds: int | None,
    by_date: bool,
    compare: bool,
    false_positive_rate: float,
    report: Path | None,
    output: str,
    cutoffs: common.CutoffFlags,
    settings: dict[str, Any],
    table: dict[str, Any],
    jobs: int | None,
) -> None:
    """Measure how well spamnb does on your mail.

    Trains on one part of the mail and tests on the rest; the saved model is never changed. With no
    paths, uses the mail and settings that the model was trained with, or else ./ham and ./spam.
    """
    import json

    from spamnb.config import Config
    from spamnb.engine.settings import choose
    from spamnb.evaluation import corpus_index, cross_validation, metrics, terminal

    if folds and (by_date or split):
        raise click.UsageError("--folds cannot be combined with --split or --by-date.")
    config = Config()
    chosen_cutoffs = config.cutoffs(*cutoffs)
    if report:
        _check_report(report)
    request = _request(common.labelled_sources(labelled), common.open_engine(model), table, settings)
    chosen = choose(**request.settings)

    def reread(doing: str) -> Any:
        return common.with_progress(common.read(request.sources, request.table, labelled=True), doing)

    cases, repeats, skipped = corpus_index.build(reread("Reading"), jobs)
    log = common.SkipLog()
    for skip in skipped:
        log.add(skip)
    for line in log.summary() + [f"Skipped {counted(repeats, 'repeat')}: a message counts once"] * bool(repeats):
        warn(line)
    test_sets, method = _test_sets(cases, split or 0.2, seed, folds, by_date)

    judged = cross_validation.run(reread, cases, test_sets, chosen, chosen_cutoffs, jobs)
    measured = metrics.measure(judged, false_positive_rate)
    figures = {
        "method": f"Tested {chosen.algorithm} with {chosen.features} features on {method}",
        "settings": chosen._asdict(),
        "cutoffs": chosen_cutoffs._asdict(),
        "messages": len(cases),
        "repeats": repeats,
        "tested": len(judged),
        **measured,
    }
    if compare:
        figures["comparison"] = {chosen.algorithm: measured}
        for algorithm in (name for name in ALGORITHMS if name != chosen.algorithm):
            changed: dict[str, Any] = {"algorithm": algorithm, "alpha": settings.get("alpha")}
            other = choose(**request.settings | changed)
            verdicts = cross_validation.run(reread, cases, test_sets, other, chosen_cutoffs, jobs)
            figures["comparison"][algorithm] = metrics.measure(verdicts, false_positive_rate)
    print(json.dumps(figures) if output == "json" else "\n".join(terminal.lines(figures)))
    if report:
        from spamnb.evaluation.report import page

        report.write_text(page(judged, figures), "utf-8")
        warn(f"wrote {report}")


def _check_report(report: Path) -> None:
    # The extension also keeps a slip of the fingers from writing over a model or a message.
    if report.suffix.lower() not in (".html", ".htm") or not report.parent.is_dir():
        raise click.UsageError("--report takes a name that ends in .html, in a folder that exists.")
    if not find_spec("matplotlib"):
        raise SpamnbError("--report needs matplotlib: in spamnb's source folder, run pip install '.[plot]'")


def _request(sources: list[Source], engine: "Engine", table: dict[str, Any], settings: dict[str, Any]) -> _Request:
    if any(source.path == STDIN for source in sources):
        raise click.UsageError("eval reads its mail more than once, so it cannot take standard input.")
    if sources:
        return _Request(sources, table, settings)
    if engine.store.exists():
        saved = engine.metadata()
        keeps_alpha = settings.get("algorithm", saved.settings.algorithm) == saved.settings.algorithm
        settings = saved.settings._asdict() | ({} if keeps_alpha else {"alpha": None}) | settings
        if saved.trained_from:
            sources, saved_table = recall(saved.trained_from)
            missing = next((path for path, _ in sources if not os.path.exists(path)), None)
            if missing is None:
                return _Request(sources, saved_table | table, settings)
            warn(f"the model was trained from {missing}, which is gone; looking for ./ham and ./spam")
    if not (os.path.exists("ham") and os.path.exists("spam")):
        raise SourceError("there is no ./ham and ./spam: name the mail to test on, as in 'spamnb eval HAM SPAM'")
    return _Request([Source("ham", "ham"), Source("spam", "spam")], table, settings)


def _test_sets(
    cases: "list[Case]", share: float, seed: int, folds: int | None, by_date: bool
) -> "tuple[list[list[Case]], str]":
    """The messages to test on, and how they were chosen."""
    from spamnb.evaluation import splits

    if folds:
        return splits.in_folds(cases, folds, seed), f"all {len(cases):,} messages, in {folds} folds (seed {seed})"
    test = splits.by_date(cases, share) if by_date else splits.at_random(cases, share, seed)
    how = "the newest of each class" if by_date else f"seed {seed}"
    return [test], f"{len(test):,} of {len(cases):,} messages ({how}), after training on the rest"
