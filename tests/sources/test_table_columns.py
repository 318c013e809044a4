"""Which columns and values are taken, in every format, and what is said about it."""

import hashlib
import io
import json
import os
from pathlib import Path

import pandas as pd
import pytest
from support import records, sizes, spamnb, write

from spamnb.items import Item
from spamnb.sources.reader import read
from spamnb.sources.request import Source, TableOptions

TEXTS = ["Lunch at noon?", "Win cash now", "See you", "Free pills", "Minutes, as agreed", "Claim a prize"]
ROWS = list(zip(TEXTS, ["ham", "spam"] * 3, strict=True))
ADDRESSES = [f"a.person.with.a.long.name.{number}@mail.example.org" for number in range(6)]
NAMES = ["Ada", "Bo", "Cy", "Di", "Ed", "Flo"]
LINKS = [1, 1, 0, 1, 0, 0]
GUESSES = ["spam", "spam", "ham", "ham", "ham", "spam"]


def pair(ham, spam):
    return [ham, spam] * 3


def saved(columns, form="csv"):
    frame, name = pd.DataFrame(columns), f"t.{form}"
    if form == "parquet":
        frame.to_parquet(name)
    elif form == "jsonl":
        frame.to_json(name, orient="records", lines=True)
    else:
        frame.to_csv(name, index=False, sep="\t" if form == "tsv" else ",")
    return name


def found(name, label=None, labelled=True, **options):
    results = read([Source(str(name), label)], TableOptions(**options), labelled=labelled)
    return [(item.raw.decode(), item.label) if isinstance(item, Item) else item for item in results]


LABELS = pair("ham", "spam")
every_format = pytest.mark.parametrize("form", ["csv", "tsv", "jsonl", "parquet"])
CLEAR = [
    {"text": TEXTS, "label": pair("not spam", "spam"), "has_link": LINKS},
    {"text": TEXTS, "label": LABELS, "predicted": GUESSES},
    {"text": TEXTS, "label": pair(0, 1), "predicted": GUESSES},
    {"text": TEXTS, "predicted_label": GUESSES, "true_label": pair(0, 1)},
    {"text": TEXTS, "folder": LABELS, "prediction": GUESSES},
    {"text": TEXTS, "is_spam": pair(False, True), "verdict": GUESSES, "spam_words": LINKS},
    {"text": TEXTS, "class": pair(0, 1), "type": LINKS},
    {"text": TEXTS, "label_num": pair(0, 1), "label": LABELS},
    {"text": TEXTS, "category": NAMES, "status": LABELS},
    {"text": TEXTS, "Category": pair("Not Spam", "Spam"), "read": LINKS},
    {"text": TEXTS, "approved": LABELS},
    {"text": TEXTS, "junk": pair("no", "yes")},
    {"author": NAMES, "email": ADDRESSES, "comment": TEXTS, "spam": pair(0, 1)},
    {"email": [f"Ada Lovelace <{address}>" for address in ADDRESSES], "wrote": TEXTS, "spam": pair(0, 1)},
    {"email": ["", *ADDRESSES[1:]], "message": TEXTS, "label": LABELS},
    {"from": ADDRESSES, "email": TEXTS, "label": LABELS},
    {"text": TEXTS, "comment": [text * 3 for text in TEXTS[::-1]], "label": LABELS},
    {"comment_content": TEXTS, "agent": ["Mozilla/5.0 (X11; Linux x86_64) Firefox/140"] * 6, "label": LABELS},
    {"Absender": ADDRESSES, "Nachricht": TEXTS, "Klasse": pair("kein Spam", "Spam"), "gelesen": LINKS},
    {"mensaje": TEXTS, "etiqueta": pair(0, 1), "enlace": LINKS},
    {"Текст": TEXTS, "Метка": pair("не спам", "спам")},
    {"内容": TEXTS, "标签": pair(0, 1)},
    *({"text": TEXTS, "label": pair(ham, "spam")} for ham in ("non-spam", "legitimate", "NOT_SPAM", "nonspam")),
]


@every_format
@pytest.mark.parametrize("columns", CLEAR, ids=",".join)
def test_a_heading_outranks_the_values(columns, form):
    name = saved(columns, form)
    assert found(name) == ROWS
    assert [text for text, _ in found(name, labelled=False)] == TEXTS


WANTED = ("approved", "is_ham", "ham", "ok", "legit", "not spam", "freigegeben")
DOUBTFUL = [
    *(({heading: pair(1, 0)}, "--spam-label 0", {"spam_label": ["0"]}) for heading in (*WANTED, "x", "onaylı")),
    ({"Did the moderator let this one through to the site?": pair(1, 0)}, "--spam-label 0", {"spam_label": ["0"]}),
    ({"approved": pair(1, 0), "has_link": LINKS}, "--spam-label 0", {"spam_label": ["0"]}),
    ({"flag": pair("Yes", "No")}, "--spam-label no", {"spam_label": ["no"]}),
    ({"result": pair(False, True)}, "--spam-label true", {"spam_label": ["true"]}),
    ({"label": pair("fine", "spam"), "has_link": LINKS}, "--spam-label spam", {"spam_label": ["spam"]}),
    ({"folder": pair("inbox", "spam"), "has_link": LINKS}, "--spam-label spam", {"spam_label": ["spam"]}),
    ({"label": pair("good", "bad"), "predicted": GUESSES}, "--spam-label", {"spam_label": ["bad"]}),
    ({"category": pair("good", "bad"), "has_link": LINKS}, "--spam-label", {"spam_label": ["bad"]}),
    ({"spam": pair("n", "y")}, "column 'spam' holds 'n', 'y': say which", {"spam_label": ["y"]}),
    ({"Spam": pair("FALSCH", "WAHR")}, "column 'Spam' holds", {"spam_label": ["wahr"]}),
    ({"class": pair(1, 2)}, "--spam-label", {"spam_label": ["2"]}),
    ({"label": pair(-1, 1)}, "--spam-label 1", {"spam_label": ["1"]}),
    ({"label": ["ham", "spam", *["ham", "scam"] * 2]}, "'scam' is not known", {"spam_label": ["spam", "scam"]}),
    ({"label": [0, 1, 0, 2, 0, 2]}, "'2' is not known", {"spam_label": ["1", "2"]}),
    ({"label": LABELS, "spam": LINKS}, "--label-column", {"label_column": "label"}),
    ({"label": [""] * 6, "folder": LABELS}, "--label-column", {"label_column": "folder"}),
    ({"predicted": LABELS}, "--label-column", {"label_column": "predicted"}),
    ({"body": [f"{text}!" for text in TEXTS], "label": LABELS}, "--text-column", {"text_column": "text"}),
]


@every_format
@pytest.mark.parametrize(("columns", "remedy", "options"), DOUBTFUL, ids=[",".join(case[0]) for case in DOUBTFUL])
def test_doubt_gives_no_row_and_names_the_flag_that_settles_it(columns, remedy, options, form):
    name = saved({"text": TEXTS} | columns, form)
    (skip,) = found(name)
    assert skip.is_error
    assert remedy in skip.reason
    assert found(name, **options) == ROWS


NOT_TEXT = {
    "hashes": [hashlib.sha256(address.encode()).hexdigest() for address in ADDRESSES],
    "n/a": ["n/a"] * 6,
    "mixed": ["n/a", "-", "none", "unknown", *ADDRESSES[:2]],
    "yes and no": pair("yes", "no"),
    "a fixed phrase": pair("the user chose not to say", "not given"),
}


@every_format
@pytest.mark.parametrize("heading", ["email", "E-Mail", "sms"])
@pytest.mark.parametrize("values", NOT_TEXT)
def test_contact_details_are_not_the_text(values, heading, form):
    assert found(saved({heading: NOT_TEXT[values], "comment": TEXTS, "spam": pair(0, 1)}, form)) == ROWS


@pytest.mark.parametrize(
    "columns",
    [
        *({heading: values, "wrote": TEXTS} for values in NOT_TEXT.values() for heading in ("email", "content")),
        {"email": LINKS, "wrote": TEXTS},
        {"message": NOT_TEXT["hashes"], "comment": TEXTS},
        {"id": NOT_TEXT["hashes"], "wrote": TEXTS},
        {"email": [f"{name} at example dot org" for name in NAMES], "comment": TEXTS},
    ],
    ids=",".join,
)
def test_doubt_when_another_column_looks_more_like_the_text(columns):
    name = saved(columns | {"spam": pair(0, 1)})
    (skip,) = found(name)
    assert "--text-column" in skip.reason
    assert found(name, text_column="2") == ROWS


def test_long_ids_are_not_the_text_of_a_table_without_a_header():
    table = pd.DataFrame({"id": NOT_TEXT["hashes"], "text": TEXTS, "label": LABELS}).to_csv(index=False, header=False)
    (skip,) = found(write(Path("t.csv"), table))
    assert "--text-column" in skip.reason


@pytest.mark.parametrize("values", NOT_TEXT)
def test_contact_details_alone_are_not_learned(values):
    (skip,) = found(saved({"email": NOT_TEXT[values], "spam": pair(0, 1)}))
    assert "--text-column" in skip.reason


@pytest.mark.parametrize("texts", [["Ok"], [f"明天中午一起吃饭{n}" for n in range(6)], [text * 9 for text in TEXTS]])
def test_messages_under_sms_are_still_the_text(texts):
    assert found(saved({"id": NAMES[: len(texts)], "sms": texts}), "ham") == [(text, "ham") for text in texts]


@pytest.mark.parametrize("values", [(0, 1), ("no", "yes"), ("n", "y"), ("good", "bad"), ("ham", "spam"), ("", "1")])
@pytest.mark.parametrize("other", ["truth", "human", "correct", "status", "ann_says"])
@pytest.mark.parametrize("guess", ["spam_filter_said", "model_output", "verdict", "target", "rspamd_label", "type"])
def test_an_unclear_heading_does_not_outrank_other_labels(guess, other, values):
    name = saved({"text": TEXTS, guess: GUESSES, other: pair(*values)})
    for label in (None, "ham"):
        (skip,) = found(name, label)
        assert f"column '{guess}' and column '{other}' could each hold the labels" in skip.reason
        assert "--label-column" in skip.reason
    assert [text for text, _ in found(name, labelled=False)] == TEXTS
    if values[0] != "":
        assert found(name, label_column=other, spam_label=[str(values[1])]) == ROWS


@pytest.mark.parametrize("other", ["truth", "human", "corrected"])
def test_a_persons_labels_put_even_a_clear_heading_in_doubt(other):
    (skip,) = found(saved({"text": TEXTS, "label": GUESSES, other: pair("fine", "nasty")}))
    assert "--label-column" in skip.reason


@pytest.mark.parametrize(
    "other", [{"truth": pair(0, 1)}, {"has_link": LINKS}, {"split": pair("train", "test")}, {"id": range(6)}]
)
def test_an_unclear_heading_is_enough_if_no_other_labels_disagree(other):
    assert found(saved({"text": TEXTS, "target": LABELS} | other)) == ROWS


@pytest.mark.parametrize("heading", ["ham", "not_spam", "approved"])
@pytest.mark.parametrize(("yes", "no"), [(1, 0), ("yes", "no"), ("true", "false")])
def test_a_heading_that_means_ham_is_reported_as_such(heading, yes, no):
    (skip,) = found(saved({"text": TEXTS, heading: pair(yes, no)}))
    assert f"heading suggests that '{yes}' means ham" in skip.reason
    assert f"--spam-label {no}" in skip.reason and f"--spam-label {yes}" not in skip.reason


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize(
    "title",
    [
        "Messages, March 2026",
        "Messages,March,",
        "Messages, exported",
        "Spam, March 2026",
        "Comments",
        "Text\nEmails, all",
    ],
)
@pytest.mark.parametrize("headings", ["sender text label", "label text sender", "text label", "wer text wie"])
def test_a_title_is_not_the_header(title, headings, separator):
    values = {"text": TEXTS, "label": LABELS, "wie": LABELS, "sender": ADDRESSES, "wer": ADDRESSES}
    table = pd.DataFrame({name: values[name] for name in headings.split()}).to_csv(index=False, sep=separator)
    name = write(Path("t.csv"), f"{title}\n\n{table}")
    assert found(name) == ROWS
    assert [text for text, _ in found(name, labelled=False)] == TEXTS


@pytest.mark.parametrize("headings", [("sender", "text"), ("wer", "was")])
def test_a_title_above_a_table_without_labels(headings):
    table = pd.DataFrame(dict(zip(headings, (ADDRESSES, TEXTS), strict=True))).to_csv(index=False)
    assert [text for text, _ in found(write(Path("t.csv"), f"Messages, March 2026\n{table}"), "ham")][-6:] == TEXTS


def test_no_row_of_a_table_without_a_header_is_taken_for_one():
    name = write(Path("t.csv"), "Lunch?,fine\nSee you,fine\nWin cash,spam\n")
    assert found(name, spam_label=["spam"]) == [("Lunch?", "ham"), ("See you", "ham"), ("Win cash", "spam")]


def test_without_a_header_1_is_spam_but_yes_is_in_doubt():
    assert found(write(Path("t.csv"), "0,Lunch?\n1,Win cash\n")) == [("Lunch?", "ham"), ("Win cash", "spam")]
    (skip,) = found(write(Path("t.csv"), "yes,Lunch?\nno,Win cash\n"))
    assert "--spam-label no" in skip.reason


def test_a_common_third_label_never_becomes_ham():
    name = saved({"text": TEXTS, "label": ["ham", "spam", *["unsure"] * 4]})
    done = spamnb("learn", name, "--spam-label", "spam", "--model", "m", code=1)
    assert "'spam' means spam and 'ham' means ham and 'unsure' is skipped" in done.err
    assert sizes("m") == (1, 1)


@every_format
def test_spam_beside_empty_labels_is_not_learned_alone(form):
    name = saved({"text": TEXTS, "label": pair(None, "spam")}, form)
    (skip,) = found(name)
    assert "only 'spam', and is empty in 3 rows" in skip.reason
    assert found(name, "spam")[1::2] == ROWS[1::2]


def test_a_header_with_no_rows_is_no_message():
    assert found(write(Path("t.csv"), "text,spam\n")) == []


def test_senders_are_not_guessed_to_be_the_text():
    (skip,) = found(saved({"author": NAMES, "email": ADDRESSES, "spam": pair(0, 1)}))
    assert "--text-column" in skip.reason


def test_a_spam_label_that_no_row_has_is_refused():
    (skip,) = found(saved({"text": TEXTS, "label": pair(0, 1)}), spam_label=["spam"])
    assert "but not 'spam'" in skip.reason


@pytest.mark.parametrize("form", ["csv", "jsonl", "parquet"])
def test_labels_far_down_a_sorted_table_count_too(form):
    name = saved({"text": "Win cash", "label": ["spam"] * 10_500 + ["fine"] * 3}, form)
    (skip,) = found(name)
    assert "'fine' is not known" in skip.reason
    assert [label for _, label in found(name, spam_label=["spam"])] == ["spam"] * 10_500 + ["ham"] * 3


@pytest.mark.parametrize("other", [{"has_link": LINKS}, {"predicted": GUESSES}, {"category": NAMES}, {"approved": 1}])
def test_a_label_for_the_whole_file_is_not_overruled_by_other_columns(other):
    assert found(saved({"text": TEXTS} | other), "ham") == [(text, "ham") for text in TEXTS]


@pytest.mark.parametrize("other", [{"approved": pair(1, 0)}, {"is_ham": pair(1, 0)}, {"label": LABELS, "spam": LINKS}])
def test_a_label_for_the_whole_file_does_not_hide_doubt(other):
    (skip,) = found(saved({"text": TEXTS} | other), "spam")
    assert "label" in skip.reason


@pytest.mark.parametrize("form", ["csv", "jsonl", "parquet"])
@pytest.mark.parametrize("command", ["train", "learn", "eval"])
def test_commands_that_take_labels_say_once_how_they_read_them(command, form):
    texts = [f"{text} {name}" for name in NAMES for text in TEXTS]
    name = saved({"email": ADDRESSES * 6, "comment": texts, "spam": pair(0, 1) * 6}, form)
    done = spamnb(command, name, "--model", "m")
    said = "the text is column 'comment'; the label is column 'spam', where '1' means spam and '0' means ham\n"
    assert done.err.count(said) == 1
    assert "column" not in done.out


@pytest.mark.parametrize("command", ["classify", "explain", "unlearn"])
def test_other_commands_say_which_text_they_read(model, command):
    write(Path("t.csv"), "Messages, March 2026\nsender,subject,text,approved\nada@example.org,Hi,Lunch?,1\n")
    said = "spamnb: t.csv: the header is on line 2; the text is column 'text'; the subject is column 'subject'\n"
    assert spamnb(command, "t.csv").err == said


def test_json_and_csv_output_stay_clean(model):
    name = saved({"text": TEXTS, "label": LABELS})
    assert len(records("classify", name)) == 6
    assert pd.read_csv(io.StringIO(spamnb("classify", "--keep-columns", name).out)).text.tolist() == TEXTS
    assert json.loads(spamnb("eval", name, "--format", "json").out)["messages"] == 6


@pytest.mark.parametrize("words", [["learn", "t.csv", "t.tsv"], ["train", "--ham", "t.csv", "--spam", "t.tsv"]])
def test_doubt_about_one_table_stops_the_run_before_any_is_learned(words):
    saved({"text": TEXTS, "label": LABELS})
    saved({"text": TEXTS, "approved": pair(1, 0)}, "tsv")
    assert "t.tsv: column 'approved'" in spamnb(*words, "--model", "m", code=1).err
    assert not os.path.exists("m")


@pytest.mark.parametrize("command", ["train", "learn", "eval"])
def test_the_spam_alone_is_never_saved(command):
    done = spamnb(command, saved({"text": TEXTS, "label": pair("fine", "spam")}), "--model", "m", code=1)
    assert done.err.count("--spam-label spam") == 1
    assert not os.path.exists("m")
