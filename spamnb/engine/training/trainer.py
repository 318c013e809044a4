"""Learning, relearning and unlearning are one operation, which changes the labels of messages in a model.

Updates are planned against the model's ledger, counted without any lock, and written in batches. If another
writer has changed one of a batch's messages meanwhile, the batch is planned and counted again.
"""

from bisect import insort
from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np

from spamnb.engine import labels
from spamnb.engine.models import Models
from spamnb.engine.results import Report
from spamnb.engine.training.counting import Counted, CountingTask, Update, WriteBatch, count
from spamnb.engine.training.rescuing import Rescuer, has_doubting_stamp
from spamnb.errors import LimitError
from spamnb.items import LABELS, Item, Label, Origin, Skip
from spamnb.mail.bare_text import as_learned
from spamnb.mail.canonical import canonical, digest
from spamnb.store import sample
from spamnb.store.interface import Change, Snapshot
from spamnb.store.ledger import Entry
from spamnb.store.metadata import Metadata
from spamnb.store.rescues import Identity
from spamnb.util import parallel

# Bounds what a write batch holds of mail that is mostly attachments.
_WRITE_BATCH_BYTES = 64_000_000


class Trainer:
    """One run of learning for one user. `on_change` is told of each message whose new label has been stored.

    A run of a person's lessons has a `rescuer`, which keeps the protected senders in step with them.

    A store's only writer never has to count again, so it keeps no mail and writes once, at the end.
    """

    def __init__(
        self,
        models: Models,
        user: str,
        origin: Origin,
        *,
        only_new: bool,
        is_only_writer: bool,
        on_change: Callable[[Update], None],
        rescuer: Rescuer | None,
        outranks_any: bool = False,
    ) -> None:
        self._outranks_any = outranks_any
        self._store, self._snapshot = (
            models.store_for_lessons(user, may_start_anew=origin == "training"),
            partial(models.own_snapshot, user),
        )
        self._origin, self._only_new, self._is_only_writer = origin, only_new, is_only_writer
        self._on_change, self._rescuer, self._report = on_change, rescuer, Report()
        self._lowest_digests: dict[Label, list[bytes]] = {label: [] for label in LABELS}
        self._before_run: dict[bytes, Entry | None] = {}
        """The entry that each spam had before this run, in case the run meets it again as ham."""

    def run(self, items: Iterable[Item | Skip], jobs: int | None) -> Report:
        """Give each item its label. An item with no label is unlearned."""
        snapshot, batch = self._snapshot(), WriteBatch()
        distinct = self._rescuer.judged(self._distinct(items)) if self._rescuer else self._distinct(items)
        for updates, counted in self._counted(distinct, snapshot, jobs):
            if self._is_only_writer:
                batch.add([update._replace(message=b"") for update in updates], counted)
                continue
            batch.add(updates, counted)
            if batch.keys > self._store.write_batch_keys or batch.size > _WRITE_BATCH_BYTES:
                self._write(batch, snapshot.metadata)
                batch = WriteBatch()
        self._write(batch, snapshot.metadata)
        return self._report

    def _distinct(self, items: Iterable[Item | Skip]) -> Iterator[Update]:
        met: dict[bytes, tuple[Label | None, str]] = {}
        for item in items:
            if isinstance(item, Skip):
                self._report.skipped.append(item)
            elif message := self._canonical(item):
                self._report.read[item.label] += 1
                key = digest(message)
                if key in met:
                    label, source = met[key]
                    if label == item.label:
                        self._report.repeated += 1
                        continue
                    self._report.both_labels.append((source, item.source) if label == "ham" else (item.source, source))
                    if labels.within_one_run(label, item.label) == label:
                        continue
                was_doubted = bool(self._rescuer and item.label == "ham" and has_doubting_stamp(item.raw))
                yield Update(item.source, message, key, item.label, key in met, was_doubted)
                met[key] = item.label, item.source

    def _canonical(self, item: Item) -> bytes:
        try:
            message = as_learned(canonical(item.raw), lambda key: any(self._snapshot().entries([key])))
        except LimitError as error:
            self._report.skipped.append(Skip(item.source, str(error), True))
            return b""
        if not message or message.isspace():
            self._report.skipped.append(Skip(item.source, "empty"))
            return b""
        return message

    def _counted(
        self, updates: Iterable[Update], snapshot: Snapshot, jobs: int | None
    ) -> Iterator[tuple[list[Update], Counted]]:
        planned: dict[bytes, Entry | None] = {}
        batches = (self._plan(batch, snapshot, planned) for batch in parallel.batched(updates, Update.size))
        return parallel.run_paired(partial(count, snapshot.metadata), self._task, batches, jobs)

    def _plan(self, updates: list[Update], snapshot: Snapshot, planned: dict[bytes, Entry | None]) -> list[Update]:
        """Each update with its message's entry before and after."""
        stored = snapshot.entries([update.digest for update in updates])
        for place, (update, entry) in enumerate(zip(updates, stored, strict=True)):
            old = planned.get(update.digest, entry)
            if update.label == "spam":
                self._before_run[update.digest] = old
            rival = self._before_run.get(update.digest, old) if update.is_revision else old
            new = planned[update.digest] = labels.after_lesson(
                None if self._outranks_any else rival, update.label, self._origin, only_new=self._only_new
            )
            updates[place] = update._replace(old=old, new=new)
        return updates

    def _task(self, updates: list[Update]) -> CountingTask:
        updates = list(filter(Update.changes_counts, updates))
        membership = [[(one.new_label == label) - (one.old_label == label) for one in updates] for label in LABELS]
        for_sample = np.array([self._may_be_sampled(update) for update in updates], bool)
        return CountingTask([update.message for update in updates], np.array(membership, np.int64), for_sample)

    def _may_be_sampled(self, update: Update) -> bool:
        """The sample holds the lowest digests, so this is false once the run has met enough lower ones."""
        if update.new is None:
            return False
        lowest, room = self._lowest_digests[update.new.label], sample.FITTED_A_CLASS + sample.SPARE_A_CLASS
        if len(lowest) >= room and update.digest > lowest[-1]:
            return False
        insort(lowest, update.digest)
        del lowest[room:]
        return True

    def _write(self, batch: WriteBatch, metadata: Metadata) -> None:
        while ((change := self._change(batch, metadata)).entries or change.rescues) and not self._store.apply(change):
            assert not self._is_only_writer
            snapshot, updates, batch = self._snapshot(), batch.updates, WriteBatch()
            metadata = snapshot.metadata
            for recounted in self._counted(updates, snapshot, 1):
                batch.add(*recounted)
        self._report.features += batch.keys
        for sender in filter(Identity.is_one_sender, change.rescues):
            if (rescued := change.rescues[sender]) and not change.expected_rescues[sender]:
                self._report.protected.append(sender)
            elif not rescued:
                self._report.unprotected.append(sender)
        for update in batch.updates:
            if update.digest in batch.refusals:
                self._report.skipped.append(Skip(update.source, batch.refusals[update.digest], True))
            else:
                self._note(update)

    def _change(self, batch: WriteBatch, metadata: Metadata) -> Change:
        change = batch.change(metadata)
        if self._rescuer is None:
            return change
        return self._rescuer.with_senders(change, [one for one in batch.updates if one.digest not in batch.refusals])

    def _note(self, update: Update) -> None:
        if update.changes_counts():
            self._on_change(update)
        elif update.old != update.new:
            self._report.confirmed += 1
        if update.is_revision:
            as_spam = update._replace(old=self._before_run.get(update.digest), new=update.old)
            self._report.note(as_spam.old_label, as_spam.new_label, "spam", -1)
            update = update._replace(old=as_spam.old)
        self._report.note(update.old_label, update.new_label, update.label)
