"""spamnb prune"""

import click

from spamnb.cli.shared import common, options
from spamnb.cli.shared.base import Command
from spamnb.util.display import file_size


@click.command("prune", cls=Command, epilog="spamnb prune\nspamnb prune --max-features 500000")
@options.model_alone
@click.option(
    "--min-df",
    type=click.IntRange(1),
    metavar="N",
    help="Drop features that are in fewer than N messages.  [default: 2]",
)
@click.option("--max-features", type=click.IntRange(1), metavar="N", help="Keep only the N most common features.")
def prune_command(model: str | None, min_df: int | None, max_features: int | None) -> None:
    """Make the model smaller by dropping rare features.

    A feature is something that spamnb counts, such as a word or a phrase. The model from before the
    pruning is kept as a backup.
    """
    engine = common.open_engine(model)
    # For the clear error that a missing or damaged model gives.
    engine.admin.sizes()
    size = engine.admin.size()
    outcome = engine.admin.prune(min_df or (1 if max_features else 2), max_features)
    if outcome is None:
        common.say(f"No feature is that rare; {engine.name} is unchanged")
        return
    cost, saved = outcome
    dropped = f"{cost.features_before - cost.features_after:,} of {cost.features_before:,}"
    common.say(
        f"Dropped {dropped} features. The model shrank from {file_size(size)} to {file_size(engine.admin.size())}"
    )
    common.say(f"Those features made up {cost.lost_share:.1%} of the evidence in the training mail")
    if cost.sampled:
        common.say(
            f"Estimated mistakes in {cost.sampled:,} messages, at a threshold of 0.5: "
            f"{cost.mistakes_before:,} before pruning, {cost.mistakes_after:,} after"
        )
    common.say("For messages that were learned before this pruning, 'spamnb unlearn' is now approximate")
    common.tell_saved(saved)
