"""Gathers how the saved accounts are doing, and what their owner must fix. It never uses the network."""

import shlex
import time
from collections.abc import Iterator
from typing import NamedTuple

from spamnb.accounts import service
from spamnb.accounts.places import Place
from spamnb.accounts.records import Failure, Record, Records
from spamnb.accounts.saved import SavedAccount, saved_accounts
from spamnb.choices import FEWEST_A_CLASS
from spamnb.config import Config, is_url
from spamnb.engine import Engine
from spamnb.errors import AccessError, MissingModelError, SpamnbError, describe

# A watch sweeps at least every 25 minutes. Without one, the least that anybody would schedule is once a day.
_STALE_SECONDS_IF_WATCHED, _STALE_SECONDS = 3_600, 25 * 3_600
_HOW_TO_KEEP_SWEEPING = "Run 'spamnb setup' to install the service, or run 'spamnb sweep' yourself."


class Problem(NamedTuple):
    """Something that the user must fix."""

    kind: str
    """A fixed name for programs, such as 'sign_in'."""
    account: str | None
    cause: str
    remedy: str


class AccountStatus(NamedTuple):
    """How one account is doing. What is not known is None."""

    name: str
    kind: str
    mailbox: str | None = None
    model: str | None = None
    ham: int | None = None
    spam: int | None = None
    is_watched: bool = False
    record: Record = Record()


class Status(NamedTuple):
    """How everything is doing."""

    service: str | None
    """The kind of service that is installed, if any."""
    accounts: list[AccountStatus]
    problems: list[Problem]

    def is_running(self) -> bool:
        """Return whether any account is being watched."""
        return any(account.is_watched for account in self.accounts)


def gather() -> Status:
    """Read the settings, the models and the records of the sweeps."""
    installed = service.installed()
    status = Status(installed.kind if installed else None, [], [])
    try:
        config = Config()
        accounts = saved_accounts(config)
        config.check()
    except SpamnbError as error:
        status.problems.append(Problem("settings", None, str(error), "Fix this, then run 'spamnb status' again."))
        return status
    if not accounts:
        status.problems.append(Problem("no_account", None, "no account is saved", "Run 'spamnb setup'."))
    for account in accounts:
        found, problems = _examine(account, config)
        status.accounts.append(found)
        status.problems.extend(problems)
    if installed and accounts and not status.is_running():
        remedy = f"Start it with: {installed.how_to_start}. Its log may say why it stopped: {installed.how_to_read_log}"
        # That is why any account is overdue, so it is said once.
        status.problems[:] = [problem for problem in status.problems if problem.kind != "stale"]
        status.problems.append(Problem("service", None, "the service is installed, but is not running", remedy))
    return status


def _examine(account: SavedAccount, config: Config) -> tuple[AccountStatus, list[Problem]]:
    found = AccountStatus(account.name, account.kind)
    try:
        place, engine = account.place(config), account.engine(config)
        records = Records(engine, place)
        found = found._replace(
            mailbox=str(place), model=engine.name, is_watched=records.is_watched(), record=records.read()
        )
    except (SpamnbError, OSError) as error:
        return found, [_problem("settings", account, error, f"Correct the account in {config.path}.")]
    problems = list(_mailbox_problems(account, place))
    # A model in Redis could be seen only over the network. Its sweeps report on it.
    is_remote = is_url(account.model(config)) or is_url(config.base_path(None))
    if not is_remote:
        problems += _model_problems(account, engine)
        if not any(problem.kind == "model" for problem in problems) and engine.admin.exists():
            ham, spam = engine.admin.sizes()
            found = found._replace(ham=ham, spam=spam)
    of_the_model = any(problem.kind == "model" for problem in problems)
    # A sweep that failed for one of those reasons has nothing to add.
    if all(problem.kind == "too_little_mail" for problem in problems):
        problems += _sweep_problems(account, found)
    for failing in engine.health.problems(asks_stores=not is_remote):
        is_told = failing.task == "model" and of_the_model
        if not is_told and (failing.task != "digest" or failing.subject == account.name):
            problems.append(Problem(failing.task, account.name, failing.cause, failing.remedy))
    return found, problems


def _mailbox_problems(account: SavedAccount, place: Place) -> Iterator[Problem]:
    try:
        place.check()
    except (SpamnbError, OSError) as error:
        remedy = f"Put the Maildir back, or give its new path with: {_setup(account)} --maildir PATH"
        yield _problem("mailbox", account, error, remedy)


def _model_problems(account: SavedAccount, engine: Engine) -> Iterator[Problem]:
    try:
        reason = engine.reason_to_abstain()
    except (SpamnbError, OSError) as error:
        if isinstance(error, MissingModelError) and not (engine.admin.exists() or engine.admin.has_base()):
            yield Problem("model", account.name, f"there is no model at {engine.name}", _how_to_get_model(account))
        else:
            yield _problem(
                "model", account, error, f"For details, run: spamnb check --model {shlex.quote(engine.name)}"
            )
        return
    if reason:
        remedy = "Move spam into Junk as it arrives. Filtering starts by itself when there is enough."
        if not engine.admin.exists() or engine.admin.sizes()[0] < FEWEST_A_CLASS:
            remedy = f"When you have read or filed {FEWEST_A_CLASS} wanted messages, run: {_setup(account)}"
        yield Problem("too_little_mail", account.name, f"nothing is moved yet: {reason}", remedy)


def _sweep_problems(account: SavedAccount, found: AccountStatus) -> Iterator[Problem]:
    swept, failure = found.record.swept, found.record.failure
    longest = _STALE_SECONDS_IF_WATCHED if found.is_watched else _STALE_SECONDS
    is_overdue = swept is None or time.time() - swept > longest
    # A watch recovers from a short outage by itself.
    if failure and (failure.kind != "unreachable" or is_overdue or not found.is_watched):
        yield Problem(failure.kind, account.name, f"the last sweep failed: {failure.cause}", _remedy(account, failure))
    elif is_overdue and not found.is_watched:
        cause = "it has not been swept yet" if swept is None else "it has not been swept for over a day"
        yield Problem("stale", account.name, cause, _HOW_TO_KEEP_SWEEPING)
    elif is_overdue and swept is not None:
        installed = service.installed()
        remedy = f"Restart it with: {installed.how_to_start}" if installed else "Restart 'spamnb sweep --watch'."
        yield Problem("stale", account.name, "spamnb is running, but has not finished a sweep for an hour", remedy)


def _remedy(account: SavedAccount, failure: Failure) -> str:
    again = f"spamnb sweep --account {shlex.quote(account.name)}"
    if failure.kind == "model":
        return f"{_how_to_get_model(account)} Once the model is back, run: {again}"
    if failure.remedy:
        return f"{_sentence(failure.remedy)} Then run: {_setup(account) if failure.kind == 'sign_in' else again}"
    if failure.kind == "unreachable":
        return f"Check the network and the server, then run: {again}"
    return f"Fix this, then run: {again}"


def _how_to_get_model(account: SavedAccount) -> str:
    """A new model lacks the owner's corrections, so training is the last resort."""
    return (
        "If the model was moved, put it back. If you have a backup, run 'spamnb restore --replace FILE'. "
        f"If not, stop spamnb if it is running, and train a new model with '{_setup(account)}'."
    )


def _problem(kind: str, account: SavedAccount, error: Exception, remedy: str) -> Problem:
    if isinstance(error, AccessError):
        return Problem(kind, account.name, error.cause, _sentence(error.remedy))
    return Problem(kind, account.name, describe(error), remedy)


def _setup(account: SavedAccount) -> str:
    return f"spamnb setup --account {shlex.quote(account.name)}"


def _sentence(text: str) -> str:
    # A first word such as 'iCloud' keeps its spelling.
    return f"{text[0].upper() if text.split()[0].islower() else text[0]}{text[1:]}."
