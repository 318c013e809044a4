"""Options that several commands share."""

import functools
import math
from collections.abc import Callable
from typing import Any

import click

from spamnb.choices import ALGORITHMS, ARRIVING, FEATURE_SETS, PRIORS
from spamnb.sources.request import INPUTS

Function = Callable[..., Any]
Decorator = Callable[[Function], Function]


class Number(click.FloatRange):
    """A range that also refuses 'nan', which passes every comparison."""

    name = "number"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        if not math.isfinite(number):
            self.fail(f"{value} is not a finite number.", param, ctx)
        return number


def bundle(name: str, make: Function, **options: Decorator) -> Decorator:
    """Return a decorator that adds the options, and passes `make(**values)` to the command as the argument `name`."""

    def decorate(command: Function) -> Function:
        @functools.wraps(command)
        def bundled(**values: Any) -> Any:
            chosen = {key: values.pop(key) for key in options}
            return command(**values, **{name: make(**chosen)})

        decorated: Function = bundled
        for option in reversed(options.values()):
            decorated = option(decorated)
        return decorated

    return decorate


def _choice(flag: str, choices: tuple[str, ...], text: str) -> Decorator:
    return click.option(flag, type=click.Choice(choices, case_sensitive=False), help=f"{text}  [default: {choices[0]}]")


def _known_encoding(ctx: click.Context, param: click.Parameter, name: str | None) -> str | None:
    try:
        if name is not None:
            "".encode(name)
    except LookupError:
        raise click.BadParameter(f"{name!r} is not a known encoding; try utf-8, utf-16 or cp1252.") from None
    return name


def _given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value not in (None, ())}


def _settings(stop_words: str | None, **values: Any) -> dict[str, Any]:
    if stop_words is None:
        return _given(**values)
    if stop_words.lower() == "english":
        return _given(stop_words="english", **values)
    from spamnb.mail.charsets import decode

    with open(stop_words, "rb") as stream:
        lines = decode(stream.read()).splitlines()
    return _given(stop_words=[line.partition("#")[0] for line in lines], **values)


def output_format(*formats: str) -> Decorator:
    """Return the --format option, which offers text and these formats."""
    kind = click.Choice(("text", *formats), case_sensitive=False)
    return click.option("--format", "output", type=kind, default="text", show_default=True, help="The output format.")


ANY_PATH = click.Path(readable=False, allow_dash=True)

model_alone = click.option(
    "--model",
    type=click.Path(readable=False),
    help="The model file, or a Redis URL.  "
    "[default: $SPAMNB_MODEL, else from the settings file, else a file in your data folder]",
)
_base = click.option(
    "--base",
    type=click.Path(readable=False),
    expose_value=False,
    callback=lambda context, _, path: context.meta.update(base=path),
    help="A shared base model, whose training is used together with that of --model.  "
    "[default: $SPAMNB_BASE, else from the settings file]",
)


def model(command: Function) -> Function:
    """Add --model and --base. `common.open_engine` reads --base from the context, so commands do not pass it on."""
    return model_alone(_base(command))


user_models = click.option(
    "--user-models",
    metavar="FOLDER|URL",
    expose_value=False,
    callback=lambda context, _, location: context.meta.update(user_models=location),
    help="Where a server keeps its user models.  [default: from the settings file]",
)


def user(command: Function) -> Function:
    """Add --user and --user-models. `site.Users` reads the second from the context."""
    text = "On a server, use this user's model. The site's model is its base model."
    return click.option("--user", metavar="NAME", help=text)(user_models(command))


jobs = click.option(
    "--jobs", type=click.IntRange(1, 256), metavar="N", help="Use at most N processor cores.  [default: all]"
)
files_from = click.option(
    "--files-from",
    type=ANY_PATH,
    metavar="FILE",
    help="Also read the paths listed in FILE, one per line or NUL-separated. Use - for standard input.",
)


def scheduler(command: Function) -> Function:
    """Add --scheduler, which runs the command's batches on a Dask cluster. The command must also have --jobs."""

    @functools.wraps(command)
    def on_cluster(scheduler: str | None, **values: Any) -> Any:
        if not scheduler:
            return command(**values)
        if values["jobs"]:
            raise click.UsageError("--jobs cannot be combined with --scheduler, because the cluster does the work.")
        from spamnb.util.cluster import connected

        with connected(scheduler):
            return command(**values)

    return click.option("--scheduler", metavar="ADDRESS", help="Analyse the messages on the Dask cluster at ADDRESS.")(
        on_cluster
    )


cutoffs = bundle(
    "cutoffs",
    lambda ham_cutoff, spam_cutoff, false_positive_rate: (ham_cutoff, spam_cutoff, false_positive_rate),
    ham_cutoff=click.option(
        "--ham-cutoff",
        type=Number(0, 1),
        help="The ham threshold: mail with a spam probability up to this is ham.  [default: 0.2]",
    ),
    spam_cutoff=click.option(
        "--spam-cutoff",
        type=Number(0, 1),
        help="The spam threshold: mail with at least this spam probability is spam.  [default: 0.99]",
    ),
    false_positive_rate=click.option(
        "--false-positive-rate",
        type=Number(0, 1, min_open=True, max_open=True),
        metavar="SHARE",
        help="The share of ham that may be wrongly called spam, such as 0.001. "
        "spamnb chooses the spam threshold to match, unless you set one.",
    ),
)
input_kind = click.option(
    "--input",
    type=click.Choice(INPUTS, case_sensitive=False),
    help="Read each message as mail with headers, or as plain text with none.  [default: auto]",
)
table = bundle(
    "table",
    _given,
    input=input_kind,
    many=click.option(
        "--many", is_flag=True, default=None, help="Read many messages from standard input: an mbox, table or archive."
    ),
    text_column=click.option(
        "--text-column", metavar="NAME", help="The table column that holds the text: a heading, or a number from 1."
    ),
    label_column=click.option(
        "--label-column", metavar="NAME", help="The table column that holds the labels: a heading, or a number from 1."
    ),
    spam_label=click.option(
        "--spam-label",
        metavar="TEXT",
        multiple=True,
        help="A value in the label column that means spam. May be repeated.",
    ),
    encoding=click.option(
        "--encoding",
        metavar="NAME",
        callback=_known_encoding,
        help="The character encoding of a table.  [default: detected]",
    ),
)
settings = bundle(
    "settings",
    _settings,
    algorithm=_choice("--algorithm", ALGORITHMS, "The type of Naive Bayes model."),
    features=_choice(
        "--features", FEATURE_SETS, "'mail' uses words, headers, links and layout. 'words' uses only words."
    ),
    alpha=click.option(
        "--alpha",
        type=Number(1e-100, 1e100),
        metavar="NUMBER",
        help="The smoothing constant, added to each count.  [default: 0.002 if weighted, else 1]",
    ),
    prior=click.option(
        "--prior",
        type=click.Choice((ARRIVING, *PRIORS), case_sensitive=False),
        help="How to estimate the share of spam before a message is read.  "
        "[default: arriving if weighted, else empirical]",
    ),
    stop_words=click.option(
        "--stop-words", metavar="english|FILE", help="Words to ignore: a built-in English list, or those in FILE."
    ),
    min_df=click.option(
        "--min-df",
        type=click.IntRange(1),
        metavar="N",
        help="Ignore features (such as words) found in fewer than N messages.",
    ),
    max_features=click.option(
        "--max-features", type=click.IntRange(1), metavar="N", help="Use only the N most common features."
    ),
    common_mail=click.option(
        "--common-mail/--no-common-mail",
        default=None,
        help="Use the built-in table of common mail, which keeps unfamiliar mail out of Junk.  [default: yes]",
    ),
)
labelled_paths = bundle(
    "labelled",
    lambda paths, ham, spam: (paths, ham, spam),
    paths=click.argument("paths", nargs=-1, type=ANY_PATH, metavar="[HAM SPAM | LABELLED]"),
    ham=click.option(
        "--ham", multiple=True, type=ANY_PATH, help="A file or folder of ham (wanted mail). May be repeated."
    ),
    spam=click.option("--spam", multiple=True, type=ANY_PATH, help="A file or folder of spam. May be repeated."),
)
