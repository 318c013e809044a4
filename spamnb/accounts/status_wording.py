"""Puts a status into words, for `spamnb status` and the review page alike."""

import time
from collections.abc import Iterator

from spamnb.accounts.records import RECENT_DAYS
from spamnb.accounts.status import AccountStatus, Problem, Status
from spamnb.util.display import counted

_UNITS = ((86_400, "day"), (3_600, "hour"), (60, "minute"))


def running(status: Status) -> str:
    """Return whether spamnb is running, as a sentence."""
    return "spamnb is running." if status.is_running() else "spamnb is not running in the background."


def all_clear(status: Status) -> str:
    """Return what to say when there is no problem."""
    has_warnings = any(account.record.warnings or account.record.failure for account in status.accounts)
    return "There are warnings, but you do not need to act yet." if has_warnings else "Nothing is wrong."


def headline(problem: Problem) -> str:
    """Return a problem without its remedy."""
    return f"Problem{f' with {problem.account}' if problem.account else ''}: {problem.cause}"


def rows(account: AccountStatus, status: Status) -> Iterator[tuple[str, str]]:
    """Yield the name and the text of each fact about an account."""
    record = account.record
    unwatched = (
        "; this account is not swept in the background" if status.is_running() and not account.is_watched else ""
    )
    yield "Last swept", ("never" if record.swept is None else _ago(record.swept)) + unwatched
    if record.swept is not None:
        to_junk, to_unsure = record.recently_moved()
        unsure = f" and {to_unsure:,} to the unsure folder" if to_unsure else ""
        yield "Moved", f"{to_junk:,} to Junk{unsure} in the last {RECENT_DAYS} days"
        waiting = [counted(record.to_review, "unsure message")] if record.to_review else []
        waiting += [f"{record.perhaps_wanted:,} in Junk that may be wanted"] if record.perhaps_wanted else []
        yield "To review", ", and ".join(waiting) or "nothing"
    if account.ham is not None:
        yield "Model", f"{account.ham:,} ham and {account.spam:,} spam, in {account.model}"
    if not any(problem.account == account.name for problem in status.problems):
        yield from (("Warning", warning) for warning in record.warnings)
        if record.failure:
            yield "Warning", f"{record.failure.cause}; spamnb is trying again"


def _ago(then: float) -> str:
    seconds = time.time() - then
    for length, unit in _UNITS:
        if seconds >= length:
            return f"{counted(int(seconds // length), unit)} ago"
    return "less than a minute ago"
