"""Build the table of common mail that spamnb ships, and its credits.

    python scripts/build_common_mail.py WANTED SOURCES.tsv SPAM [--output FOLDER] [--leave-out SOURCE]...

WANTED has a folder of messages for each source that SOURCES.tsv lists. SPAM has messages at any depth.
The same mail gives the same bytes. docs/internals/accuracy.md says what the table is for.
"""

import argparse
import csv
import re
import unicodedata
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from spamnb import common_mail
from spamnb.bayes.counts import Counts, summed
from spamnb.bayes.weighted import WeightedNB
from spamnb.engine.vocabulary import column_groups
from spamnb.mail.email import Email
from spamnb.mail.message import parse
from spamnb.text.extractor import NEWEST_VERSION, Features
from spamnb.text.keys import CHARACTERS, CONTENT, GROUP_WEIGHTS, OPENING, groups_of

# A feature that few hold could identify a message or a person.
LEAST_SOURCES, LEAST_SPAM = 3, 5
# The collections' headers and senders are made up or stripped, and their lengths say more about templates.
GROUPS = [CONTENT, OPENING, CHARACTERS]
# What the collectors put in the place of recipients. It says nothing about the mail.
STAND_INS = re.compile(r"(?:https?://)?[\w.@+-]*\bexample\.(?:com|net|org)\b\S*|Test User|redacted(?:@redacted\.com)?")
# Weights are whole numbers of these parts, so that sums are exact on any machine.
PARTS = 1_000_000
# Two spam are of one campaign if they share this part of their features.
CAMPAIGN_OVERLAP = 0.5
# A script with fewer messages than this gets no more weight for being rarer.
LEAST_SCRIPT_SIZE = 20

CREDITS = """\
# Credits for the table of common mail

The table holds counts of hashed features, and no text. They were counted in the mail and mail templates of these
projects, which spamnb's authors thank. The projects do not endorse spamnb. Each repository has its copyright
notice, and https://spdx.org/licenses/ has the text of each licence.

| Repository at github.com | Commit | Licence | Mail |
|---|---|---|---|
{rows}

The counts of spam are from a collection by Lee Cheng Wei and contributors, under this licence:

{licence}
"""


def restored(text):
    """The text as it was sent, as far as that is known. The spam's links were defanged for publishing."""
    return STAND_INS.sub("", text.replace("hxxp", "http").replace("[.]", "."))


def read(path):
    message = parse(Email(path.read_bytes()), attachments=True)
    return message._replace(
        subject=restored(message.subject),
        text=restored(message.text),
        links=[(restored(target), restored(text)) for target, text in message.links],
        images=list(map(restored, message.images)),
    )


def script_of(message):
    """The writing system of most of a message's first letters, such as 'LATIN'."""
    letters = [letter for letter in " ".join(message.text.split())[:1_000] if letter.isalpha()]
    scripts = Counter(unicodedata.name(letter, "?").split()[0] for letter in letters)
    # Links and names are in Latin letters in any language.
    scripts["LATIN"] //= 4
    script = scripts.most_common(1)[0][0]
    return "HIRAGANA" if script == "KATAKANA" or (script == "CJK" and scripts["HIRAGANA"]) else script


def vectors_of(messages):
    """The keys of these messages' features, and a binary vector for each message."""
    matrix = Features(messages, "mail", (), NEWEST_VERSION).matrix
    is_used = np.isin(groups_of(matrix.keys), GROUPS)
    return matrix.keys[is_used], csr_array(matrix.vectors(binary=True))[:, is_used]


class Counted(NamedTuple):
    """What one class of mail gives."""

    counts: Counts
    """Its document frequency is the number of sources or messages that decides whether a feature is shipped."""
    totals: np.ndarray
    """The sum of the weighted counts in each of GROUPS."""


def counted(keys, vectors, label, holders, group_sizes, is_usual):
    """Count one class, scaled so that the messages for which `is_usual` is true come to `common_mail.MESSAGES`.

    A group of similar messages counts as the square root of its size, so that no source or campaign dominates.
    """
    weights, is_label = np.rint(PARTS / np.sqrt(group_sizes)).astype(np.int64), np.arange(2) == label
    membership = np.array([weights, weights * is_usual])
    _, weighted_counts = WeightedNB(1, prior="").count(vectors, membership, column_groups(keys))
    of_all, of_usual = weighted_counts // (membership[1].sum() // common_mail.MESSAGES)
    totals = np.array([of_usual[groups_of(keys) == group].sum() for group in GROUPS])
    return Counted(Counts(keys, np.outer(is_label, holders), np.outer(is_label, of_all)), totals)


def wanted_counts(folders):
    paths = [sorted(folder.iterdir()) for folder in folders]
    source_sizes = np.array(list(map(len, paths)))
    sources = np.arange(len(folders)).repeat(source_sizes)
    messages = [read(path) for own in paths for path in own]
    keys, vectors = vectors_of(messages)
    by_source = csr_array((np.ones(len(sources), np.int64), (sources, np.arange(len(sources))))) @ vectors
    # Japanese words are rare in the collection, but not in Japanese mail. So each script is a group too, and
    # the other scripts come on top of the Latin one.
    names, scripts, script_sizes = np.unique(list(map(script_of, messages)), return_inverse=True, return_counts=True)
    group_sizes = source_sizes[sources] * script_sizes.clip(min=LEAST_SCRIPT_SIZE)[scripts]
    return counted(keys, vectors, 0, (by_source > 0).sum(axis=0), group_sizes, names[scripts] == "LATIN")


def spam_counts(paths):
    keys, vectors = vectors_of(list(map(read, paths)))
    shared, sizes = (vectors @ vectors.T).toarray(), vectors.sum(axis=1)
    campaign_sizes = (shared >= CAMPAIGN_OVERLAP * np.maximum.outer(sizes, sizes)).sum(axis=1)
    return counted(keys, vectors, 1, vectors.sum(axis=0), campaign_sizes, is_usual=True)


def table_of(wanted, spam):
    """The rows that `common_mail.Table` reads."""
    keys, (sources, spam_messages), weighted_count = summed([wanted.counts, spam.counts])
    has_ham = sources >= LEAST_SOURCES
    # If wanted mail holds a feature too rarely to be shipped, its spam count alone would make it look like spam's.
    has_spam = (spam_messages >= LEAST_SPAM) & (has_ham | (sources == 0))
    features = np.vstack([keys, (weighted_count * [has_ham, has_spam]).astype(np.uint64)])[:, has_ham | has_spam]
    totals = np.zeros((3, len(GROUP_WEIGHTS)), np.uint64)
    totals[1:, GROUPS] = wanted.totals, spam.totals
    return np.ascontiguousarray(np.hstack([totals, features]), "<u8")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("wanted", "sources", "spam"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--output", type=Path, default=Path(__file__).parent.parent / "spamnb/common_mail")
    parser.add_argument("--leave-out", action="append", default=[], metavar="SOURCE")
    options = parser.parse_args()
    with options.sources.open(encoding="utf-8") as stream:
        sources = [row for row in csv.DictReader(stream, delimiter="\t") if row["source"] not in options.leave_out]
    wanted = wanted_counts([options.wanted / row["source"] for row in sources])
    table = table_of(wanted, spam_counts(sorted(options.spam.rglob("*.eml"))))
    np.save(options.output / common_mail.file_name(common_mail.NEWEST_TABLE), table)
    rows = "\n".join(f"| {row['repository']} | {row['commit']} | {row['licence']} | {row['kind']} |" for row in sources)
    licence = (options.spam / "LICENSE").read_text("utf-8").strip()
    (options.output / "CREDITS.md").write_text(CREDITS.format(rows=rows, licence=licence), "utf-8")
    print(f"{table.shape[1] - len(GROUP_WEIGHTS):,} features, {table.nbytes:,} bytes")


if __name__ == "__main__":
    main()
