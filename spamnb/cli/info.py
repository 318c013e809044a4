"""spamnb info"""

import json
from typing import Any

import click

from spamnb.cli.shared import common, options, site
from spamnb.cli.shared.base import Command
from spamnb.util.display import file_size


@click.command("info", cls=Command, epilog="spamnb info\nspamnb info --format json")
@options.model
@options.user
@options.output_format("json")
def info_command(model: str | None, user: str | None, output: str) -> None:
    """Show what the model has learned, and how to improve it.

    Features are the things that spamnb counts, such as words, phrases and parts of headers. The ham
    words and the spam words are the words that are most typical of your ham and of your spam. The
    settings are the options that 'spamnb train' was run with.
    """
    engine, user = site.open_for_user(user, model)
    facts = engine.admin.summary(user)
    if output == "json":
        print(json.dumps(facts))
        return
    settings = facts["settings"] | {"stop_words": len(facts["settings"]["stop_words"]) or None}
    settings["common_mail"] = f"table {facts['common_mail_table']}" if facts["common_mail_table"] else "none"
    pruned = f" ({facts['pruned_features']:,} more were pruned)" if facts["pruned_features"] else ""
    rows = [
        ("Model", facts["path"]),
        ("Size", file_size(facts["bytes"])),
        ("Messages", f"{facts['ham']:,} ham, {facts['spam']:,} spam"),
    ]
    if "base" in facts:
        rows.append(("Base", _base_line(facts["base"])))
    rows += [
        ("Features", f"{facts['features']:,} words, phrases and other details{pruned}"),
        ("Settings", ", ".join(f"{name.replace('_', '-')} {value}" for name, value in settings.items() if value)),
        ("Ham words", ", ".join(word["word"] for word in facts["ham_words"])),
        ("Spam words", ", ".join(word["word"] for word in facts["spam_words"])),
    ]
    if facts["expectation"]:
        rows.append(("Forecast", facts["expectation"]))
    rows += [("Advice", advice) for advice in facts["advice"]]
    rows += [("Warning", warning) for warning in facts.get("warnings", ())]
    for name, value in rows:
        common.say(f"{name + ':':<12}{value}")


def _base_line(base: dict[str, Any]) -> str:
    return f"{base['path']}, with {base['ham']:,} ham, {base['spam']:,} spam and {base['features']:,} features"
