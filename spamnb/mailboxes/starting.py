"""A model that has learned too little to judge: says what it lacks, and learns from Junk once that holds enough."""

from collections.abc import Iterator
from contextlib import closing

from spamnb.choices import FEWEST_A_CLASS
from spamnb.mailboxes.lessons import Lesson
from spamnb.mailboxes.misfiled import Misfiled
from spamnb.mailboxes.session import NEWEST, Session
from spamnb.mailboxes.train import Training


def start_if_ready(session: Session) -> Iterator[Lesson | Misfiled]:
    """Learn the mail in Junk, if that would give the model the spam that it lacks.

    It is learned all at once, because only then is there enough of it to tell which of it looks like ham.
    """
    ham, spam = _lacking(session)
    if ham or not spam or _unlearned_junk(session) < spam:
        return
    with closing(Training(session, is_automatic=True)) as training:
        for name in session.roles.spam:
            scan = session.scan(name)
            training.gather(scan, "spam", training.unlearned(scan, "spam", NEWEST))
        yield from training.finish()


def what_is_needed(session: Session) -> str:
    """Tell the user what must happen before the model can judge; '' if it can."""
    ham, spam = _lacking(session)
    needs = []
    if ham:
        needs.append(f"{ham:,} more ham (train again when you have read or filed that much wanted mail)")
    if spam and (more := spam - _unlearned_junk(session)) > 0:
        needs.append(f"{more:,} more spam in {session.roles.junk} (a sweep will then learn it)")
    elif spam:
        needs.append(
            f"the spam in {session.roles.junk} (a sweep will learn it afterwards)" if ham else "one more sweep"
        )
    return f"it needs {', and '.join(needs)}" if needs else ""


def _lacking(session: Session) -> tuple[int, int]:
    """Return how many more ham and spam the model must learn."""
    admin = session.engine.admin
    if (admin.exists() or admin.has_base()) and not session.engine.reason_to_abstain():
        return 0, 0
    if not admin.exists():
        return FEWEST_A_CLASS, FEWEST_A_CLASS
    fewest, (ham, spam) = admin.metadata().algorithm().fewest_messages, admin.sizes()
    return max(fewest - ham, 0), max(fewest - spam, 0)


def _unlearned_junk(session: Session) -> int:
    messages: set[object] = set()
    with closing(Training(session, is_automatic=True)) as training:
        for name in session.roles.spam:
            scan = session.scan(name)
            messages.update(scan.examined.get(uid, (name, uid)) for uid in training.unlearned(scan, "spam", NEWEST))
    return len(messages)
