"""spamnb info"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from spamnb.cli import common, options
from spamnb.cli.base import Command
from spamnb.display import counted, file_size

if TYPE_CHECKING:
    from spamnb.model.model import Model

_WORDS = 15
_THIN_CLASS = 200
_LOPSIDED = 10


@click.command("info", cls=Command, epilog="spamnb info\nspamnb info --format json")
@options.model
@options.output_format("json")
def info_command(model: str | None, output: str) -> None:
    """Describe the model, and what would improve it."""
    import json

    from spamnb.model import file

    path = common.model_path(model)
    facts = _facts(file.load(path), path)
    if output == "json":
        print(json.dumps(facts))
        return
    settings = facts["settings"] | {"stop_words": len(facts["settings"]["stop_words"]) or None}
    pruned = f" ({facts['pruned_features']:,} more were pruned)" if facts["pruned_features"] else ""
    for name, value in (
        ("Model", facts["path"]),
        ("Size", file_size(facts["bytes"])),
        ("Messages", f"{facts['ham']:,} ham, {facts['spam']:,} spam"),
        ("Features", f"{facts['features']:,}{pruned}"),
        ("Settings", ", ".join(f"{name.replace('_', '-')} {value}" for name, value in settings.items() if value)),
        ("Ham words", ", ".join(word["word"] for word in facts["ham_words"])),
        ("Spam words", ", ".join(word["word"] for word in facts["spam_words"])),
        *(("Advice", advice) for advice in facts["advice"]),
    ):
        common.say(f"{name + ':':<12}{value}")


def _facts(model: "Model", path: Path) -> dict[str, Any]:
    from spamnb.model.upkeep import telling_words

    ham, spam = model.ledger.sizes()
    ham_words, spam_words = (
        [{"word": word.feature, "ham": word.ham, "spam": word.spam} for word in words]
        for words in telling_words(model, _WORDS)
    )
    return {
        "path": str(path.absolute()),
        "bytes": path.stat().st_size,
        "ham": ham,
        "spam": spam,
        "features": len(model.counts.keys),
        "pruned_features": model.pruned_features,
        "settings": model.settings._asdict(),
        "ham_words": ham_words,
        "spam_words": spam_words,
        "advice": _advice(ham, spam),
    }


def _advice(ham: int, spam: int) -> list[str]:
    advice = [
        f"Only {counted(size, label + ' message')}: expect many unsure verdicts until there are about {_THIN_CLASS}. "
        f"Add more with 'spamnb learn --{label}'."
        for label, size in (("ham", ham), ("spam", spam))
        if size < _THIN_CLASS
    ]
    if 0 < _LOPSIDED * ham < spam:
        advice.append("The classes are lopsided towards spam, which puts ham at risk. Learn more ham.")
    if 0 < _LOPSIDED * spam < ham:
        advice.append("The classes are lopsided towards ham, so new kinds of spam will get through. Learn more spam.")
    return advice
