import doctest
import os

import pandas as pd
import pytest
from support import BIN, HAM, ROOT, SPAM, code_blocks, run

from spamnb.mail.canonical import canonical
from spamnb.mail.message import parse


@pytest.fixture(autouse=True)
def table(_isolated):
    messages = [parse(canonical(path.read_bytes())) for path in HAM + SPAM]
    texts = [f"{message.subject}\n{message.text}" for message in messages]
    pd.DataFrame({"text": texts, "label": [path.parent.name for path in HAM + SPAM]}).to_csv(
        "messages.csv", index=False
    )


def test_the_python_examples_run():
    results = doctest.testfile(str(ROOT / "docs/data.md"), module_relative=False, encoding="utf-8")
    assert results.attempted and not results.failed


def test_the_commands_run():
    (script,) = code_blocks("docs/data.md", "From the shell")
    run("sh", "-ec", script, env=os.environ | {"PATH": f"{BIN}:{os.environ['PATH']}"})
    given, judged, tested = map(pd.read_csv, ("messages.csv", "judged.csv", "tested.csv"))
    assert judged.label.tolist() == given.label.tolist()
    assert ((judged.probability > 0.5) == (given.label == "spam")).mean() > 0.95
    assert set(tested.label) == {"ham", "spam"}
    assert tested.source.str.startswith("messages.csv:").all()
    assert tested.groupby("label").log_odds.mean().idxmax() == "spam"
