import gzip
import json
import sys

import pandas as pd
import pytest
from support import SPAM, records, run, scores, write

from spamnb.errors import how_to_install
from spamnb.items import Item
from spamnb.sources.reader import read
from spamnb.sources.request import Source, TableOptions

ROWS = [("Déjeuner à midi,\nprès du café?", "ham"), ('Win "cash"\u2028now', "spam"), ("text", "ham"), ("42", "spam")]
OBJECTS = [{"id": place, "text": text, "label": label} for place, (text, label) in enumerate(ROWS)]
FRAME = pd.DataFrame(OBJECTS)


def lines(objects=OBJECTS, end="\n"):
    return "".join(json.dumps(row, ensure_ascii=False) + end for row in objects)


def found(tmp_path, name, content, **options):
    results = read([Source(str(write(tmp_path / name, content)))], TableOptions(**options), labelled=True)
    return [(item.raw.decode(), item.label) if isinstance(item, Item) else item for item in results]


FORMS = {
    "clean.jsonl": lines(),
    "no extension": lines(),
    "from pandas.json": FRAME.to_json(orient="records", lines=True),
    "a list.json": json.dumps(OBJECTS, indent=2),
    "a list on one line.jsonl": json.dumps(OBJECTS),
    "empty lines.NDJSON": "\n" + lines(end="\r\n\r\n"),
    "commas.jsonl": lines(end=",\n"),
    "BOM": lines().encode("utf-8-sig"),
    "UTF-16": lines().encode("utf-16"),
    "packed.jsonl.gz": gzip.compress(lines().encode()),
    "true and false.jsonl": lines({"is_spam": label == "spam", "body": text} for text, label in ROWS),
    "nested.jsonl": lines({"y": int(label == "spam"), "message": {"text": text, "to": []}} for text, label in ROWS),
    "uneven.jsonl": lines([OBJECTS[0], {"Label": "SPAM", "Text": ROWS[1][0]}, OBJECTS[2], OBJECTS[3] | {"text": 42}]),
    "clean.parquet": FRAME.to_parquet(),
    "part-0000": FRAME.to_parquet(compression="zstd", row_group_size=1),
    "packed.parquet.gz": gzip.compress(FRAME.to_parquet()),
    "types.parquet": FRAME.assign(label=FRAME.label == "spam", at=pd.Timestamp(0))
    .astype({"text": "category"})
    .to_parquet(),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_clean_files_rows(tmp_path, name):
    assert found(tmp_path, name, FORMS[name]) == ROWS


@pytest.mark.parametrize("orient", ["columns", "split", "index", "table"])
def test_json_of_another_shape_names_the_remedy(tmp_path, orient):
    (skip,) = found(tmp_path, "mail.json", FRAME.to_json(orient=orient))
    assert "orient='records'" in skip.reason


def test_bad_rows_are_named_by_line(tmp_path):
    results = found(tmp_path, "m.jsonl", lines() + '\n{"text": "cut\n[1]\n{"label": "ham"}\n{"text": "Hi"}\n' + lines())
    assert results[:4] == results[8:] == ROWS
    assert [(skip.source[-1], skip.reason[:14], skip.is_error) for skip in results[4:8]] == [
        ("6", "it is not JSON", True),
        ("7", "it is not a JS", True),
        ("8", "it has no 'tex", True),
        ("9", "no valid label", True),
    ]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [("m.parquet", FRAME.to_parquet()[:-9], "damaged"), ("m.json", "[{", "neither"), ("m.xlsx", "PK\3\4", "CSV")],
    ids=range(3),
)
def test_a_file_that_is_no_readable_table_is_an_error(tmp_path, name, content, cause):
    (skip,) = found(tmp_path, name, content)
    assert skip.is_error
    assert cause in skip.reason


def test_each_row_gets_a_verdict(model, tmp_path):
    write(tmp_path / "m.jsonl", lines())
    assert [record["source"] for record in records("classify", "m.jsonl")] == [f"m.jsonl:{n}" for n in (1, 2, 3, 4)]
    assert scores("--many", stdin=FRAME.to_parquet()) == scores("m.jsonl")


def test_parquet_may_hold_raw_mail(model):
    pd.DataFrame({"raw": [path.read_bytes() for path in SPAM[:12]]}).to_parquet("m.parquet")
    assert scores("m.parquet") == scores(*SPAM[:12])


def test_without_pyarrow_the_install_command_is_given(model):
    FRAME.to_parquet("m.parquet")
    program = "import sys; sys.modules['pyarrow'] = None; from spamnb.cli.main import main; main()"
    assert how_to_install("parquet") in run(sys.executable, "-c", program, "classify", "m.parquet", code=1).err
