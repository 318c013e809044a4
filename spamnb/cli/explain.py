"""spamnb explain"""

from typing import Any

import click

from spamnb.cli.shared import common, options, site
from spamnb.cli.shared.base import Command
from spamnb.errors import LimitError, SourceError
from spamnb.items import Envelope, Skip
from spamnb.mail.email import Email
from spamnb.util.display import bar, counted
from spamnb.verdict import UNLIKE_BOTH, Explanation, explanation_record

_BAR_WIDTH = 12
_FEATURE_CHARACTERS = 70
_UNLIKE_BOTH_ADVICE = (
    "spamnb does not mark a message as spam only because it is unfamiliar.\n"
    "Run 'spamnb learn --ham' or 'spamnb learn --spam' on this message, so that spamnb recognises similar mail."
)
_LEGEND = (
    "Log-odds above 0 point to spam, and log-odds below 0 point to ham.\n"
    "The ham and spam columns count the training messages that have the feature."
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
    spamnb explain --id 3f2a9c1e
    spamnb explain --top 25 --format json < mail.txt
    """,
)
@click.argument("path", required=False, type=options.ANY_PATH)
@click.option(
    "--id", "message_id", metavar="ID", help="Explain the message that has this ID in 'spamnb history' or a digest."
)
@options.model
@options.user
@options.output_format("json")
@click.option(
    "--top",
    type=click.IntRange(1),
    default=10,
    metavar="N",
    help="Show N features for spam, and N for ham.  [default: 10]",
)
@options.cutoffs
@options.table
def explain_command(
    path: str | None,
    message_id: str | None,
    model: str | None,
    user: str | None,
    output: str,
    top: int,
    cutoffs: common.CutoffFlags,
    table: dict[str, Any],
) -> None:
    """Show why a message is spam, ham or unsure.

    It gives the reasons in a few sentences, and then a table of the strongest features. A feature is
    something that spamnb counts, such as a word, a phrase or a part of a header.

    With no PATH or --id, it reads one message from standard input.
    """
    if message_id is not None:
        base = click.get_current_context().meta.get("base")
        if path or table or base or any(given is not None for given in (user, *cutoffs)):
            raise click.UsageError(
                "--id uses the settings of the message's account, so it cannot go with a PATH, "
                "--base, --user, a threshold or an option for reading input."
            )
        _write(*_from_mailbox(message_id, model, top), output)
        return
    engine, user = site.open_for_user(user, model, cutoffs)
    engine.require_model(user)
    skipped, explained = common.SkipLog(), 0
    for item in common.read(common.sources_or_stdin([path] if path else []), table, labelled=False):
        if isinstance(item, Skip):
            skipped.add(item)
            continue
        try:
            explanation = engine.explain(Email(item.raw, Envelope(user)), top=top)
        except LimitError as error:
            skipped.add(Skip(item.source, str(error), True))
            continue
        print(end="\n" if explained and output == "text" else "")
        _write(item.source, explanation, output)
        explained += 1
    if skipped.errors:
        click.get_current_context().exit(1)
    if not explained:
        raise SourceError(f"found no message in {path or 'standard input'}")


def _from_mailbox(message_id: str, model: str | None, top: int) -> tuple[str, Explanation]:
    """The whole ID of a saved account's message, and its explanation."""
    from spamnb.accounts.desk import Desk
    from spamnb.config import Config

    opened = Desk(Config(), via="explain", model=model).open(message_id, top=top)
    return opened.entry.id, opened.explanation


def _write(source: str, explanation: Explanation, output: str) -> None:
    if output == "json":
        import json

        print(json.dumps(explanation_record(source, explanation)))
    else:
        _write_text(source, explanation)


def _write_text(source: str, explanation: Explanation) -> None:
    verdict = explanation.verdict
    reason = f" ({verdict.reason})" if verdict.reason else ""
    common.say(f"{source}: {verdict.label}, probability {verdict.probability:.4f}{reason}")
    common.say(explanation.summary)
    if verdict.reason == UNLIKE_BOTH:
        print(_UNLIKE_BOTH_ADVICE)
    for excess in explanation.excesses:
        print(f"The message is {excess}. Normal mail is not built that way.")
    if explanation.decided_by:
        common.say(f"It was judged by {explanation.decided_by}, which looks more like spam than the visible text.")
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
        line(explanation.common_mail, "the table of common mail (word counts that come with spamnb)")
    line(
        explanation.baseline - (explanation.common_mail or 0), "baseline (the starting score, and the message's length)"
    )
    line(verdict.log_odds, "total")
    print(f"\n{_LEGEND}")
    if (base := explanation.base_log_odds) is not None:
        print(f"The base model alone gives {base:+.3f}, and your own training adds {verdict.log_odds - base:+.3f}.")


def _readable(feature: str) -> str:
    kind, _, text = feature[:_FEATURE_CHARACTERS].partition(": ")
    if kind not in _KINDS:
        return feature[:_FEATURE_CHARACTERS]
    if kind in _SHAPED_KINDS:
        return f'{_KINDS[kind]}: "{text}"{" (9 is any digit)" * ("9" in text)}'
    return f"{_KINDS[kind]}: {text}"
