import re

import pytest
from support import records, sizes, spamnb, write

from spamnb.items import Item
from spamnb.sources.reader import read
from spamnb.sources.request import Source, TableOptions

ROWS = [
    ("Déjeuner à midi, près du café?", "ham"),
    ('Win "cash" now; reply', "spam"),
    ("See you", "ham"),
    ("Free", "spam"),
]


def table(separator=",", header=("text", "label"), ham="ham", spam="spam", end="\n"):
    rows = [('"{}"'.format(text.replace('"', '""')), spam if label == "spam" else ham) for text, label in ROWS]
    return "".join(separator.join(row) + end for row in ([header] if header else []) + rows)


def found(tmp_path, content, name="mail.csv", label=None, labelled=True, **options):
    results = read([Source(str(write(tmp_path / name, content)), label)], TableOptions(**options), labelled=labelled)
    return [(item.raw.decode(), item.label) if isinstance(item, Item) else item for item in results]


FORMS = {
    "clean": table(),
    "semicolons": table(";"),
    "spaces after commas": "".join(f'{label}, "{text.replace(chr(34), 2 * chr(34))}"\n' for text, label in ROWS),
    "tabs": table("\t"),
    "separator hint": "sep=;\n" + table(";"),
    "no header": table(header=None),
    "other headings": table(header=("Nachricht", "Klasse")),
    "a column headed spam": table(header=("TEXT", "Spam"), ham="0", spam="1"),
    "letter case": table(ham=" HAM", spam="Spam "),
    "typed labels": table(ham="ham.", spam="ｓｐａｍ"),
    "true and false": table(ham="FALSE", spam="True"),
    "yes and no": table(ham="no", spam="Yes"),
    "CRLF": table(end="\r\n"),
    "CR": table(end="\r"),
    "empty rows": table(end="\n,\n\n"),
    "title": "My mail\nExported on Monday,\n\n" + table(),
    "row numbers": "".join(f"{n - 1 if n else ''},{line}" for n, line in enumerate(table().splitlines(True))),
    "BOM": table().encode("utf-8-sig"),
    "UTF-16": table("\t").encode("utf-16"),
    "Windows": table().encode("cp1252"),
    "unquoted, label first": "".join(f"{label},{text}\n" for text, label in ROWS),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_files_rows(tmp_path, form):
    assert found(tmp_path, FORMS[form]) == ROWS
    assert [text for text, _ in found(tmp_path, FORMS[form], labelled=False)] == [text for text, _ in ROWS]


def test_an_unquoted_tsv_with_no_extension_keeps_its_quotes(tmp_path):
    rows = [('"Hello', "ham"), ("Win", "spam"), ('she said "no"', "ham")]
    assert found(tmp_path, "".join(f"{label}\t{text}\n" for text, label in rows), "collection") == rows


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (table(ham="fine", spam="Junk"), {"spam_label": ["junk"]}),
        (table(header=("text", "is_ham"), ham="1", spam="0"), {"spam_label": ["0"]}),
        (table(header=("A", "B")), {"text_column": "a", "label_column": "2"}),
        (table().encode("utf-16-le"), {"encoding": "utf-16-le"}),
    ],
)
def test_options(tmp_path, content, options):
    assert found(tmp_path, content, **options) == ROWS


@pytest.mark.parametrize(
    ("content", "remedy"),
    [
        (table(ham="fine", spam="junk"), "--spam-label"),
        (table(header=("text", "is_ham"), ham="1", spam="0"), "--spam-label"),
        ("text,a,b\nhello there,0,1\nwin cash,1,1\n", "--label-column"),
        ("ham,hello there,good morning\nspam,win cash now,free money\n", "--text-column"),
        ("text\nhello\nwin cash\n", "--label-column"),
        ("id,label\n7,ham\n8,spam\n", "--text-column"),
        (table().encode("utf-16-le"), "--encoding"),
    ],
)
def test_an_ambiguous_table_names_the_remedy(tmp_path, content, remedy):
    (skip,) = found(tmp_path, content)
    assert skip.is_error
    assert remedy in skip.reason


def test_bad_rows_are_named_by_line(tmp_path):
    write(tmp_path / "mail.csv", 'text,label\n"two\nlines",ham\nodd,maybe\n"a"b,ham\nwin,spam\nnone,\nhi,ham\n')
    done = spamnb("train", "mail.csv", "--model", "m")
    assert re.findall(r"mail.csv:(\d+)", done.err) == ["4", "5", "7"]
    assert sizes("m") == (2, 1)


def test_a_label_for_the_whole_file(tmp_path):
    assert found(tmp_path, "text\nhello, you\nbye\n", label="ham") == [("hello, you", "ham"), ("bye", "ham")]
    assert "labelled ham in the table" in found(tmp_path, table(), label="spam")[0].reason


def test_a_subject_column_and_a_long_cell(tmp_path):
    text = "word " * 50_000 + "end"
    assert found(tmp_path, f"subject,body,spam\nHi,{text},1\n") == [(f"Subject: Hi\n\n{text}", "spam")]


def test_classify_gives_each_row_its_line(model, tmp_path):
    write(tmp_path / "mail.csv", table())
    assert [record["source"] for record in records("classify", "mail.csv")] == [f"mail.csv:{n}" for n in range(2, 6)]


@pytest.mark.parametrize(
    "content",
    [
        "text,label,has_link\nWin cash,spam,1\nLunch at noon,not spam,0\n",
        "author;Comment;email;spam\nAda;Win cash now;a@a.example;1\nBo;Lunch at noon;b@b.example;0\n",
    ],
)
def test_a_wide_table_is_known_without_its_name(tmp_path, content):
    table = write(tmp_path / "export.txt", content)
    assert "--many" in spamnb("learn", "--spam", "--model", "m", stdin=table, code=1).err
    spamnb("learn", table, "--model", "m")
    assert sizes("m") == (1, 1)
