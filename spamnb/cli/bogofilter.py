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
        raise click.BadParameter("give the spam and ham cut-offs, as in 0.99,0.2.") from None
    # To bogofilter, a ham cut-off of 0 means that nothing is unsure.
    if ham == 0:
        ham = spam
    return ham, spam


@click.command(
    cls=_BogofilterCommand,
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog="spamnb-bogofilter -p -e < mail.txt\nspamnb-bogofilter -Sn -I wrongly-junked.eml",
)
@_flag("-s", "--register-spam", "learn_spam", text="Learn as spam.")
@_flag("-n", "--register-ham", "learn_ham", text="Learn as ham.")
@_flag("-S", "--unregister-spam", "unlearn_spam", text="Unlearn, if learned as spam.")
@_flag("-N", "--unregister-nonspam", "unlearn_ham", text="Unlearn, if learned as ham.")
@_flag("-u", "--update-as-scored", "update", text="Learn the verdict, unless the message has a label already.")
@_flag("-p", "--passthrough", text="Copy the message through, with an X-Bogosity header.")
@_flag("-e", "--ham-true", text="Exit 0 unless something fails.")
@_flag("-t", "--terse", text="Print the verdict's letter and the probability.")
@click.option("-T", "--fixed-terse-format", "fixed", count=True, help="Likewise; twice for the probability alone.")
@click.option("-v", "--verbosity", count=True, help="Print the header.")
@click.option("-I", "--input-file", metavar="FILE", help="Read this in place of standard input.")
@_flag("-M", "--classify-mbox", "is_mbox", text="The input is an mbox.")
@_flag("-b", "--classify-stdin", "reads_names", text="Read names of files or folders, one a line.")
@_flag("-B", "--classify-files", "takes_names", text="Take such names as arguments.")
@click.option("-d", "--bogofilter-dir", "folder", envvar="BOGOFILTER_DIR", metavar="DIR", help="Use DIR/spamnb.joblib.")
@click.option("-o", "cutoffs", metavar="SPAM[,HAM]", default="", callback=_cutoffs, help="The cut-offs.")
@_flag("-l", "--use-syslog", text="Log to syslog too.")
@_flag("-C", "--no-config-file", text="Do not read the settings file.")
@click.option("--unicode", expose_value=False, metavar="yes|no", help="Ignored: text is always Unicode.")
@click.version_option(__version__, "-V", "--version", message="bogofilter version %(version)s\n    spamnb's stand-in")
@click.argument("names", nargs=-1, metavar="[NAME]...")
def main(learn_spam: bool, learn_ham: bool, unlearn_spam: bool, unlearn_ham: bool, **others: Any) -> None:
    """Stand in for bogofilter.

    Exits 0 for spam, 1 for ham, 2 for unsure and 3 for an error.
    """
    flags = Flags(
        learns="spam" if learn_spam else "ham" if learn_ham else None,
        unlearns="spam" if unlearn_spam else "ham" if unlearn_ham else None,
        **others,
    )
    is_contradictory = (learn_spam or unlearn_ham) and (learn_ham or unlearn_spam)
    if is_contradictory or (flags.update and (flags.learns or flags.unlearns)):
        raise click.UsageError("of -s, -n, -S, -N and -u, only -Sn and -Ns go together.")
    if flags.names and not flags.takes_names:
        raise click.UsageError("names of files need -B or -I.")
    if flags.passthrough and (flags.reads_names or flags.takes_names):
        raise click.UsageError("-p is not supported with -b or -B.")
    click.get_current_context().exit(Run(flags).exit_code())
