"""The rules that can overrule a verdict. They are tried in the order of RULES, and the first that applies decides."""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from spamnb.engine.overrides import ANY_CORRESPONDENT
from spamnb.items import Label
from spamnb.lists import Lists
from spamnb.mail.author import author_of_message
from spamnb.mail.email import Email
from spamnb.store.interface import Prefetch, Snapshot
from spamnb.store.ledger import Entry
from spamnb.store.rescues import Identity
from spamnb.util.arrays import Array
from spamnb.verdict import TEST_SPAM, Verdict, list_reason

# A user with no lists, correspondents or protected senders does not pay for importing it.
if TYPE_CHECKING:
    from spamnb.engine.overrides.sender import Sender

_has_correspondents: WeakKeyDictionary[Snapshot, bool] = WeakKeyDictionary()


class Case:
    """All that a rule may look at.

    `taught` is the label that the user gave the message, and `learned` the entry of its copies in a mailbox.
    `is_reported` tells whether enough of a site's users have reported copies of it.
    """

    def __init__(
        self,
        verdict: Verdict,
        email: Email,
        model: Snapshot,
        lists: Lists,
        taught: Label | None,
        is_reported: Callable[[Verdict], bool],
        learned: Entry | None = None,
    ) -> None:
        self.verdict, self.email, self.model, self.lists = verdict, email, model, lists
        self.taught, self.is_reported, self.learned = taught, is_reported, learned

    @cached_property
    def sender(self) -> "Sender | None":
        """Who the message is from; None if there is nobody to compare that with."""
        if self.model not in _has_correspondents:
            (_has_correspondents[self.model],) = self.model.has_correspondents([ANY_CORRESPONDENT])
        has_correspondents = _has_correspondents[self.model]
        if not (self.lists.allow or self.lists.block or has_correspondents or self.model.may_have_rescues()):
            return None
        from spamnb.engine.overrides.sender import Sender

        return Sender(self.email, self.model, self.lists, has_correspondents=has_correspondents)

    def decided(self, label: str, reason: str) -> Verdict:
        """The model's verdict, with this label and reason."""
        return self.verdict._replace(label=label, reason=reason)

    def decided_if_different(self, label: str, reason: str) -> Verdict:
        """The same, but a verdict that has this label already needs no reason."""
        return self.verdict if label == self.verdict.label else self.decided(label, reason)


def copy_learned_as_ham(case: Case) -> Verdict | None:
    """In a mailbox, a message stays ham if any copy of it was learned as ham."""
    if case.learned and case.learned.label == "ham":
        return case.decided_if_different("ham", "it was learned as ham")
    return None


def users_own_label(case: Case) -> Verdict | None:
    """A message keeps the label that a person gave it, or gave a copy of it in a mailbox."""
    label = case.taught or (case.learned.label if case.learned and case.learned.origin == "person" else None)
    return case.decided_if_different(label, f"you taught this message as {label}") if label else None


def gtube(case: Case) -> Verdict | None:
    """The GTUBE test string makes a message spam, whoever sends it."""
    return case.verdict if case.verdict.reason == TEST_SPAM else None


def listed_address(case: Case) -> Verdict | None:
    """The sender's address is on the allow list or the block list."""
    return _listed(case, case.sender, case.sender.listed_addresses) if case.sender else None


def reply_to_sent_mail(case: Case) -> Verdict | None:
    """A reply is ham if it comes from someone that the original was sent to."""
    if case.sender and case.sender.relation == "reply":
        return case.decided("ham", "it answers mail that you sent")
    return None


def bounce_of_sent_mail(case: Case) -> Verdict | None:
    """A bounce is ham if it quotes the Message-ID of mail that the user sent."""
    if case.sender and case.sender.returns_sent_mail():
        return case.decided("ham", "it is a bounce of mail that you sent")
    return None


def listed_domain(case: Case) -> Verdict | None:
    """The sender's domain, or one above it, is on the allow list or the block list."""
    return _listed(case, case.sender, case.sender.listed_domains) if case.sender else None


def protected_sender(case: Case) -> Verdict | None:
    """A person rescued mail from this sender. It is ham if the sender is proven, and else moves one step."""
    if case.verdict.label != "ham" and case.sender and case.sender.is_protected():
        label = "unsure" if case.verdict.label == "spam" and not case.sender.is_proven() else "ham"
        return case.decided(label, "you rescued mail from its sender")
    return None


def protected_address(case: Case) -> Verdict | None:
    """A person rescued mail from this address under another name. It may be another sender, so it is only kept."""
    if case.verdict.label == "spam" and case.sender and case.sender.has_protected_address():
        return case.decided("unsure", "you rescued mail from its sender's address")
    return None


def known_correspondent(case: Case) -> Verdict | None:
    """The user has written to the sender. An address is easy to forge, so the verdict moves only one step."""
    if case.sender and case.sender.relation == "correspondent" and case.sender.is_credible:
        return case.decided("unsure" if case.verdict.label == "spam" else "ham", "you have written to its sender")
    return None


def reported_at_the_site(case: Case) -> Verdict | None:
    """Enough of a site's users have reported copies of the message. It spares a sender that this user rescued."""
    if case.verdict.label == "spam" or not case.is_reported(case.verdict):
        return None
    if case.sender and (case.sender.is_protected() or case.sender.has_protected_address()):
        return None
    return case.decided("spam", "several users have reported copies of it")


# The most specific rule comes first.
RULES: list[Callable[[Case], Verdict | None]] = [
    copy_learned_as_ham,
    users_own_label,
    gtube,
    listed_address,
    reply_to_sent_mail,
    bounce_of_sent_mail,
    listed_domain,
    protected_sender,
    protected_address,
    known_correspondent,
    reported_at_the_site,
]


def overruled(case: Case) -> Verdict:
    """The verdict of the first rule that applies, or else the model's."""
    return next(filter(None, (rule(case) for rule in RULES)), case.verdict)


def prefetch_for(email: Email, digests: list[bytes], keys: Array) -> Prefetch:
    """What the scorer and the rules will ask about a message, so that a store on a network can fetch it at once."""

    def correspondents() -> list[bytes]:
        from spamnb.engine.overrides.correspondents import digests_asked

        return digests_asked(email)

    def senders() -> list[Identity]:
        from spamnb.engine.overrides.identities import identity_of

        sender = identity_of(email, author_of_message(email).address)
        return [sender, sender.under_any_name()] if sender else []

    return Prefetch(lambda: keys, lambda: digests, correspondents, senders)


def _listed(case: Case, sender: "Sender", entries: Iterable[str]) -> Verdict | None:
    for entry in entries:
        if entry not in case.lists.allow:
            return case.decided("spam", list_reason(entry, "block"))
        if sender.is_credible:
            return case.decided("ham", list_reason(entry, "allow"))
    return None
