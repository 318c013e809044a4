"""Prints the sample mail's subjects and bodies as a CSV table, for trying docs/guides/data.md."""

import csv
import email
import email.policy
import sys
from pathlib import Path

SAMPLE = Path(__file__).parents[3] / "sample_corpus"

sys.stdout.reconfigure(encoding="utf-8", newline="")
table = csv.writer(sys.stdout)
table.writerow(["text", "label"])
for path in sorted(SAMPLE.glob("*/*.eml")):
    mail = email.message_from_bytes(path.read_bytes(), policy=email.policy.default)
    body = mail.get_body(("plain", "html")).get_content()
    table.writerow([f"{mail['Subject']}\n{body}", path.parent.name])
