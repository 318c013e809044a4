"""spamnb-bogofilter: bogofilter's flags."""

from typing import Any

import click

from spamnb import __version__
from spamnb.cli.bogofilter_run import Flags, Run
from spamnb.cli.shared.base import Command
from spamnb.cli.shared.options import Decorator


class _BogofilterCommand(Command):
    """A command whose exit code is always a verdict, as bogofilter's is."""

    def exits_with_verdict(self, arguments: list[str]) -> bool:
        return True


def _flag(*names: str, text: str) -> Decorator:
    return click.option(*names, is_flag=True, help=text)


def _cutoffs(ctx: click.Context, param: click.Parameter, text: str) -> tuple[float | None, float | None]:
    first, _, second = text.partition(",")
    try:
        spam, ham = (float(part) if part else None for part in (first, second))
    except ValueError:
        raise click.BadParameter("give the spam threshold and then the ham threshold, as in 0.99,0.2.") from None
    # To bogofilter, a ham threshold of 0 means that nothing is unsure.
    if ham == 0:
        ham = spam
    return ham, spam


@click.command(
    cls=_BogofilterCommand,
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog="spamnb-bogofilter -p -e < mail.txt\nspamnb-bogofilter -Sn -I wrongly-junked.eml",
)
@_flag("-s", "--register-spam", "learn_spam", text="Learn the message as spam.")
@_flag("-n", "--register-ham", "learn_ham", text="Learn the message as ham (wanted mail).")
@_flag("-S", "--unregister-spam", "unlearn_spam", text="Unlearn the message, if it was learned as spam.")
@_flag("-N", "--unregister-nonspam", "unlearn_ham", text="Unlearn the message, if it was learned as ham.")
@_flag("-u", "--update-as-scored", "update", text="Classify a new message, then learn it with that verdict.")
@_flag("-p", "--passthrough", text="Print the message, with an X-Bogosity header added.")
@_flag("-e", "--ham-true", text="Exit 0 unless something fails.")
@_flag("-t", "--terse", text="Print S, H or U (spam, ham, unsure) and the spam probability.")
@click.option("-T", "--fixed-terse-format", "fixed", count=True, help="Like -t. With -TT, print only the probability.")
@click.option("-v", "--verbosity", count=True, help="Print the X-Bogosity header.")
@click.option("-I", "--input-file", metavar="FILE", help="Read FILE instead of standard input.")
@_flag("-M", "--classify-mbox", "is_mbox", text="The input is an mbox.")
@_flag("-b", "--classify-stdin", "reads_names", text="Read file or folder names from standard input, one per line.")
@_flag("-B", "--classify-files", "takes_names", text="Take file or folder names as arguments.")
@click.option(
    "-d", "--bogofilter-dir", "folder", envvar="BOGOFILTER_DIR", metavar="DIR", help="Use the model DIR/spamnb.joblib."
)
@click.option(
    "-o", "cutoffs", metavar="SPAM[,HAM]", default="", callback=_cutoffs, help="The thresholds, such as 0.99,0.2."
)
@_flag("-l", "--use-syslog", text="Log to syslog too.")
@_flag("-C", "--no-config-file", text="Do not read the settings file.")
@click.option("--unicode", expose_value=False, metavar="yes|no", help="Ignored: text is always Unicode.")
@click.version_option(__version__, "-V", "--version", message="bogofilter version %(version)s\n    spamnb's stand-in")
@click.argument("names", nargs=-1, metavar="[NAME]...")
def main(learn_spam: bool, learn_ham: bool, unlearn_spam: bool, unlearn_ham: bool, **others: Any) -> None:
    """Run spamnb with bogofilter's flags, for programs that expect bogofilter.

    Exits 0 for spam, 1 for ham, 2 for unsure and 3 for an error.
    """
    flags = Flags(
        learns="spam" if learn_spam else "ham" if learn_ham else None,
        unlearns="spam" if unlearn_spam else "ham" if unlearn_ham else None,
        **others,
    )
    is_contradictory = (learn_spam or unlearn_ham) and (learn_ham or unlearn_spam)
    if is_contradictory or (flags.update and (flags.learns or flags.unlearns)):
        raise click.UsageError("give only one of -s, -n, -S, -N and -u, or one of the pairs -Sn and -Ns.")
    if flags.names and not flags.takes_names:
        raise click.UsageError("to read files, put -B before their names, or use -I FILE.")
    if flags.passthrough and (flags.reads_names or flags.takes_names):
        raise click.UsageError("-p is not supported with -b or -B.")
    click.get_current_context().exit(Run(flags).exit_code())
