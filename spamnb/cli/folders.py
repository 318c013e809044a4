"""What `train` makes of the folders within a mailbox."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from spamnb.cli import common
from spamnb.display import counted
from spamnb.items import Item, Label, Skip
from spamnb.sources import names
from spamnb.sources.request import Source

if TYPE_CHECKING:
    from spamnb.engine.engine import Engine


class FolderLog:
    """Those that are left out are named by their Skips."""

    def __init__(self) -> None:
        self._read: Counter[tuple[str, Label | None]] = Counter()
        self._sent: list[Source] = []

    def watch(self, items: Iterable[Item | Skip]) -> Iterator[Item | Skip]:
        for item in items:
            if isinstance(item, Item):
                parent = item.source.rpartition("/")[0]
                if parent.endswith(("/cur", "/new")):
                    self._read[parent[:-4], item.label] += 1
            elif item.reason.endswith(names.NOT_HAM["sent"]) and os.path.isfile(item.source):
                self._sent.append(Source(item.source))
            yield item

    def tell(self) -> None:
        for (folder, label), number in self._read.items():
            common.say(f"{names.folder_name(folder)}: taken for {label} ({counted(number, 'message')})")

    def record_sent(self, engine: "Engine") -> None:
        from spamnb.engine.correspondents import digests_of

        found: set[bytes] = set()
        for source in self._sent:
            for item in common.read([source], {}, labelled=False):
                found |= digests_of(item.raw) if isinstance(item, Item) else set()
        if found:
            engine.add_correspondents(found)
