"""The only interface to a model. Each front end translates its protocol into these calls.

Training, administration and the history are imported only when they are used: they would add 7% to `filter`.
"""

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, cached_property, lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from spamnb.engine import labels
from spamnb.engine.judge import Extract, Judge, emails_of, extract_features, extract_vectors
from spamnb.engine.models import Models
from spamnb.engine.results import Classified, Report
from spamnb.engine.scorer import reason_to_abstain
from spamnb.errors import DamagedModelError, ModelError, SourceError, UnreachableError, describe
from spamnb.history import HistorySettings
from spamnb.items import NO_ENVELOPE, USER_NAME, Envelope, Item, Label, Origin, Skip, size_of
from spamnb.lists import Lists
from spamnb.mail.email import Email
from spamnb.store.interface import Change, Store
from spamnb.store.ledger import Entry
from spamnb.store.locations import open_store
from spamnb.store.memory import MemoryStore
from spamnb.store.metadata import Metadata, Settings
from spamnb.store.model import Model
from spamnb.text.extractor import Features
from spamnb.util import parallel
from spamnb.util.arrays import Array
from spamnb.verdict import Cutoffs, Explanation, Verdict

if TYPE_CHECKING:
    from spamnb.engine.admin.admin import Admin
    from spamnb.engine.admin.site import Site
    from spamnb.engine.health import Health
    from spamnb.engine.training.counting import Update
    from spamnb.engine.training.maintenance import Background
    from spamnb.engine.training.rescuing import Rescuer
    from spamnb.engine.work_record import WorkRecord
    from spamnb.history.database import History

Location = str | Path


class Engine:
    """Judges and learns mail with one model. Each call sees the model as it then is, and threads may share an engine.

    The model lies over `base`, if there is one. `users` is a folder of users' own layers over the model.
    With `site_reports`, a spam that so many of those users have reported is spam for the others too.
    `warn` is told of trouble that the engine works round. Nothing is read until it is needed.
    """

    def __init__(
        self,
        store: Store,
        cutoffs: Cutoffs | None = None,
        *,
        base: Store | None = None,
        users: Location | None = None,
        site_reports: int = 0,
        lists: Lists | None = None,
        history: HistorySettings | None = None,
        warn: Callable[[str], None] = warnings.warn,
    ) -> None:
        self._store, self._cutoffs, self._lists = store, cutoffs or Cutoffs(), lists or Lists()
        self._history_settings, self._warn = history or HistorySettings(), warn
        self._models, self._site_reports = Models(store, base, users, self._warn_once, self._note_damage), site_reports
        self._judge = Judge(self._models, self._cutoffs, self._lists, self._is_reported, warn)
        self._last_warning = ""

    @classmethod
    def open(cls, model: Location, *, base: Location | None = None, **options: Any) -> Self:
        """An engine for a model's file or URL. The options are the constructor's."""
        return cls(open_store(model), base=open_store(base) if base else None, **options)

    @classmethod
    def in_memory(cls, settings: Settings, **options: Any) -> Self:
        """An engine for a new model that is saved nowhere. The options are the constructor's."""
        return cls(MemoryStore(Model(Metadata(settings))), **options)

    def in_memory_copy(self, *, detached: bool = False) -> Self:
        """A copy that saves nothing that it learns. If `detached`, it reads all of the model now."""
        snapshot = self._models.own_snapshot("") if self._models.base() else self._store.snapshot()
        return self._over(MemoryStore(Model.of(snapshot) if detached else snapshot))

    def with_cutoffs(self, cutoffs: Cutoffs) -> Self:
        """An engine for the same main model, with these cut-offs. It keeps no history."""
        return self if cutoffs == self._cutoffs else self._over(self._store, cutoffs)

    @contextmanager
    def transaction(self) -> Iterator[Self]:
        """Be the model's only writer. All that the yielded engine learns is stored at the end, or nothing is."""
        with self._models.store_for_lessons("").transaction(self._models.new_metadata("")) as store:
            yield self._over(store)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._store, self._cutoffs)

    @property
    def name(self) -> str:
        """The model's name, for people. It never holds a password."""
        return self._store.name

    @cached_property
    def admin(self) -> "Admin":
        """The calls that describe, check and replace the model."""
        from spamnb.engine.admin.admin import Admin

        return Admin(self._models, self._history, self._record)

    @cached_property
    def health(self) -> "Health":
        """The calls that tell what is failing."""
        from spamnb.engine.health import Health

        return Health(self._models, self._history, self._record)

    def keep_in_use(self, before: "Engine | None" = None) -> None:
        """For a server or a watch: if the model goes missing, no other process's lesson starts a new one.

        An engine that takes the place of one `before` can go on judging with what that has read.
        """
        self._models.keep_in_use(before._models if before else None)

    @cached_property
    def site(self) -> "Site":
        """The calls that look after the users' models and their reports."""
        from spamnb.engine.admin.site import Site
        from spamnb.engine.site.reports import SiteReports

        reports = SiteReports(self._models, self._site_reports)
        return Site(self._models, self._history, self._record, reports, self._warn)

    # Judging

    def classify(self, message: Email | bytes) -> Verdict:
        """The verdict on one message. Raises LimitError if it is too large."""
        return self.explain(message, top=0).verdict

    def explain(self, message: Email | bytes, *, top: int = 10, cpu_seconds: float | None = None) -> Explanation:
        """The verdict, with the `top` strongest features each way.

        If extracting the features takes more than `cpu_seconds`, it raises CpuTimeout, and nothing has changed.
        """
        email = _as_email(message)
        return self._explained(email, partial(extract_features, email, cpu_seconds), top)

    def explain_for_each(
        self, email: Email, users: Iterable[str], *, cpu_seconds: float | None = None
    ) -> list[Explanation]:
        """Each user's verdict on one message, without evidence. The message is read only once."""
        email = Email(email.raw, email.envelope)
        extract = cache(partial(extract_features, email, cpu_seconds))
        explanations = []
        for user in users:
            email.envelope = email.envelope._replace(user=user)
            explanations.append(self._explained(email, extract, 0))
        return explanations

    def explainer(self, email: Email, *, top: int = 10, cpu_seconds: float | None = None) -> Callable[[], Explanation]:
        """`explain` for a message that will be explained again after lessons. It keeps the message's features."""
        return partial(self._explained, email, lru_cache(1)(partial(extract_features, email, cpu_seconds)), top)

    def classify_many(
        self, items: Iterable[Item | Skip], jobs: int | None = 1, *, user: str = ""
    ) -> Iterator[Classified | Skip]:
        """The verdicts in the order given, all by the model as it is at this call. `jobs` is the most cores to use."""
        return self._judge.many(self._judge.scorer(user), parallel.batched(items, size_of), jobs, user)

    def classifier(self, batch: list[Item | Skip]) -> Callable[[], Iterator[Classified | Skip]]:
        """`classify_many` for one batch that will be judged again after lessons. It keeps the batch's features."""
        emails = emails_of(batch)
        extract = lru_cache(1)(partial(extract_vectors, emails=emails))

        def classify() -> Iterator[Classified | Skip]:
            scorer = self._judge.scorer("")
            return self._judge.batch(scorer, batch, emails, extract(scorer.snapshot.metadata.extractor()))

        return classify

    def feature_keys(self, message: bytes) -> Array:
        """The keys of a message's features, by which messages can be compared. It is empty for one that is refused."""
        features, refusals = self._models.scorer("").snapshot.metadata.extractor().extract([Email(message)], [False])
        return features.matrix.keys[:0] if refusals else features.matrix.keys

    def reason_to_abstain(self) -> str:
        """Why every verdict is 'unsure' for now; '' if verdicts can be sure."""
        return reason_to_abstain(self._models.scorer("").snapshot)

    def require_model(self, user: str = "") -> None:
        """Raise ModelError unless there is a sound model to judge with."""
        self._models.scorer(user)

    # Learning

    def learn(self, message: Email | bytes, label: Label | None, *, origin: Origin = "person") -> bool:
        """Store one message's label, or with None unlearn it. Returns whether the label changed."""
        return self.learn_one(_as_email(message), label, origin=origin).changes() > 0

    def learn_one(self, email: Email, label: Label | None, *, origin: Origin = "person") -> Report:
        """Like `learn`, but it returns all that was done."""
        report = self.learn_many([Item("", email.raw, label)], envelope=email.envelope, origin=origin)
        if report.skipped:
            raise SourceError(f"the message cannot be learned: {report.skipped[0].reason}")
        return report

    def learn_many(
        self,
        items: Iterable[Item | Skip],
        *,
        envelope: Envelope = NO_ENVELOPE,
        origin: Origin = "person",
        only_new: bool = False,
        jobs: int | None = 1,
        maintain: bool = True,
        is_only_writer: bool = False,
    ) -> Report:
        """Give each item its label, or with none unlearn it, in the model of the envelope's user.

        It starts a model if there is none. labels.py decides whether a new label replaces an old one.
        Without `maintain`, call `admin.maintain` before relying on the probabilities. A caller that shares
        the model with nobody saves time and memory with `is_only_writer`.
        """
        from spamnb.engine.training.trainer import Trainer

        def record(update: "Update") -> None:
            if self._records(envelope):
                email = Email(update.message, envelope._replace(source=update.source))
                self._history.lesson(email, update.new_label, origin)
            if to_site:
                to_site.note(update)

        user = envelope.user
        to_site = self.site.reports.of(user) if self._site_reports and user and origin == "person" else None
        rescuer = self._rescuer(user) if origin == "person" else None
        trainer = Trainer(
            self._models,
            user,
            origin,
            only_new=only_new,
            is_only_writer=is_only_writer,
            on_change=record,
            rescuer=rescuer,
        )
        report = trainer.run(items, jobs)
        if report.changes():
            self._note_user(user)
        if to_site and to_site.has_any():
            with (
                self._after_the_lesson("it was not counted as a spam report for the site"),
                self._record.doing("reports"),
            ):
                report.reports, report.site_lessons = to_site.hand_in()
        if maintain and report.changes():
            self._maintain(user, is_awaited=report.read.total() == 1)
        return report

    def restore(self, messages: Sequence[tuple[bytes, Entry | None]]) -> None:
        """Give messages back the entries that they had, even those of a weaker origin. It protects no sender."""
        from spamnb.engine.training.trainer import Trainer

        for entry in {entry for _, entry in messages}:
            label, origin = entry or (None, "person")
            trainer = Trainer(
                self._models,
                "",
                origin,
                only_new=False,
                is_only_writer=False,
                on_change=lambda _: None,
                rescuer=None,
                outranks_any=True,
            )
            trainer.run([Item("", raw, label) for raw, its_entry in messages if its_entry == entry], 1)
        if messages:
            self._maintain("", is_awaited=False)

    def entries(self, digests: Sequence[bytes], user: str = "") -> list[Entry | None]:
        """The label and origin that each message was learned with, by its digest. No base is asked."""
        return self._models.own_snapshot(user).entries(digests)

    def learned_as(self, copies: Sequence[bytes], user: str = "") -> Entry | None:
        """The entry that counts for a message, given the digests of its copies."""
        return labels.among_copies(self.entries(copies, user))

    # Facts that only a front end knows

    def record_sent(self, sent: Iterable[Email], *, user: str = "", marker: bytes = b"") -> None:
        """Remember whom the user sent these messages to. A 16-byte `marker` is stored with them, for `has_marker`."""
        from spamnb.engine.overrides.correspondents import digests_of, versioned

        store, given = self._models.store_for_lessons(user), {marker, versioned(marker)} if marker else set()
        digests = list(given.union(*map(digests_of, sent)))
        # The store refuses the change if another writer has replaced the model meanwhile, and we then try again.
        while digests:
            snapshot = self._models.own_snapshot(user)
            known = snapshot.has_correspondents(digests)
            digests = [digest for digest, is_known in zip(digests, known, strict=True) if not is_known]
            if digests and store.apply(Change(snapshot.metadata, correspondents=frozenset(digests))):
                self._note_user(user)
                return self._maintain(user, is_awaited=True)

    def has_marker(self, marker: bytes) -> bool:
        """Whether `record_sent` has stored this marker in the model, along with all that it now takes from mail."""
        from spamnb.engine.overrides.correspondents import versioned

        return self._models.own_snapshot("").has_correspondents([versioned(marker)])[0]

    def record_correction(self, email: Email, learned: Entry, reason: str) -> None:
        """Note why a message in a mailbox was learned, such as that its owner moved it out of Junk."""
        # A mailbox's owner corrects only ham that was junked or unsure, even if the model would now call it ham.
        if learned == Entry("ham", "person"):
            self._rescuer(email.envelope.user).protect_sender_of(email)
        if self._records(email.envelope):
            self._history.lesson(email, learned.label, learned.origin, reason)

    def record_move(self, envelope: Envelope, folder: str, *, is_by_owner: bool = False) -> None:
        """Note that a message in a mailbox was moved because of its verdict, or of its owner's label."""
        if self._records(envelope):
            self._history.move(envelope, folder, is_by_owner=is_by_owner)

    def _explained(self, email: Email, extract: Extract, top: int) -> Explanation:
        envelope = email.envelope
        try:
            learned = self.learned_as(envelope.copies, envelope.user) if envelope.copies else None
            explanation = self._judge.one(email, extract, top, learned)
        except DamagedModelError as error:
            # A table is verified only as it is read, so this may be the first sign of the damage.
            own = self._models.own_store(envelope.user if USER_NAME.fullmatch(envelope.user) else "")
            self._note_damage(envelope.user if own is not self._store and str(error.name) == own.name else "", error)
            raise
        if self._records(envelope):
            self._history.verdict(email, explanation.verdict)
        return explanation

    def _is_reported(self, extract: Callable[[], Features], user: str, verdict: Verdict) -> bool:
        if not self._site_reports:
            return False
        try:
            return self.site.reports.condemn(extract, user, looks_wanted=verdict.label == "ham")
        except (ModelError, OSError) as error:
            self._warn_once(f"users' reports are not applied: {describe(error)}")
            self._record.failed("reports", "", error)
            return False

    def _rescuer(self, user: str) -> "Rescuer":
        from spamnb.engine.training.rescuing import Rescuer

        def doubted(messages: list[bytes]) -> set[bytes]:
            scorer = self._models.scorer(user)
            if reason_to_abstain(scorer.snapshot):
                return set()
            items: list[Item | Skip] = [Item("", message) for message in messages]
            results = zip(messages, self._judge.many(scorer, parallel.batched(items, size_of), 1, user), strict=True)
            return {message for message, one in results if isinstance(one, Classified) and one.verdict.label != "ham"}

        return Rescuer(self._models, user, self._lists, doubted, self._warn_once)

    def _over(self, store: Store, cutoffs: Cutoffs | None = None) -> Self:
        base = self._models.base()
        return type(self)(store, cutoffs or self._cutoffs, base=base, lists=self._lists, warn=self._warn)

    def _records(self, envelope: Envelope) -> bool:
        if envelope.via and self._history_settings.days == 0:
            self._history.expire()
        return bool(envelope.via and self._history_settings.days)

    @cached_property
    def _history(self) -> "History":
        from spamnb.history.database import History

        return History(self._store.companion, self._history_settings, self._warn, self._note_history)

    @cached_property
    def _background(self) -> "Background":
        from spamnb.engine.training.maintenance import Background

        return Background(self._store, self._warn_once)

    @cached_property
    def _record(self) -> "WorkRecord":
        from spamnb.engine.work_record import WorkRecord

        return WorkRecord(self._store.companion if self._store.location else None)

    def _note_history(self, error: Exception | None) -> None:
        self._record.failed("history", "", error) if error else self._record.succeeded("history")

    def _note_user(self, user: str) -> None:
        if user and self._models.user_folder:
            self._models.roster.add([user])

    def _note_damage(self, user: str, error: ModelError) -> None:
        self._record.failed("model", user, error)

    def _maintain(self, user: str, *, is_awaited: bool) -> None:
        """Calibrate and compact if due. If a person is waiting, long work goes to a background process."""
        from spamnb.engine.training.maintenance import Maintenance

        work = Maintenance(self._models.own_store(user), self._record, user if self._models.user_folder else "")
        with self._after_the_lesson("the model could not be calibrated or compacted yet"):
            self._background.after_lesson(work) if is_awaited else work.run()

    @contextmanager
    def _after_the_lesson(self, consequence: str) -> Iterator[None]:
        """The lesson is stored by now, so a failure here must not be reported as the lesson's."""
        try:
            yield
        except (ModelError, UnreachableError, OSError) as error:
            self._warn_once(f"the training was saved, but {consequence}: {describe(error)}")

    def _warn_once(self, text: str) -> None:
        if text != self._last_warning:
            self._last_warning = text
            self._warn(text)


def _as_email(message: Email | bytes) -> Email:
    return message if isinstance(message, Email) else Email(message)
