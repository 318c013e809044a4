"""Every way to search a table finds the same rows."""

import numpy as np
import pytest

from spamnb.errors import DamagedModelError
from spamnb.store.file.blocks import BLOCK_ROWS, BlockTable, FileBytes, block_index
from spamnb.store.file.contents import feature_row


def table_of(path, size, *, damaged=False):
    """Its keys are 2, 4, 6 and so on."""
    rows = np.zeros(size, feature_row(2, 4))
    rows["key"] = 2 + 2 * np.arange(size)
    index = block_index(rows).tobytes()
    rows["ham_messages"][-1] = damaged
    path.write_bytes(rows.tobytes())
    with open(path, "rb") as stream:
        return BlockTable(FileBytes(path, stream.fileno(), rows.nbytes), "features", 0, rows.nbytes, rows.dtype, index)


@pytest.mark.parametrize("size", [1, 2, BLOCK_ROWS - 1, BLOCK_ROWS, BLOCK_ROWS + 1, 3 * BLOCK_ROWS + 7])
def test_keys_are_found_alone_and_together_at_every_edge_of_a_block(tmp_path, size):
    table, keys = table_of(tmp_path / "table", size), np.arange(2 * size + 4, dtype=np.uint64)
    held = list(range(2, 2 * size + 1, 2))
    for rows, found in (table.find(keys), table.find_sorted(keys)):
        assert rows["key"].tolist() == keys[found].tolist() == held
    assert [key for one in keys[:, None] for key in table.find(one)[0]["key"].tolist()] == held


@pytest.mark.parametrize("search", [BlockTable.find, BlockTable.find_sorted])
def test_a_damaged_block_is_noticed_each_time(tmp_path, search):
    table = table_of(tmp_path / "table", 200, damaged=True)
    for _ in range(2):
        with pytest.raises(DamagedModelError, match="does not match its checksum"):
            search(table, np.arange(404, dtype=np.uint64))
