"""Where a page takes the browser that opens it: by a form, a frame, a refresh or a script. Nothing is run."""

import binascii
from collections.abc import Mapping
from contextlib import suppress
from urllib.parse import unquote

from spamnb.mail import lazy
from spamnb.mail.budget import Budget

_TARGETS = {"form": "action", "iframe": "src", "frame": "src", "embed": "src", "object": "data"}
_REFRESH = lazy.pattern(r"(?i)(?:url\s*+=|\A[\s\d.]++[;,](?!\s*+url\s*+=))\s*+['\"]?([^'\"]+)")
_NAVIGATES = lazy.pattern(r"(?i)location|open\s*+\(|navigat|refresh|\.(?:href|src|action)\s*+=")
_ADDRESS = lazy.pattern(r"(?i)(?:https?:|(?<=['\"`]))//[^\s'\"`<>\\]++")
# The usual ways to keep an address from a search: strings in pieces, escapes, and Base64.
_JOINT = lazy.pattern(r"""['"`]\s*+\+\s*+['"`]""")
_ESCAPE = lazy.pattern(r"\\(?:x|u00)(?=[0-7][0-9a-fA-F])")
_BASE64 = lazy.pattern(r"""['"`]([A-Za-z0-9+/]{14,}+)={0,2}['"`]""")
_ENCODINGS = 2


def of_element(tag: str, attributes: Mapping[str, str], budget: Budget) -> list[str]:
    """The addresses that an element leads to, other than as a link."""
    found = [attributes[_TARGETS[tag]]] if _TARGETS.get(tag) in attributes else []
    if tag == "meta" and (refresh := _REFRESH.search(attributes.get("content", ""))):
        found.append(refresh[1])
    for name, value in attributes.items():
        if name.startswith("on") or value[:11].lower() == "javascript:":
            found += of_script(value, budget)
    return found


def of_script(script: str, budget: Budget) -> list[str]:
    """Every address in a script that sends the browser somewhere, since a variable may carry any of them there."""
    if not budget.spend("scripts", len(script) + 100):
        # An address in the clear is still found.
        return _ADDRESS.findall(script) if _NAVIGATES.search(script) else []
    layers = [_unescaped(script)]
    for _ in range(_ENCODINGS):
        layers.append(_unescaped("\n".join(map(_decoded, _BASE64.findall(layers[-1])))))
    text = "\n".join(layers)
    return _ADDRESS.findall(text) if _NAVIGATES.search(text) else []


def _unescaped(script: str) -> str:
    return unquote(_ESCAPE.sub("%", _JOINT.sub("", script))).replace("\\/", "/")


def _decoded(base64: str) -> str:
    with suppress(binascii.Error):
        return binascii.a2b_base64(base64 + "==").decode("latin-1")
    return ""
