"""The one way to a model. A front end translates its protocol into these calls, and decides nothing."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self
from weakref import WeakKeyDictionary

from spamnb import parallel
from spamnb.engine.counting import vectorise
from spamnb.engine.cutoffs import caveat, in_force
from spamnb.engine.scorer import Scorer, reason_to_abstain
from spamnb.engine.settings import Settings, choose
from spamnb.engine.users import Users
from spamnb.errors import LimitError, MissingModelError, ModelError, SourceError, UserNameError
from spamnb.items import Envelope, Item, Label, Origin, Skip, size_of
from spamnb.mail.canonical import canonical, digest
from spamnb.store.interface import Change, Snapshot, Store
from spamnb.store.ledger import Entry
from spamnb.store.locations import open_store
from spamnb.store.memory import MemoryStore
from spamnb.store.metadata import Metadata
from spamnb.store.model import Model
from spamnb.verdict import Cutoffs, Explanation, Verdict

if TYPE_CHECKING:
    from spamnb.engine.report import Report

_NO_ENVELOPE = Envelope()


class Classified(NamedTuple):
    source: str
    label: Label | None
    """What the source says that the message is."""
    verdict: Verdict


class Engine:
    """Each call sees the model as it then is. Any number of threads may share one engine."""

    def __init__(self, store: Store, cutoffs: Cutoffs | None = None, *, users: str | Path | None = None) -> None:
        self.store, self.cutoffs = store, cutoffs or Cutoffs()
        self.warn: Callable[[str], None] = lambda text: None
        """Is told of trouble that the engine works round."""
        self._users = Users(users) if users else None
        self._scorers: WeakKeyDictionary[Store, Scorer] = WeakKeyDictionary()
        self._last_warning, self._has_warned_of_cutoffs = "", False

    @classmethod
    def open(cls, model: str | Path, cutoffs: Cutoffs | None = None, *, users: str | Path | None = None) -> Self:
        """Reads nothing yet. `users` is a folder of users' own models."""
        return cls(open_store(model), cutoffs, users=users)

    @classmethod
    def in_memory(cls, settings: Settings, cutoffs: Cutoffs | None = None) -> Self:
        return cls(MemoryStore(Model(Metadata(settings))), cutoffs)

    def scratch(self, *, detached: bool = False) -> Self:
        """A copy whose lessons are saved nowhere. If `detached`, it has read all of the model, and needs it no more."""
        snapshot = self.store.snapshot()
        return type(self)(MemoryStore(Model.of(snapshot) if detached else snapshot), self.cutoffs)

    @contextmanager
    def all_or_nothing(self) -> Iterator[Self]:
        """Be the model's only writer. All that the yielded engine learns is stored at the end, or nothing is."""
        with self.store.transaction(Metadata(choose())) as store:
            yield type(self)(store, self.cutoffs)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.store, self.cutoffs)

    # Classifying

    def classify(self, raw: bytes, envelope: Envelope = _NO_ENVELOPE) -> Verdict:
        return self.explain(raw, envelope, top=0).verdict

    def explain(self, raw: bytes, envelope: Envelope = _NO_ENVELOPE, *, top: int = 10) -> Explanation:
        scorer = self._scorer(envelope.user)
        self._warn_of_cutoffs(scorer)
        features, refusals = scorer.snapshot.metadata.extractor().extract([canonical(raw)])
        if refusals:
            raise LimitError(refusals[0])
        return scorer.explain(features, self.cutoffs, top)

    def classify_many(self, items: Iterable[Item | Skip], jobs: int | None = 1) -> Iterator[Classified | Skip]:
        """In the order given, all by the model as it is at this call."""
        scorer = self._scorer("")
        self._warn_of_cutoffs(scorer)
        work = partial(vectorise, scorer.snapshot.metadata.extractor())

        def messages(batch: list[Item | Skip]) -> list[bytes]:
            return [item.raw for item in batch if isinstance(item, Item)]

        def results() -> Iterator[Classified | Skip]:
            batches = parallel.batched(items, size_of)
            for batch, (matrix, refusals) in parallel.run_paired(work, messages, batches, jobs):
                verdicts, place = iter(scorer.verdicts(matrix, self.cutoffs)), 0
                for item in batch:
                    if isinstance(item, Skip):
                        yield item
                        continue
                    if place in refusals:
                        yield Skip(item.source, refusals[place], True)
                    else:
                        yield Classified(item.source, item.label, next(verdicts))
                    place += 1

        return results()

    # Learning

    def learn(self, raw: bytes, label: Label | None, *, user: str = "", origin: Origin = "person") -> bool:
        """Whether the message's label changed; a `label` of None unlearns it. The change is stored on return."""
        report = self.learn_many([Item("", raw, label)], user=user, origin=origin)
        for skip in report.skipped:
            raise SourceError(f"the message cannot be learned: {skip.reason}")
        return report.changes() > 0

    def learn_many(
        self,
        items: Iterable[Item | Skip],
        *,
        user: str = "",
        origin: Origin = "person",
        only_new: bool = False,
        jobs: int | None = 1,
        maintain: bool = True,
    ) -> "Report":
        """Give each item its label, or with none unlearn it. Starts a model if there is none.

        An automatic lesson never overrules another kind, and with `only_new` no lesson overrules any.
        Without `maintain`, the caller calls `maintain` before it relies on the probabilities.
        """
        from spamnb.engine.trainer import Trainer

        store = self._own_store(user)
        if store is not self.store and not store.exists() and self.store.exists():
            # A user's first lesson corrects the model that has judged their mail so far.
            store.replace(lambda: None if store.exists() else self.store.snapshot())
        report = Trainer(store, Metadata(choose()), origin, only_new=only_new).run(items, jobs)
        if maintain and report.changes():
            self.maintain(user)
        return report

    def maintain(self, user: str = "") -> None:
        """Fit the calibration again, if that is due."""
        from spamnb.engine import calibration

        store = self._own_store(user)
        if store.exists() and calibration.is_due(snapshot := store.snapshot()):
            store.apply(Change(snapshot.metadata, calibration=calibration.fit(snapshot)))

    def add_correspondents(self, digests: Iterable[bytes], user: str = "") -> None:
        """Remember 16-byte digests for `Snapshot.has_correspondents`."""
        store = self._own_store(user)
        snapshot = store.snapshot() if store.exists() else Model(Metadata(choose()))
        wanted = list(digests)
        new = frozenset(
            key for key, known in zip(wanted, snapshot.has_correspondents(wanted), strict=True) if not known
        )
        while new and not store.apply(Change(snapshot.metadata, correspondents=new)):
            snapshot = store.snapshot()

    # Asking

    def entries(self, digests: Sequence[bytes], user: str = "") -> list[Entry | None]:
        """The label and origin under which each message was learned, by its `canonical.digest`."""
        try:
            return self._own_store(user).snapshot().entries(digests)
        except MissingModelError:
            return [None] * len(digests)

    def label_of(self, raw: bytes) -> Label | None:
        (entry,) = self.entries([digest(canonical(raw))])
        return entry.label if entry else None

    def require_model(self) -> None:
        """Raises ModelError unless there is a sound model to judge with."""
        self._scorer("")

    def metadata(self) -> Metadata:
        return self.store.snapshot().metadata

    def sizes(self) -> tuple[int, int]:
        """The ham and spam learned."""
        return self.store.snapshot().totals.sizes()

    def cutoffs_in_force(self, user: str = "") -> Cutoffs:
        """With the spam cut-off that the model now finds for a false-positive rate, if one was asked."""
        if self.cutoffs.false_positive_rate is None:
            return self.cutoffs
        return in_force(self.cutoffs, self._scorer(user).snapshot.metadata)

    def reason_to_abstain(self) -> str:
        """Why every verdict is 'unsure' for now; '' if none need be."""
        return reason_to_abstain(self._scorer("").snapshot)

    def _own_store(self, user: str) -> Store:
        """Where this user's lessons go. Raises UserNameError."""
        return self._users.store(user) if self._users and user else self.store

    def _scorer(self, user: str) -> Scorer:
        with suppress(UserNameError, MissingModelError):
            if (store := self._own_store(user)) is not self.store:
                try:
                    return self._scorer_over(store, store.snapshot)
                except MissingModelError:
                    raise
                except ModelError as error:
                    self._warn_once(f"{error}; using the site's model")
        return self._scorer_over(self.store, self.store.snapshot)

    def _scorer_over(self, store: Store, read: Callable[[], Snapshot]) -> Scorer:
        """Of the newest sound model that the store has held."""
        scorer = self._scorers.get(store)
        try:
            snapshot = read()
        except ModelError as error:
            if scorer is None or (isinstance(error, MissingModelError) and store is not self.store):
                raise
            self._warn_once(f"{error}; still using the one before")
            return scorer
        if scorer is None or scorer.snapshot is not snapshot:
            scorer = self._scorers[store] = Scorer(snapshot)
        return scorer

    def _warn_of_cutoffs(self, scorer: Scorer) -> None:
        # Once, though the figures in the text change with each lesson and each user.
        if not self._has_warned_of_cutoffs and (text := caveat(self.cutoffs, scorer.snapshot.metadata)):
            self._has_warned_of_cutoffs = True
            self.warn(text)

    def _warn_once(self, text: str) -> None:
        if text != self._last_warning:
            self._last_warning = text
            self.warn(text)
