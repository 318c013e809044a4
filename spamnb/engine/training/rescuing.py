"""Keeps the protected senders in step with a person's lessons.

A rescue is calling ham a message that spamnb called spam or unsure. It protects the sender, until the person calls
their mail spam or unlearns all that they rescued.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain

from spamnb import limits
from spamnb.engine.models import Models
from spamnb.engine.overrides.identities import is_relayed
from spamnb.engine.overrides.sender import Sender
from spamnb.engine.training.counting import Update
from spamnb.engine.training.learned_senders import LearnedSenders
from spamnb.errors import MissingModelError, ModelError, UnreachableError, describe
from spamnb.lists import Lists
from spamnb.mail import lazy
from spamnb.mail.email import Email
from spamnb.mail.headers import block_end
from spamnb.store.interface import Change, Snapshot
from spamnb.store.layer import Layered
from spamnb.store.ledger import Entry
from spamnb.store.rescues import Identity, Rescued

# A longer run is an archive. Judging it would double the time, and would protect senders that nobody rescued.
_MOST_JUDGED, _MOST_JUDGED_BYTES = 500, 64 * limits.MB
_RESCUES_A_SENDER = 10
_DOUBTING_STAMP = lazy.pattern(
    rb"(?im)^(?:x-spamnb|x-bogosity):[ \t]*+(?:spam|unsure)\b|\btests=SPAMNB_(?:SPAM|UNSURE)\b"
)
_HAM, _SPAM = Entry("ham", "person"), Entry("spam", "person")


class Rescuer:
    """Works out what one run of lessons does to a user's protected senders.

    `doubted` returns those of some messages that spamnb would now call spam or unsure.
    """

    def __init__(
        self,
        models: Models,
        user: str,
        lists: Lists,
        doubted: Callable[[list[bytes]], set[bytes]],
        warn: Callable[[str], None],
    ) -> None:
        self._models, self._user, self._lists, self._doubted, self._warn = models, user, lists, doubted, warn
        self._is_archive = False

    def judged(self, updates: Iterator[Update]) -> Iterator[Update]:
        """The same updates, in which ham is marked if the model doubts it before it learns any of them."""
        first, size = [], 0
        for update in updates:
            first.append(update)
            size += update.size()
            if len(first) > _MOST_JUDGED or (size > _MOST_JUDGED_BYTES and len(first) > 1):
                self._is_archive = True
                return chain(first, updates)
        unstamped = (update.message for update in first if update.label == "ham" and not update.was_doubted)
        doubted = self._doubted_if_known([message for message in unstamped if _has_from(message)])
        return (update._replace(was_doubted=True) if update.message in doubted else update for update in first)

    def with_senders(self, change: Change, updates: Sequence[Update]) -> Change:
        """The change that stores these planned updates, with what they do to the protected senders."""
        rows = self._rows()
        new = [update for update in updates if update.old != update.new]
        for update in (update for update in new if update.new == _HAM):
            is_rescue = update.was_doubted or update.old_label == "spam"
            # A sender's next junked message may look like ham by now, since the first has been learned.
            if is_rescue or (rows.may_have_any() and not self._is_archive):
                self._add(rows, Email.from_canonical(update.message), update.digest, is_rescue)
        if rows.may_have_any():
            # A rescued message may be in no ledger, since `train` keeps the protection.
            for update in (update for update in updates if update.label is None and update.new is None):
                self._take_back(rows, update)
            for update in (update for update in new if update.new == _SPAM):
                self._end(rows, update)
        return rows.added_to(change)

    def protect_sender_of(self, email: Email) -> None:
        """Protect the sender of a message that is known to have been rescued, if they are not protected yet."""
        while True:
            rows = self._rows()
            if (sender := self._sender(rows, email).identity) is None or rows.get(sender):
                return
            self._add(rows, email, email.digest, True)
            change = rows.added_to(Change(rows.own.metadata))
            if not change.rescues or self._models.own_store(self._user).apply(change):
                return

    def _add(self, rows: "_Rows", email: Email, digest: bytes, is_rescue: bool) -> None:
        sender = self._sender(rows, email)
        if (identity := sender.identity) is None:
            return
        is_new = not rows.get(identity)
        if is_new and not (is_rescue and sender.can_be_protected()):
            return
        learned = rows.learned.from_address(identity, email, digest) if is_new else None
        if learned and not identity.name and learned.is_shared():
            return
        rows.add(identity, digest)
        is_sole_sender = learned and not learned.spam and not is_relayed(identity)
        if is_sole_sender or rows.get(identity.under_any_name()):
            rows.add(identity.under_any_name(), digest)

    def _take_back(self, rows: "_Rows", update: Update) -> None:
        identity = self._sender(rows, Email.from_canonical(update.message)).identity
        for sender in (identity, identity.under_any_name()) if identity else ():
            if update.digest in (rescued := rows.get(sender)):
                rows.put(sender, tuple(digest for digest in rescued if digest != update.digest) or None)

    def _end(self, rows: "_Rows", update: Update) -> None:
        sender = self._sender(rows, Email.from_canonical(update.message))
        if sender.identity is None:
            return
        # Mail that forges their address is not theirs, and must not cost them their protection.
        if sender.is_forged():
            self._take_back(rows, update)
        else:
            for ended in (sender.identity, sender.identity.under_any_name()):
                rows.put(ended, *rows_that_end(rows.base, [ended]))

    def _sender(self, rows: "_Rows", email: Email) -> Sender:
        return Sender(email, rows.model, self._lists)

    def _rows(self) -> "_Rows":
        own = self._models.own_snapshot(self._user)
        try:
            return _Rows(own, self._models.base_snapshot(self._user))
        except (ModelError, UnreachableError) as error:
            # A layer takes lessons even while its base cannot be read.
            self._warn(f"{describe(error)}; its protected senders are left as they are")
            return _Rows(own, None)

    def _doubted_if_known(self, messages: list[bytes]) -> set[bytes]:
        try:
            return self._doubted(messages) if messages else set()
        except MissingModelError:
            return set()
        except (ModelError, UnreachableError) as error:
            self._warn(f"cannot tell whether this ham was junked: {describe(error)}")
            return set()


class _Rows:
    """The rows of a user's own table of protected senders, as some lessons change them."""

    def __init__(self, own: Snapshot, base: Snapshot | None) -> None:
        self.own, self.base, self.model = own, base, Layered(base, own) if base else own
        self.learned = LearnedSenders(self.model)
        self._before: dict[Identity, Rescued | None] = {}
        self._after: dict[Identity, Rescued | None] = {}

    def may_have_any(self) -> bool:
        return any(self._after.values()) or self.model.may_have_rescues()

    def get(self, sender: Identity) -> Rescued:
        if sender not in self._before:
            self._before[sender] = self._after[sender] = self.own.rescues_of([sender])[0]
        return self._after[sender] or ()

    def put(self, sender: Identity, rescued: Rescued | None) -> None:
        self.get(sender)
        self._after[sender] = rescued

    def add(self, sender: Identity, digest: bytes) -> None:
        self.put(sender, tuple(dict.fromkeys((*self.get(sender), digest)))[:_RESCUES_A_SENDER])

    def added_to(self, change: Change) -> Change:
        changed = {sender: rescued for sender, rescued in self._after.items() if rescued != self._before[sender]}
        return change._replace(expected_rescues={sender: self._before[sender] for sender in changed}, rescues=changed)


def has_doubting_stamp(raw: bytes) -> bool:
    """Whether a message's header says that spamnb called it spam or unsure when it was delivered."""
    header = raw[: block_end(raw)].lower()
    # Most mail has neither word, and finding that out is far quicker than the search.
    return (b"spamnb" in header or b"x-bogosity" in header) and _DOUBTING_STAMP.search(header) is not None


def rows_that_end(base: Snapshot | None, senders: Sequence[Identity]) -> list[Rescued | None]:
    """The rows that end these senders' protection. A layer cannot change its base, so it hides the base's rows."""
    inherited = base.rescues_of(senders) if base else [None] * len(senders)
    return [() if rescued else None for rescued in inherited]


def _has_from(message: bytes) -> bool:
    return any(name == b"from" for name, _ in Email.from_canonical(message).headers)
