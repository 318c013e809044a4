"""What overrules the model's verdict. The probability stays the model's own."""

from spamnb.items import Envelope
from spamnb.lists import Lists
from spamnb.mail.canonical import canonical, digest
from spamnb.store.interface import Snapshot
from spamnb.store.layer import Layered
from spamnb.verdict import Verdict


def overruled(verdict: Verdict, raw: bytes, model: Snapshot, lists: Lists, envelope: Envelope) -> Verdict:
    if isinstance(model, Layered):
        (entry,) = model.own.entries([digest(canonical(raw))])
        if entry and entry.origin != "automatic" and entry.label != verdict.label:
            return verdict._replace(label=entry.label, reason=f"you taught this message as {entry.label}")
    return verdict
