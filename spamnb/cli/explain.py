"""spamnb explain"""

from typing import Any

import click

from spamnb.cli.shared import common, options
from spamnb.cli.shared.base import Command
from spamnb.errors import LimitError, SourceError
from spamnb.items import Skip
from spamnb.util.display import bar, counted
from spamnb.verdict import UNLIKE_BOTH, Explanation, explanation_record

_BAR_WIDTH = 12
_FEATURE_CHARACTERS = 70
_UNLIKE_BOTH_ADVICE = (
    "Being unfamiliar does not make it spam, so it is kept.\n"
    "Run 'spamnb learn --ham' or 'spamnb learn --spam' on it, and mail like it will be known."
)
# For the kinds of feature whose names say little.
_KINDS = {
    "pair": "phrase",
    "run": "characters in a row",
    "opening": "word near the start",
    "opening pair": "phrase near the start",
    "characters": "characters near the start",
    "subject": "in the subject",
    "subject opens": "early in the subject",
    "number shape": "a number like",
    "header shape": "a header shaped like",
}
# In these a 9 stands for any digit.
_SHAPED_KINDS = ("pair", "opening pair")


@click.command(
    "explain",
    cls=Command,
    epilog="""
    spamnb explain mail.txt
    spamnb explain --top 25 --format json < mail.txt
    """,
)
@click.argument("path", required=False, type=options.ANY_PATH)
@options.model
@options.output_format("json")
@click.option(
    "--top", type=click.IntRange(1), default=10, metavar="N", help="Features to show each way.  [default: 10]"
)
@options.cutoffs
@options.table
def explain_command(
    path: str | None, model: str | None, output: str, top: int, cutoffs: common.CutoffFlags, table: dict[str, Any]
) -> None:
    """Show the evidence behind a verdict.

    With no PATH, standard input is one message. Each line gives what a feature adds to the log-odds
    of spam, and how many learned ham and spam hold it.
    """
    import json

    engine = common.open_engine(model, cutoffs)
    engine.require_model()
    skipped, explained = common.SkipLog(), 0
    for item in common.read(common.sources_or_stdin([path] if path else []), table, labelled=False):
        if isinstance(item, Skip):
            skipped.add(item)
            continue
        try:
            explanation = engine.explain(item.raw, top=top)
        except LimitError as error:
            skipped.add(Skip(item.source, str(error), True))
            continue
        if output == "json":
            print(json.dumps(explanation_record(item.source, explanation)))
        else:
            print(end="\n" if explained else "")
            _write_text(item.source, explanation)
        explained += 1
    if skipped.errors:
        click.get_current_context().exit(1)
    if not explained:
        raise SourceError(f"found no message in {path or 'standard input'}")


def _write_text(source: str, explanation: Explanation) -> None:
    verdict = explanation.verdict
    reason = f" ({verdict.reason})" if verdict.reason else ""
    common.say(f"{source}: {verdict.label}, probability {verdict.probability:.4f}{reason}")
    common.say(explanation.summary)
    if verdict.reason == UNLIKE_BOTH:
        print(_UNLIKE_BOTH_ADVICE)
    for excess in explanation.excesses:
        print(f"It is {excess}. Honest mail has no need of that.")
    if explanation.decided_by:
        common.say(f"It was judged by {explanation.decided_by}. That looks more like spam than the shown text does.")
    strongest = max((abs(piece.contribution) for piece in explanation.evidence), default=1)

    def line(contribution: float, text: str, middle: str = "") -> None:
        common.say(f"{contribution:+8.3f}  {middle:{_BAR_WIDTH + 14}}  {text}")

    print(f"\nlog-odds  {'':{_BAR_WIDTH}}    ham   spam  evidence")
    for feature, contribution, ham, spam, own_ham, own_spam in explanation.evidence:
        drawn = bar(abs(contribution) / strongest, _BAR_WIDTH, "█" if contribution > 0 else "░")
        own = f" (yours: {own_ham} ham, {own_spam} spam)" if own_ham or own_spam else ""
        line(contribution, _readable(feature) + own, f"{drawn}{ham:7}{spam:7}")
    line(explanation.rest, counted(explanation.rest_features, "weaker feature"))
    if explanation.common_mail is not None:
        line(explanation.common_mail, "the table of common mail")
    line(explanation.baseline - (explanation.common_mail or 0), "baseline")
    line(verdict.log_odds, "total")
    if (base := explanation.base_log_odds) is not None:
        print(f"\nThe base says {base:+.3f}, and your own lessons add {verdict.log_odds - base:+.3f}.")


def _readable(feature: str) -> str:
    kind, _, text = feature[:_FEATURE_CHARACTERS].partition(": ")
    if kind not in _KINDS:
        return feature[:_FEATURE_CHARACTERS]
    if kind in _SHAPED_KINDS:
        return f'{_KINDS[kind]}: "{text}"{" (9 is any digit)" * ("9" in text)}'
    return f"{_KINDS[kind]}: {text}"
