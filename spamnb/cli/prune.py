"""spamnb prune"""

import click

from spamnb.cli.shared import common, options
from spamnb.cli.shared.base import Command
from spamnb.util.display import file_size


@click.command("prune", cls=Command, epilog="spamnb prune\nspamnb prune --max-features 500000")
@options.model_alone
@click.option("--min-df", type=click.IntRange(1), metavar="N", help="Drop features in fewer messages.  [default: 2]")
@click.option("--max-features", type=click.IntRange(1), metavar="N", help="Keep only this many, the commonest.")
def prune_command(model: str | None, min_df: int | None, max_features: int | None) -> None:
    """Shrink the model by dropping rare features.

    The model as it was is kept as a backup.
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
    common.say(f"Dropped {dropped} features: {file_size(size)} to {file_size(engine.admin.size())}")
    common.say(f"Cost: they were {cost.lost_share:.1%} of the evidence in the learned mail")
    if cost.sampled:
        common.say(
            f"Cost: of {cost.sampled:,} learned messages, each scored as if new, {cost.mistakes_after:,} now fall on "
            f"the wrong side of 0.5; {cost.mistakes_before:,} did before"
        )
    common.say("Unlearning a message from before now is no longer exact; no count will go below zero")
    common.tell_saved(saved)
