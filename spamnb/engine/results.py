"""What the engine's calls return, other than a verdict."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from spamnb.items import Label, Skip
from spamnb.store.rescues import Identity
from spamnb.verdict import Verdict


class Classified(NamedTuple):
    """The verdict on one of many messages."""

    source: str
    label: Label | None
    """What the source says that the message is."""
    verdict: Verdict


class Report:
    """What one run of learning or unlearning did."""

    def __init__(self) -> None:
        self.read: Counter[Label | None] = Counter()
        self.learned: Counter[Label] = Counter()
        self.moved: Counter[Label] = Counter()
        """Messages that changed to this label."""
        self.repeated = 0
        self.kept = 0
        """Messages that keep another label, which this run may not replace."""
        self.features = 0
        """The number of distinct features in each batch, summed."""
        self.unlearned = 0
        self.unknown = 0
        self.confirmed = 0
        """Those of the repeated messages whose label now has a stronger origin."""
        self.protected: list[Identity] = []
        self.unprotected: list[Identity] = []
        """The senders whose protection began, and those whose protection ended."""
        self.both_labels: list[tuple[str, str]] = []
        """The sources of messages that came as ham and as spam."""
        self.skipped: list[Skip] = []
        self.reports = 0
        """The messages that were counted as the user's reports to the site."""
        self.site_lessons = 0
        """The lessons that the site began because of those reports."""

    def changes(self) -> int:
        """How many messages were added, relabelled or removed."""
        return self.learned.total() + self.moved.total() + self.unlearned

    def has_saved(self) -> bool:
        """Whether anything was written to the model."""
        return bool(self.changes() or self.confirmed or self.protected or self.unprotected)

    def note(self, old: Label | None, new: Label | None, wanted: Label | None, step: int = 1) -> None:
        """Count one message's outcome. A `step` of -1 takes that back."""
        if new != wanted:
            self.kept += step
        elif new is None:
            self.unlearned += step * (old is not None)
            self.unknown += step * (old is None)
        elif new == old:
            self.repeated += step
        else:
            (self.moved if old else self.learned)[new] += step


class Saved(NamedTuple):
    """A model that has just been saved."""

    name: str
    sizes: tuple[int, int]
    reason_to_abstain: str
    backups: Sequence[str] = ()
    outlook: Sequence[str] = ()
    """What to expect of the model, and what would help most."""
    dropped: int = 0
    """Messages of the replaced model that this one lacks, or has under another label."""
    dropped_lessons: int = 0
    """Those of them that are known to have been taught after its training."""
    losses: Sequence[str] = ()
    """Warnings of anything else that the model lacks: its base, or something that the replaced model had."""


class Pruning(NamedTuple):
    """What pruning removed, and what that costs."""

    features_before: int
    features_after: int
    lost_share: float
    """The share that was removed of all the times that a learned message held a feature."""
    sampled: int
    mistakes_before: int
    """Sampled messages on the wrong side of 0.5, each scored as if it were new."""
    mistakes_after: int


class UserSummary(NamedTuple):
    """One user's own model."""

    name: str
    ham: int = 0
    spam: int = 0
    size: int = 0
    """In bytes."""
    modified: float = 0
    fault: str = ""
    """Why the model cannot be read, if it cannot."""


class Forgotten(NamedTuple):
    """How much was deleted of one user."""

    models: int
    reports: int
    history_rows: int
    lessons_ended: int
    """How many of the site's lessons were left with too few reports."""


class SiteLesson(NamedTuple):
    """A spam that the site has learned because several users reported it."""

    id: str
    time: float
    """When the last of those reports came. The sender and subject are from that report too."""
    users: list[str]
    rescuers: list[str]
    """The users who have called such mail ham."""
    sender: str
    subject: str
    is_undone: bool
