"""What overrules the model's verdict. The probability stays the model's own."""

from weakref import WeakKeyDictionary

from spamnb.items import Envelope
from spamnb.lists import Lists
from spamnb.mail.canonical import canonical, digest
from spamnb.store.interface import Snapshot
from spamnb.store.layer import Layered
from spamnb.verdict import Verdict

# Stored with a model's first correspondent, so that a model with none is known by one look-up.
ANY_CORRESPONDENT = b"correspondents.1"
_answers: WeakKeyDictionary[Snapshot, bool] = WeakKeyDictionary()


def overruled(verdict: Verdict, raw: bytes, model: Snapshot, lists: Lists, envelope: Envelope) -> Verdict:
    if isinstance(model, Layered):
        (entry,) = model.own.entries([digest(canonical(raw))])
        if entry and entry.origin != "automatic":
            reason = f"you taught this message as {entry.label}"
            return verdict if entry.label == verdict.label else verdict._replace(label=entry.label, reason=reason)
    if not (lists.allow or lists.block or _has_correspondents(model)):
        return verdict
    from spamnb.engine import senders

    return senders.overruled(verdict, raw, model, lists, envelope)


def _has_correspondents(model: Snapshot) -> bool:
    if (answer := _answers.get(model)) is None:
        answer = _answers[model] = model.has_correspondents([ANY_CORRESPONDENT])[0]
    return answer
