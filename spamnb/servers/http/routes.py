"""The HTTP API: each path's parameters and its reply."""

import asyncio
import json
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

from spamnb import __version__
from spamnb.items import LABELS, Label
from spamnb.servers.http import metrics
from spamnb.servers.http.access import HttpRefusal
from spamnb.servers.moves import Move
from spamnb.servers.policy import Cause, Refusal, refusal_for
from spamnb.servers.service import Exchange, Service
from spamnb.sources.request import INPUTS, STDIN
from spamnb.verdict import as_record, explanation_record

# Each path's method and parameters.
_PATHS = {
    "/classify": ("POST", ("user", "input")),
    "/explain": ("POST", ("user", "input", "top")),
    "/learn": ("POST", ("user", "input", "label")),
    "/unlearn": ("POST", ("user", "input")),
    "/moved": ("POST", ("user", "from", "to")),
    "/health": ("GET", ()),
    "/metrics": ("GET", ()),
}
# Bodies of these types are refused, since the wrapping would be judged as if it were the message.
_WRAPPED = ("application/json", "multipart/form-data")
_MOST_EVIDENCE = 1_000


class Reply(NamedTuple):
    """The body of an HTTP response, and its type."""

    body: bytes
    content_type: str = "application/json"


class Call(NamedTuple):
    """A request's path and its checked parameters."""

    path: str
    user: str
    kind: str
    top: int
    lesson: Label | Move | None

    @classmethod
    def parse(cls, method: str, target: str, headers: Mapping[str, str]) -> "Call":
        """Check a request's method, path, parameters and headers, before its body is read."""
        path, _, query = target.partition("?")
        if path not in _PATHS:
            raise HttpRefusal(Cause.MALFORMED, f"no such path; the paths are {', '.join(_PATHS)}", HTTPStatus.NOT_FOUND)
        wanted, names = _PATHS[path]
        if method != wanted and (method, wanted) != ("HEAD", "GET"):
            text = f"{path} takes {wanted}"
            raise HttpRefusal(Cause.MALFORMED, text, HTTPStatus.METHOD_NOT_ALLOWED, ("Allow", wanted))
        if wanted == "POST" and _is_wrapped(headers):
            text = "send the message itself as the body, without JSON, a multipart form or compression"
            raise HttpRefusal(Cause.MALFORMED, text, HTTPStatus.UNSUPPORTED_MEDIA_TYPE)
        pairs = parse_qsl(query, keep_blank_values=True)
        given = dict(pairs)
        if len(given) < len(pairs) or not given.keys() <= set(names):
            raise Refusal(
                Cause.MALFORMED, f"{path} takes these parameters, each at most once: {', '.join(names) or 'none'}"
            )
        label = next((label for label in LABELS if label == given.get("label", "").lower()), None)
        if "label" in names and label is None:
            raise Refusal(Cause.MALFORMED, "/learn needs ?label=spam or ?label=ham")
        if (kind := given.get("input", "auto").lower()) not in INPUTS:
            raise Refusal(Cause.MALFORMED, "input must be auto, mail or text")
        if "to" in names and not (given.get("to") and given.get("user")):
            raise Refusal(Cause.MALFORMED, "/moved needs ?user=NAME&to=FOLDER")
        lesson = Move(given.get("from", ""), given["to"]) if "to" in names else label
        return cls(path, given.get("user", ""), kind, _top(given.get("top", "10")) if "top" in names else 0, lesson)

    def is_lesson(self) -> bool:
        """Return whether the call changes the model."""
        return self.path in ("/learn", "/unlearn", "/moved")


async def answer(call: Call, raw: bytes, service: Service, exchange: Exchange) -> Reply:
    """Carry out a call on the message `raw`, and return its reply."""
    # These two may wait for a store, and mail should not wait with them.
    if call.path == "/metrics":
        return Reply(await asyncio.to_thread(metrics.page, service), metrics.CONTENT_TYPE)
    if call.path == "/health":
        return as_json(await asyncio.to_thread(_health, service))
    if not raw:
        raise Refusal(Cause.MALFORMED, "the body is empty: send the message as the body")
    if call.is_lesson():
        label, is_changed = await exchange.learn(raw, call.lesson)
        return as_json({"label": label, "changed": is_changed})
    explanation = (await exchange.judge_or_refuse(raw, call.top)).explanation
    assert explanation
    if call.path == "/explain":
        return as_json(explanation_record(STDIN, explanation))
    return as_json(as_record(STDIN, explanation.verdict))


def as_json(record: dict[str, Any]) -> Reply:
    """Return a reply that holds the record as JSON."""
    return Reply(json.dumps(record).encode() + b"\n")


def _health(service: Service) -> dict[str, Any]:
    try:
        problems = service.engine.health.problems_of_a_server()
        # With no sound model the reply is an error, even while the server goes on with the one that it has read.
        if fault := next((one for one in problems if one.task == "model" and not one.subject), None):
            raise Refusal(Cause.NO_MODEL, fault.cause)
        ham, spam = service.engine.admin.sizes()
    except Exception as error:
        raise refusal_for(error) from None
    health = {"status": "degraded" if problems else "ok", "version": __version__, "ham": ham, "spam": spam}
    return health | ({"problems": [problem._asdict() for problem in problems]} if problems else {})


def _is_wrapped(headers: Mapping[str, str]) -> bool:
    is_compressed = headers.get("content-encoding", "identity").lower() != "identity"
    return is_compressed or headers.get("content-type", "").lower().startswith(_WRAPPED)


def _top(text: str) -> int:
    if not (text.isdecimal() and len(text) < 9 and 1 <= int(text) <= _MOST_EVIDENCE):
        raise Refusal(Cause.MALFORMED, f"top must be from 1 to {_MOST_EVIDENCE}")
    return int(text)
