"""spamnb classify"""

import csv
import json
import os
import sys
from collections.abc import Callable, Sequence
from typing import Any

import click

from spamnb.cli.shared import common, options, site
from spamnb.cli.shared.base import EXIT_CODES, Command, error_exit, warn
from spamnb.errors import SourceError
from spamnb.items import Skip
from spamnb.util.display import printable, spreadsheet_cell
from spamnb.verdict import Verdict, as_record


class _ClassifyCommand(Command):
    """A command whose exit code is a verdict if --exit-code is given."""

    def exits_with_verdict(self, arguments: list[str]) -> bool:
        return any(argument.startswith("--exit-code") for argument in arguments)


@click.command(
    "classify",
    cls=_ClassifyCommand,
    epilog="""
    spamnb classify mail.txt
    spamnb classify --format json ~/Maildir
    spamnb classify --keep-columns comments.csv > classified.csv
    spamnb classify --exit-code < mail.txt && echo spam
    """,
)
@click.argument("paths", nargs=-1, type=options.ANY_PATH, metavar="[PATH]...")
@options.files_from
@options.model
@options.user
@options.output_format("json", "csv")
@click.option("--keep-columns", is_flag=True, help="Print the input table with the verdicts added, as CSV or JSON.")
@options.cutoffs
@click.option(
    "--exit-code",
    is_flag=True,
    help="Exit with 0 if any message is spam, else 2 if any is unsure, else 1. An error gives 3.",
)
@options.table
@options.jobs
@options.scheduler
def classify_command(
    paths: Sequence[str],
    files_from: str | None,
    model: str | None,
    user: str | None,
    output: str,
    keep_columns: bool,
    cutoffs: common.CutoffFlags,
    exit_code: bool,
    table: dict[str, Any],
    jobs: int | None,
) -> None:
    """Classify messages as spam, ham or unsure.

    For each message, it prints the verdict, the probability that the message is spam, and where the
    message is. With no PATH, it reads one message from standard input, or several with --many.
    """
    engine, user = site.open_for_user(user, model, cutoffs)
    if keep_columns:
        table = table | {"many": True}
    items = common.read_given(paths, files_from, table, labelled=False) or iter(())
    kept = None
    if keep_columns:
        from spamnb.cli.kept_columns import KeptColumns

        kept = KeptColumns(output)
        items = kept.watch(items)
    results = engine.classify_many(items, jobs, user=user)
    write = None if kept else _writer(output)
    skipped, verdicts = common.SkipLog(), set()
    # On a terminal the verdicts themselves show progress.
    for result in results if os.isatty(1) else common.with_progress(results, "Classifying"):
        if isinstance(result, Skip):
            skipped.add(result)
        else:
            verdicts.add(result.verdict.label)
            if write:
                write(result.source, result.verdict)
        if kept:
            kept.add(result if isinstance(result, Skip) else result.verdict)
    if kept:
        kept.finish()
    for line in skipped.summary() if verdicts or not skipped.errors else ():
        warn(line)
    context = click.get_current_context()
    if skipped.errors:
        context.exit(error_exit(context))
    if exit_code:
        if not verdicts:
            raise SourceError("found no message to classify")
        context.exit(next(EXIT_CODES[label] for label in ("spam", "unsure", "ham") if label in verdicts))


def _writer(output: str) -> Callable[[str, Verdict], object]:
    if output == "json":
        return lambda source, verdict: print(json.dumps(as_record(source, verdict)))
    if output == "csv":
        rows = csv.writer(sys.stdout, lineterminator="\n")
        rows.writerow(("source", "verdict", "probability", "log_odds", "reason"))
        return lambda source, verdict: rows.writerow((source if source == "-" else spreadsheet_cell(source), *verdict))
    return _write_text


def _write_text(source: str, verdict: Verdict) -> None:
    reason = f"  ({verdict.reason})" if verdict.reason else ""
    print(f"{verdict.label:<6}  {verdict.probability:.4f}  {printable(source)}{reason}")
