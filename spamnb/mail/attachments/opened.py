"""What a reader makes of a file, and how that crosses from the helper process."""

import base64
import json
import re
from collections.abc import Sequence
from typing import NamedTuple

from spamnb import limits

# A link in a Word field, in the old format and the new.
FIELD_LINK = re.compile(r'HYPERLINK\s+"([^"]+)"')


class Opened(NamedTuple):
    text: str = ""
    links: Sequence[str] = ()
    facts: Sequence[str] = ()
    entities: Sequence[bytes] = ()
    """MIME entities, each with its header, that the file wraps."""

    def as_line(self, seconds: float) -> bytes:
        """JSON, so that even a helper that a file has taken over can only say things."""
        text = " ".join(self.text.split(None, limits.ATTACHMENT_CHARACTERS))[: limits.ATTACHMENT_CHARACTERS]
        links = [link[: limits.HEADER_VALUE_BYTES] for link in list(dict.fromkeys(self.links))[: limits.LINKS]]
        entities = [base64.b64encode(entity).decode() for entity in self.entities[: limits.ATTACHMENTS]]
        return json.dumps([seconds, text, links, self.facts, entities]).encode() + b"\n"

    @classmethod
    def from_line(cls, line: bytes) -> tuple["Opened", float]:
        seconds, text, links, facts, entities = json.loads(line)
        return cls(text, links, facts, list(map(base64.b64decode, entities))), seconds


def entity(kind: str, content: bytes, file_name: str | None = None) -> bytes:
    from urllib.parse import quote

    header = f"Content-Type: {kind}\nContent-Transfer-Encoding: base64\n"
    if file_name is not None:
        header += f"Content-Disposition: attachment; filename*=utf-8''{quote(file_name, errors='replace')}\n"
    return header.encode() + b"\n" + base64.b64encode(content)
