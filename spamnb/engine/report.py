"""What came of a run of lessons."""

from collections import Counter

from spamnb.items import Label, Skip


class Report:
    def __init__(self) -> None:
        self.read: Counter[Label | None] = Counter()
        self.learned: Counter[Label] = Counter()
        self.moved: Counter[Label] = Counter()
        """Messages that changed to this label."""
        self.repeated = 0
        self.kept = 0
        """Messages that keep another label, which this run may not overrule."""
        self.features = 0
        """Distinct features in each batch, summed."""
        self.unlearned = 0
        self.unknown = 0
        self.both_labels: list[tuple[str, str]] = []
        """The sources of messages that came as ham and as spam."""
        self.skipped: list[Skip] = []

    def changes(self) -> int:
        return self.learned.total() + self.moved.total() + self.unlearned

    def note(self, old: Label | None, new: Label | None, wanted: Label | None, step: int = 1) -> None:
        """Count one message's outcome; a `step` of -1 takes that back."""
        if new != wanted:
            self.kept += step
        elif new is None:
            self.unlearned += step * (old is not None)
            self.unknown += step * (old is None)
        elif new == old:
            self.repeated += step
        else:
            (self.moved if old else self.learned)[new] += step
