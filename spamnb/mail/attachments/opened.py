"""What a reader makes of a file, and how that crosses from the helper process."""

import base64
import json
import re
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import quote

from spamnb import limits

# A link in a Word field, in the old format and the new.
FIELD_LINK = re.compile(r'HYPERLINK\s+"([^"]+)"')
_NAME_CHARACTERS = 200


class File(NamedTuple):
    """A file inside another."""

    name: str
    content: bytes
    kind: str = "application/octet-stream"
    can_be_cut: bool = False
    """Whether it is still readable with its middle left out, as a page is."""


class Opened(NamedTuple):
    """What a file holds."""

    text: str = ""
    links: Sequence[str] = ()
    facts: Sequence[str] = ()
    entities: Sequence[bytes] = ()
    """MIME entities, each with its header, that the file wraps."""
    files: Sequence[File] = ()
    """Files that it holds. `within` makes entities of them."""

    def unpacked_size(self) -> int:
        """About how many bytes the entities hold, once their Base64 is undone."""
        return sum(map(len, self.entities)) * 3 // 4

    def within(self, room: int, excess: str) -> "Opened":
        """Return a copy whose entities and files are entities of about `room` bytes in all. A cut adds `excess`."""
        entities, is_cut = [], False
        for whole in self.entities[: limits.ATTACHMENTS]:
            entities.append(whole[: room * 4 // 3])
            is_cut |= len(entities[-1]) < len(whole)
            room -= len(entities[-1]) * 3 // 4
        # The smallest come first, and none takes more than its share, so that a huge one cannot crowd out the rest.
        files = sorted(self.files, key=lambda file: len(file.content))[-limits.ATTACHMENTS :]
        for place, (name, content, kind, can_be_cut) in enumerate(files):
            share = room // (len(files) - place) if can_be_cut else room
            if len(content) > share:
                is_cut = True
                content = _both_ends(content, share) if can_be_cut else b""
            if content:
                entities.append(entity(kind, content, name[-_NAME_CHARACTERS:]))
                room -= len(content)
        return Opened(self.text, self.links, [*self.facts, *[excess] * is_cut], entities)

    def as_line(self, seconds: float) -> bytes:
        """Write this as one line of JSON, so that a helper that a file has taken over can send no code."""
        text = " ".join(self.text.split(None, limits.ATTACHMENT_CHARACTERS))[: limits.ATTACHMENT_CHARACTERS]
        links = [link[: limits.HEADER_VALUE_BYTES] for link in list(dict.fromkeys(self.links))[: limits.LINKS]]
        entities = [base64.b64encode(entity).decode() for entity in self.entities[: limits.ATTACHMENTS]]
        return json.dumps([seconds, text, links, self.facts, entities]).encode() + b"\n"

    @classmethod
    def from_line(cls, line: bytes) -> tuple["Opened", float]:
        """Read what `as_line` wrote: the file's content, and the seconds that it took."""
        seconds, text, links, facts, entities = json.loads(line)
        return cls(text, links, facts, list(map(base64.b64decode, entities))), seconds


def entity(kind: str, content: bytes, file_name: str | None = None) -> bytes:
    """A MIME entity of this type and content. With a file name, it is an attachment."""
    header = f"Content-Type: {kind}\nContent-Transfer-Encoding: base64\n"
    if file_name is not None:
        header += f"Content-Disposition: attachment; filename*=utf-8''{quote(file_name, errors='replace')}\n"
    return header.encode() + b"\n" + base64.b64encode(content)


def _both_ends(content: bytes, most: int) -> bytes:
    """A page that is padded has its text before the padding or after it. Each end is whole in UTF-16 too."""
    half = most // 4 * 2
    return content[:half] + content[len(content) - half :]
