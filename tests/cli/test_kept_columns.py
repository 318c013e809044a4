import csv
import io
import json

import pandas as pd
import pytest
from support import PHISH, records, scores, spamnb, write

ADDED = ["verdict", "probability", "log_odds", "reason"]
FRAME = pd.DataFrame(
    {
        "id": [3, 1, 2, 9],
        "text": ['Win "cash",\nnow 👩‍💻', "Lunch\xa0at noon?", "", "Lunch\xa0at noon?"],
        "n": [-1.5, 0, 2, 3],
    }
)


def given_back(*words, separator=",", **options):
    return list(
        csv.reader(io.StringIO(spamnb("classify", "--keep-columns", *words, **options).out), delimiter=separator)
    )


@pytest.mark.parametrize("name", ["m.csv", "m.jsonl", "m.parquet"])
def test_a_table_comes_back_row_for_row(model, name):
    FRAME.to_csv("m.csv", index=False)
    FRAME.to_json("m.jsonl", orient="records", lines=True)
    FRAME.to_parquet("m.parquet")
    back = pd.read_csv(io.StringIO(spamnb("classify", "--keep-columns", name).out), keep_default_na=False)
    assert list(back) == [*FRAME, *ADDED]
    pd.testing.assert_frame_equal(back[list(FRAME)], FRAME)
    assert back.log_odds.tolist() == pytest.approx(scores(name))


def test_json_keeps_each_rows_own_fields(model, tmp_path):
    rows = [{"text": "=Win", "tags": {"a": [1]}}, {"text": "Lunch?", "late": None}]
    write(tmp_path / "m.jsonl", "\n".join(map(json.dumps, rows)))
    back = records("classify", "--keep-columns", "m.jsonl")
    assert [row.pop("log_odds") for row in back] == scores("m.jsonl")
    assert [{name: row[name] for name in row if name not in ADDED} for row in back] == rows
    (row,) = records("classify", "--keep-columns", stdin=b",text,a,a\n1,Lunch?,2,3,4\n")
    assert list(row.values())[:5] == ["1", "Lunch?", "2", "3", "4"]


def test_no_cell_is_a_formula_or_an_escape_code(model, tmp_path):
    cells = ["=1+1", " @SUM(A1)", "+cmd|x", "-2+3", "\t=1", "＝1"]
    write(tmp_path / "m.csv", "text,=heading\n" + "".join(f"a\x1b[2J,{cell}\n" for cell in [*cells, "-2"]))
    header, *rows = given_back("m.csv")
    assert header[1] == "'=heading"
    assert [row[:2] for row in rows] == [["a\\x1b[2J", cell] for cell in [*(f"'{cell}" for cell in cells), "-2"]]


def test_uneven_and_broken_rows_keep_their_places(model):
    header, *rows = given_back(stdin=b'label,text\nham,Lunch\nspam,"a"b\nspam,Win,cash\n', code=1)
    assert header == ["label", "text", "", *ADDED]
    assert [row[:3] for row in rows] == [["ham", "Lunch", ""], ['spam,"a"b', "", ""], ["spam", "Win", "cash"]]
    assert [row[3] == "error" for row in rows] == [False, True, False]


def test_a_spreadsheets_table_keeps_its_separator_and_its_own_verdict_column(model):
    header, row = given_back(stdin="Verdict;text\nmine;Café?\n".encode("utf-16"), separator=";")
    assert header == ['\ufeff"Verdict"', "text", *(f"spamnb_{name}" for name in ADDED)]
    assert row[:2] == ["mine", "Café?"]


def test_it_takes_only_tables_with_the_same_columns(model, tmp_path):
    write(tmp_path / "a.csv", "text\nLunch?\n")
    write(tmp_path / "b.csv", "id,text\n1,Lunch?\n")
    assert len(given_back("a.csv", "a.csv")) == 3
    assert "different columns" in spamnb("classify", "--keep-columns", "a.csv", "b.csv", code=1).err
    assert "for tables" in spamnb("classify", "--keep-columns", PHISH, code=1).err


def test_a_file_name_is_kept_from_being_a_formula_as_a_cell_is(model, tmp_path):
    write(tmp_path / "＝1+1", "Win cash now")
    assert spamnb("classify", "--format", "csv", "＝1+1").out.splitlines()[1].startswith("'＝1+1,")
