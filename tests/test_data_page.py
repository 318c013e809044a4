import doctest
import os
import sys
from pathlib import Path

import pandas as pd
import pytest
from support import BIN, ROOT, code_blocks, run


@pytest.fixture(autouse=True)
def table(_isolated):
    Path("messages.csv").write_bytes(run(sys.executable, ROOT / "docs/guides/data/make_table.py").stdout)


def test_the_python_examples_run():
    results = doctest.testfile(str(ROOT / "docs/guides/data.md"), module_relative=False, encoding="utf-8")
    assert results.attempted and not results.failed


def test_the_commands_run():
    script, output = code_blocks("docs/guides/data.md", "From the shell")
    done = run("sh", "-ec", script, env=os.environ | {"PATH": f"{BIN}:{os.environ['PATH']}"})
    assert done.out.endswith(output)
    given, judged, tested = map(pd.read_csv, ("messages.csv", "judged.csv", "tested.csv"))
    assert judged.label.tolist() == given.label.tolist()
    assert ((judged.probability > 0.5) == (given.label == "spam")).mean() > 0.95
    assert set(tested.label) == {"ham", "spam"}
    assert tested.source.str.startswith("messages.csv:").all()
    assert tested.groupby("label").log_odds.mean().idxmax() == "spam"
