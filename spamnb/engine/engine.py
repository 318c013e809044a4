"""The one way to a model. A front end translates its protocol into these calls, and decides nothing."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from spamnb.engine.counting import vectorise
from spamnb.engine.cutoffs import caveat, in_force
from spamnb.engine.models import Models
from spamnb.engine.overrides import overruled
from spamnb.engine.prefetch import for_message
from spamnb.engine.scorer import Scorer, reason_to_abstain
from spamnb.engine.settings import Settings
from spamnb.errors import LimitError, MissingModelError, ModelError, SourceError, UnreachableError, describe
from spamnb.items import Envelope, Item, Label, Origin, Skip, size_of
from spamnb.lists import Lists
from spamnb.mail.canonical import canonical, digest
from spamnb.store.interface import Change, Store
from spamnb.store.ledger import Entry
from spamnb.store.locations import open_store
from spamnb.store.memory import MemoryStore
from spamnb.store.metadata import Metadata
from spamnb.store.model import Model
from spamnb.util import parallel
from spamnb.verdict import Cutoffs, Explanation, Verdict

if TYPE_CHECKING:
    from spamnb.engine.report import Report
    from spamnb.engine.upkeep import Background

Location = str | Path
_NO_ENVELOPE = Envelope()


class Classified(NamedTuple):
    source: str
    label: Label | None
    """What the source says that the message is."""
    verdict: Verdict


class Engine:
    """Each call sees the model as it then is. Any number of threads may share one engine."""

    def __init__(
        self, store: Store, cutoffs: Cutoffs | None = None, *, base: Store | None = None, users: Location | None = None
    ) -> None:
        self.store, self.cutoffs = store, cutoffs or Cutoffs()
        self.lists = Lists()
        self.warn: Callable[[str], None] = lambda text: None
        """Is told of trouble that the engine works round."""
        self.models = Models(store, base, users, self._warn_once)
        self._last_warning, self._has_warned_of_cutoffs = "", False

    @classmethod
    def open(
        cls,
        model: Location,
        cutoffs: Cutoffs | None = None,
        *,
        base: Location | None = None,
        users: Location | None = None,
    ) -> Self:
        """Reads nothing yet. The model lies over `base`; `users` is a folder of users' layers over the model."""
        return cls(open_store(model), cutoffs, base=open_store(base) if base else None, users=users)

    @classmethod
    def in_memory(cls, settings: Settings, cutoffs: Cutoffs | None = None) -> Self:
        return cls(MemoryStore(Model(Metadata(settings))), cutoffs)

    def scratch(self, *, detached: bool = False) -> Self:
        """A copy whose lessons are saved nowhere. If `detached`, it has read all of the model, and needs it no more."""
        is_new_layer = self.models.base() and not self.store.exists()
        snapshot = Model(self.models.new_metadata("")) if is_new_layer else self.store.snapshot()
        return self._over(MemoryStore(Model.of(snapshot) if detached else snapshot))

    @contextmanager
    def all_or_nothing(self) -> Iterator[Self]:
        """Be the model's only writer. All that the yielded engine learns is stored at the end, or nothing is."""
        with self.store.transaction(self.models.new_metadata("")) as store:
            yield self._over(store)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.store, self.cutoffs)

    # Classifying

    def classify(self, raw: bytes, envelope: Envelope = _NO_ENVELOPE) -> Verdict:
        return self.explain(raw, envelope, top=0).verdict

    def explain(self, raw: bytes, envelope: Envelope = _NO_ENVELOPE, *, top: int = 10) -> Explanation:
        scorer = self._scorer(envelope.user)
        features, refusals = scorer.snapshot.metadata.extractor().extract([canonical(raw)])
        if refusals:
            raise LimitError(refusals[0])
        scorer.snapshot.prefetch(for_message(raw, features))
        explanation = scorer.explain(features, self.cutoffs, top)
        return explanation._replace(verdict=overruled(explanation.verdict, raw, scorer.snapshot, self.lists, envelope))

    def classify_many(self, items: Iterable[Item | Skip], jobs: int | None = 1) -> Iterator[Classified | Skip]:
        """In the order given, all by the model as it is at this call."""
        return self._classified(self._scorer(""), parallel.batched(items, size_of), jobs)

    def _classified(
        self, scorer: Scorer, batches: Iterator[list[Item | Skip]], jobs: int | None
    ) -> Iterator[Classified | Skip]:
        work = partial(vectorise, scorer.snapshot.metadata.extractor())
        for batch, (matrix, refusals) in parallel.run_paired(work, _messages, batches, jobs):
            verdicts, place = iter(scorer.verdicts(matrix, self.cutoffs)), 0
            for item in batch:
                if isinstance(item, Skip):
                    yield item
                    continue
                if place in refusals:
                    yield Skip(item.source, refusals[place], True)
                else:
                    verdict = overruled(next(verdicts), item.raw, scorer.snapshot, self.lists, _NO_ENVELOPE)
                    yield Classified(item.source, item.label, verdict)
                place += 1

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
        is_only_writer: bool = False,
    ) -> "Report":
        """Give each item its label, or with none unlearn it. Starts a model if there is none.

        An automatic lesson never overrules another kind, and with `only_new` no lesson overrules any.
        Without `maintain`, the caller calls `maintain` before it relies on the probabilities.
        A caller that shares the model with nobody saves time and memory by saying `is_only_writer`.
        """
        from spamnb.engine.trainer import Trainer

        store = self.models.own_store(user)
        start = partial(self.models.new_metadata, user)
        report = Trainer(store, start, origin, only_new=only_new, is_only_writer=is_only_writer).run(items, jobs)
        if maintain and report.changes():
            with self._after_storing():
                if report.read.total() == 1:
                    self._background.after_lesson(store)
                else:
                    self.maintain(user)
        return report

    def maintain(self, user: str = "") -> None:
        """Calibrate and compact now, if that is due."""
        from spamnb.engine import upkeep

        upkeep.run(self.models.own_store(user))

    def add_correspondents(self, digests: Iterable[bytes], user: str = "") -> None:
        """Remember 16-byte digests for `Snapshot.has_correspondents`."""
        store, given = self.models.own_store(user), list(digests)
        while True:
            snapshot = store.snapshot() if store.exists() else Model(self.models.new_metadata(user))
            known = snapshot.has_correspondents(given)
            if not (new := frozenset(key for key, is_known in zip(given, known, strict=True) if not is_known)):
                return
            if store.apply(Change(snapshot.metadata, correspondents=new)):
                with self._after_storing():
                    self._background.after_lesson(store)
                return

    # Asking

    def entries(self, digests: Sequence[bytes], user: str = "") -> list[Entry | None]:
        """The label and origin under which each message was learned, by its `canonical.digest`. No base is asked."""
        try:
            return self.models.own_store(user).snapshot().entries(digests)
        except MissingModelError:
            return [None] * len(digests)

    def label_of(self, raw: bytes) -> Label | None:
        (entry,) = self.entries([digest(canonical(raw))])
        return entry.label if entry else None

    def require_model(self) -> None:
        """Raises ModelError unless there is a sound model to judge with."""
        self.models.scorer("")

    def metadata(self) -> Metadata:
        return self.store.snapshot().metadata

    def sizes(self) -> tuple[int, int]:
        """The ham and spam learned, without those of any base."""
        return self.store.snapshot().totals.sizes()

    def cutoffs_in_force(self, user: str = "") -> Cutoffs:
        """With the spam cut-off that the model now finds for a false-positive rate, if one was asked."""
        if self.cutoffs.false_positive_rate is None:
            return self.cutoffs
        return in_force(self.cutoffs, self.models.scorer(user).snapshot.metadata)

    def reason_to_abstain(self) -> str:
        """Why every verdict is 'unsure' for now; '' if none need be."""
        return reason_to_abstain(self.models.scorer("").snapshot)

    def _over(self, store: Store) -> Self:
        engine = type(self)(store, self.cutoffs, base=self.models.base())
        engine.lists, engine.warn = self.lists, self.warn
        return engine

    def _scorer(self, user: str) -> Scorer:
        scorer = self.models.scorer(user)
        # Once, though the figures in the text change with each lesson and each user.
        if not self._has_warned_of_cutoffs and (text := caveat(self.cutoffs, scorer.snapshot.metadata)):
            self._has_warned_of_cutoffs = True
            self.warn(text)
        return scorer

    @cached_property
    def _background(self) -> "Background":
        from spamnb.engine.upkeep import Background

        return Background()

    @contextmanager
    def _after_storing(self) -> Iterator[None]:
        """The lesson is stored, so no failure in here may be reported as its own."""
        try:
            yield
        except (ModelError, UnreachableError, OSError) as error:
            self._warn_once(f"the lesson is saved, but calibrating or compacting must wait: {describe(error)}")

    def _warn_once(self, text: str) -> None:
        if text != self._last_warning:
            self._last_warning = text
            self.warn(text)


def _messages(batch: list[Item | Skip]) -> list[bytes]:
    return [item.raw for item in batch if isinstance(item, Item)]
