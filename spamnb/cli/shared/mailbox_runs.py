"""Runs `train` and `sweep` over either kind of mailbox, and prints what they do."""

import signal
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from typing import NamedTuple

from spamnb.cli.shared import common, missed_mail
from spamnb.cli.shared.base import warn
from spamnb.cli.shared.mailbox_options import SweepFlags
from spamnb.config import Config
from spamnb.engine import Engine, choose
from spamnb.errors import MissingModelError, SpamnbError
from spamnb.items import Skip
from spamnb.mail.email import Email
from spamnb.mailboxes import review, self_training, starting
from spamnb.mailboxes.lessons import Lesson
from spamnb.mailboxes.mailbox import Folder, FolderError, Mailbox
from spamnb.mailboxes.misfiled import Misfiled
from spamnb.mailboxes.roles import Choices, Roles
from spamnb.mailboxes.session import Session
from spamnb.mailboxes.state import State
from spamnb.mailboxes.sweep import Decision, Event, Sweep
from spamnb.mailboxes.train import learn_folders
from spamnb.util.display import counted

_SUBJECT_CHARACTERS = 60


class Swept(NamedTuple):
    """What one sweep did, or in a dry run would do, and what it leaves for the owner to look at."""

    judged: int = 0
    moved_to_junk: int = 0
    moved_to_unsure: int = 0
    corrections: int = 0
    to_review: int = 0
    """The messages, of this sweep or an earlier one, that were judged unsure and that nobody has sorted yet."""
    perhaps_wanted: int = 0
    """The messages in Junk that another filter put there, and that the model classifies as ham."""
    warnings: tuple[str, ...] = ()


def show_folders(mailbox: Mailbox, choices: Choices, state: State) -> None:
    """Print each folder with its number of messages and its role."""
    roles = Roles(mailbox, choices, state.targets())
    for name in sorted(roles.found):
        try:
            mailbox.open(name)
            size = counted(len(mailbox.contents().present), "message")
        except FolderError:
            size = "cannot be opened"
        common.say(f"{name}: {size}, {roles.use_of(name)}")


def train(
    mailbox: Mailbox,
    choices: Choices,
    state: State,
    engine: Engine,
    limit: int,
    *,
    dry_run: bool = False,
    lists_folders: bool = True,
) -> None:
    """Learn from a mailbox's folders, and print what was learned. For a dry run, open the state as one too."""
    if dry_run:
        has_model = engine.admin.exists() or engine.admin.has_base()
        engine = engine.in_memory_copy() if has_model else Engine.in_memory(choose())
    session = Session(mailbox, choices, state, engine, limit)
    for name in sorted(session.roles.found) if lists_folders else ():
        common.say(f"{name}: {session.roles.use_of(name)}")
    for skip in _idle_patterns(session.roles):
        warn(f"{skip.source}: {skip.reason}")
    session.lessons.skipped += missed_mail.leave_out_unopenable(session)
    # Sent mail comes first, so that an answer to it is never mistaken for misfiled spam.
    sent = session.read_sent(limit)
    _tell_misfiled(learn_folders(session, limit, common.with_progress), session.roles.junk, dry_run=dry_run)
    for skip in missed_mail.condensed(session.lessons.skipped):
        warn(f"{mailbox.locate(skip.source)}: {skip.reason}")
    missed_mail.note(session, is_unfinished=bool(session.unfinished))
    learned = session.lessons.learned
    verb = "Dry run: would learn" if dry_run else "Learned"
    common.say(f"{verb} {learned['ham']:,} new ham and {learned['spam']:,} new spam")
    if sent:
        common.say(f"Recorded known correspondents from {counted(sent, 'sent message')}")
    if learned.total() and not dry_run:
        saved = engine.admin.status()
        # The advice after the forecast is only for people who train on files.
        common.tell_saved(saved._replace(reason_to_abstain="", outlook=saved.outlook[:1]))
    if needed := starting.what_is_needed(session):
        warn(f"warning: no mail will be moved yet, because the model has learned too little: {needed}")


def _idle_patterns(roles: Roles) -> list[Skip]:
    return [Skip(pattern, "no folder matches this --skip-folder pattern") for pattern in roles.idle_patterns]


def _tell_misfiled(misfiled: list[Misfiled], junk: str, *, dry_run: bool) -> None:
    if not misfiled:
        return
    verb = "Would leave" if dry_run else "Left"
    common.say(f"{verb} out {counted(len(misfiled), 'message')} that may be in the wrong folder:")
    for one in misfiled:
        _say("  looks like ham " if one.label == "spam" else "  looks like spam", one.source, one.subject, "")
    common.say(f"If a message is in the wrong folder, move it into or out of {junk}. The next sweep learns it.")
    common.say("If the folders are right, train again with --trust-folders.")


class Sweeper:
    """Runs sweeps with the user's options, and prints what each one does."""

    def __init__(self, engine: Engine, choices: Choices, flags: SweepFlags, how_to_train: str) -> None:
        try:
            engine.require_model()
        except MissingModelError:
            if engine.admin.exists() or engine.admin.has_base():
                raise
            remedy = f"if you had one, put it back or restore a backup; if not, run '{how_to_train}' first"
            raise MissingModelError(f"there is no model at {engine.name}: {remedy}") from None
        self._engine, self._choices, self._flags = engine, choices, flags
        self._self_training_days = _self_training_days(flags, Config())
        self._warned: set[str] = set()
        self.last = Swept()
        """What the latest sweep did."""

    def sweep(self, mailbox: Mailbox, state: State) -> Folder:
        """Sweep the mailbox once, and return the inbox as the sweep found it."""
        dry_run, warned_before = self._flags.dry_run, self._warned
        engine = self._engine.in_memory_copy() if dry_run else self._engine
        session = Session(mailbox, self._choices, state, engine)
        sweep = Sweep(session, self._self_training_days)
        self._warned = set()
        skips = _idle_patterns(session.roles) + missed_mail.leave_out_unopenable(session)
        counts = self._print_events(session, chain(skips, sweep.plan()), warned_before)
        counts += self._print_events(session, state.planned() if dry_run else sweep.move(), warned_before)
        missed_mail.note(session)
        to_junk = counts[f"moved to {session.roles.junk}"]
        self.last = Swept(
            judged=counts["judged"],
            moved_to_junk=to_junk,
            moved_to_unsure=counts["moved"] - to_junk,
            corrections=counts["person"],
            to_review=review.unsure(state, engine, session.roles),
            perhaps_wanted=review.perhaps_wanted(state, engine, session.roles),
            warnings=tuple(sorted(self._warned)),
        )
        if counts or not self._flags.watch:
            print(self._summary(counts, session.lessons.waiting_for_model()), flush=True)
        return sweep.inbox

    def _summary(self, counts: Counter[str], waiting: int) -> str:
        dry_run = self._flags.dry_run
        learned = f"{'Dry run: would learn' if dry_run else 'Learned'} {counted(counts['person'], 'correction')}"
        if counts["automatic"]:
            how = "from Junk" if self._self_training_days is None else "automatically"
            learned += f" and {counted(counts['automatic'], 'message')} {how}"
        if waiting:
            learned = f"Keeping {counted(waiting, 'message')} to learn until the model is back"
        return f"{learned}; judged {counts['judged']:,}; {'would move' if dry_run else 'moved'} {counts['moved']:,}"

    def _print_events(self, session: Session, events: Iterable[Event], warned_before: set[str]) -> Counter[str]:
        would = "would " if self._flags.dry_run else ""
        counts: Counter[str] = Counter()
        for event in missed_mail.condensed(events):
            if isinstance(event, Skip):
                # A watch warns of a lasting problem once, not at every sweep.
                if (text := f"{session.mailbox.locate(event.source)}: {event.reason}") not in warned_before:
                    warn(text)
                self._warned.add(text)
            elif isinstance(event, Lesson):
                must_wait = session.engine.admin.is_lost()
                counts["waiting" if must_wait else event.origin] += 1
                subject = Email(event.mail.raw).header_text(b"subject")
                _say(
                    f"{'will ' if must_wait else would}learn as {event.label}", event.mail.source, subject, event.reason
                )
            elif isinstance(event, Misfiled):
                reason = "another filter put it in Junk, but it looks like ham; if you want it, move it out"
                _say("perhaps wanted", event.source, event.subject, reason)
            elif isinstance(event, Decision):
                counts["judged"] += 1
                verdict, action = event.verdict, f"{would}move to {event.target}" if event.target else "stays"
                what = f"{verdict.label:<6}  {verdict.probability:.4f}  {action}"
                _say(what, event.source, event.subject, verdict.reason)
            else:
                counts.update(["moved", f"moved to {event.target.name}"])
        return counts


@contextmanager
def until_stopped() -> Iterator[None]:
    """Treat Ctrl-C and SIGTERM as the normal end of a watch."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with suppress(KeyboardInterrupt):
        yield


def _say(what: str, source: str, subject: str, reason: str) -> None:
    common.say(f"{what}  {source}  {subject[:_SUBJECT_CHARACTERS]}{f'  ({reason})' if reason else ''}")


def _self_training_days(flags: SweepFlags, config: Config) -> float | None:
    """Return the days that self-training waits, or None if it is off."""
    saved = config.table("sweep", {"quiet_learning": bool, "quiet_days": float})
    days = saved.get("quiet_days", self_training.DAYS) if flags.quiet_days is None else flags.quiet_days
    if not days >= 0:
        raise SpamnbError(f"{config.path}: 'sweep.quiet_days' must be 0 or more")
    # Off unless asked for: in benchmarks/quiet.py it helps with some mail and harms with other.
    is_on = saved.get("quiet_learning") if flags.quiet_learning is None else flags.quiet_learning
    return days if is_on else None
