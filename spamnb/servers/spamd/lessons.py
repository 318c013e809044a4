"""TELL."""

from spamnb.engine.engine import Engine
from spamnb.errors import SourceError, UserNameError, describe
from spamnb.items import LABELS, Label
from spamnb.servers.spamd.protocol import Refusal, Request, Status


def tell(engine: Engine, request: Request, raw: bytes) -> tuple[bytes, str]:
    """The reply, once the lesson is on disk, and the outcome for the log."""
    label = _label_in(request)
    try:
        changed = engine.learn(raw, label, user=request.headers.get("user", ""))
    except UserNameError as error:
        raise Refusal(Status.EX_NOPERM, str(error)) from None
    except SourceError:
        raise Refusal(Status.EX_DATAERR, "it cannot be learned") from None
    except Exception as error:
        raise Refusal(Status.EX_IOERR, describe(error)) from None
    outcome = f"learned as {label}" if label else "unlearned"
    # As from spamd, silence means that the lesson was known already.
    did = [f"{'DidSet' if label else 'DidRemove'}: local"] * changed
    return request.reply(did), outcome if changed else f"already {outcome}"


def _label_in(request: Request) -> Label | None:
    """What to learn the message as; None to unlearn it."""
    sets, removes = ("local" in request.headers.get(name, "").lower() for name in ("set", "remove"))
    if sets == removes:
        raise Refusal(Status.EX_PROTOCOL, "TELL needs either 'Set: local' or 'Remove: local'")
    label = next((label for label in LABELS if label == request.headers.get("message-class", "").lower()), None)
    if sets and label is None:
        raise Refusal(Status.EX_PROTOCOL, "TELL needs a Message-class of spam or ham")
    return label if sets else None
