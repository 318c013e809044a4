"""Replays a week at a site of 50 users through a real server, with and without --site-reports 3.

    python benchmarks/site_reports.py TASK

TASK holds train/ham, train/spam, test/ham and test/spam. The site's model is trained on the first two. Each test spam
becomes a campaign, and each test ham that is HTML or has List-Unsubscribe becomes a newsletter. Both are sent to 10 to
50 users over one day, and every copy is personalised. Other ham goes to one user.
"""

import argparse
import email
import heapq
import http.client
import json
import random
import re
import shutil
import socket
import string
import tempfile
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from harness import SPAMNB, run, started

USERS = [f"user{number}@example.org" for number in range(50)]
GRUMBLERS = USERS[:2]
DAYS, HOURS_A_CAMPAIGN = 7, 24
# A user corrects this share of the mistakes in their mail, after so many hours on average.
CORRECTED, MEAN_DELAY_HOURS = 0.6, 2


class Copy(NamedTuple):
    hour: float
    user: str
    kind: str
    raw: bytes
    correction_hour: float | None
    """When its user would correct a mistake, if at all."""


def word(chance: random.Random, letters: int) -> str:
    return "".join(chance.choices(string.ascii_lowercase, k=letters))


def personalised(raw: bytes, user: str, chance: random.Random, *, is_spam: bool) -> bytes:
    """With the recipient's name, a token in each link and a footer. Spam also varies its sender, and adds noise."""
    message, name = email.message_from_bytes(raw), word(random.Random(user), 6).title()
    changes = {"To": user, "Message-ID": f"<{word(chance, 16)}@{word(chance, 8)}.example>"}
    changes["Subject"] = f"{name}, {' '.join(str(message.get('Subject', '')).split())}"
    if is_spam:
        changes["From"] = re.sub(r"[\w.+-]+@", f"{word(chance, 8)}@", " ".join(str(message.get("From", "")).split()))
    for header, value in changes.items():
        del message[header]
        message[header] = value.encode(errors="replace").decode("ascii", "surrogateescape")
    noise = " ".join(word(chance, 7) for _ in range(8 * is_spam))
    greeting, footer = f"Dear {name},\n".encode(), f"\nSent to {user}. Ref {chance.getrandbits(30)} {noise}\n".encode()
    for part in message.walk():
        if part.get_content_maintype() == "text" and isinstance(text := part.get_payload(decode=True), bytes):
            text = re.sub(rb"""https?://[^\s"'<>]+""", lambda url: url[0] + b"?u=" + word(chance, 12).encode(), text)
            del part["Content-Transfer-Encoding"]
            part["Content-Transfer-Encoding"] = "8bit"
            part.set_payload((greeting + text + footer).decode("ascii", "surrogateescape"))
    return message.as_bytes(policy=message.policy.clone(max_line_length=0))


def kind_of(raw: bytes, label: str) -> str:
    is_bulk = re.search(rb"(?im)^list-unsubscribe:|^content-type: *text/html", raw)
    return "spam" if label == "spam" else "newsletter" if is_bulk else "personal"


def as_delivered(raw: bytes, kind: str, user: str, chance: random.Random) -> bytes:
    # The standard library cannot write back some damaged mail.
    with suppress(UnicodeError, email.errors.MessageError):
        return raw if kind == "personal" else personalised(raw, user, chance, is_spam=kind == "spam")
    return raw


def train(task: Path, model: Path, *, is_foreign: bool) -> None:
    """A site's own earlier mail was personalised too, unless it is foreign."""
    chance = random.Random(0)
    for label in ("ham", "spam"):
        (folder := model.with_name(label)).mkdir()
        for path in sorted((task / "train" / label).iterdir()):
            raw = path.read_bytes()
            copy = raw if is_foreign else as_delivered(raw, kind_of(raw, label), chance.choice(USERS), chance)
            (folder / path.name).write_bytes(copy)
    run([SPAMNB, "train", model.with_name("ham"), model.with_name("spam"), "--model", model])


def week(task: Path, most: int, seed: int) -> list[Copy]:
    chance, copies = random.Random(seed), []
    for label in ("spam", "ham"):
        paths = sorted((task / "test" / label).iterdir())
        for path in chance.sample(paths, min(most, len(paths))):
            raw, start = path.read_bytes(), chance.uniform(0, 24 * DAYS)
            kind = kind_of(raw, label)
            for user in chance.sample(USERS, 1 if kind == "personal" else chance.randint(10, 50)):
                hour = start + chance.uniform(0, HOURS_A_CAMPAIGN)
                later = hour + chance.expovariate(1 / MEAN_DELAY_HOURS) if chance.random() < CORRECTED else None
                copies.append(Copy(hour, user, kind, as_delivered(raw, kind, user, chance), later))
    return sorted(copies)


def replay(model: Path, copies: list[Copy], flags: list[str], *, has_grumblers: bool) -> Counter[str]:
    with tempfile.TemporaryDirectory() as folder, socket.create_server(("127.0.0.1", 0)) as reserved:
        port, own = reserved.getsockname()[1], Path(shutil.copy(model, folder))
        reserved.close()
        (users := Path(folder, "users")).mkdir()
        command = [SPAMNB, "serve", "--model", own, "--user-models", users, "--allow-tell", "--workers", "2", *flags]
        with started([*command, "--http", f"127.0.0.1:{port}"], lambda: is_listening(port)):
            return deliver(port, copies, has_grumblers)


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def deliver(port: int, copies: list[Copy], has_grumblers: bool) -> Counter[str]:
    def post(target: str, raw: bytes) -> dict[str, str]:
        client = http.client.HTTPConnection("127.0.0.1", port)
        client.request("POST", target, raw)
        with client.getresponse() as reply:
            assert reply.status == 200, reply.read()
            return json.loads(reply.read())

    counts: Counter[str] = Counter()
    corrections: list[tuple[float, str, bytes]] = []
    for copy in copies:
        while corrections and corrections[0][0] < copy.hour:
            post(*heapq.heappop(corrections)[1:])
        is_junked = post(f"/classify?user={copy.user}", copy.raw)["verdict"] == "spam"
        if has_grumblers and copy.user in GRUMBLERS and copy.kind == "newsletter":
            # They want it junked, so it does not count. They report at once, and whatever its verdict.
            post(f"/learn?label=spam&user={copy.user}", copy.raw)
            continue
        label = "spam" if copy.kind == "spam" else "ham"
        is_wrong = is_junked != (label == "spam")
        counts.update([label, *[f"wrong {label}"] * is_wrong])
        if is_wrong and copy.correction_hour:
            heapq.heappush(corrections, (copy.correction_hour, f"/learn?label={label}&user={copy.user}", copy.raw))
    return counts


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    options.add_argument("task", type=Path)
    options.add_argument("--messages", type=int, default=150, help="of each label; default: %(default)s")
    options.add_argument("--seed", type=int, default=0)
    options.add_argument("--foreign-training", action="store_true", help="do not personalise the training mail")
    arguments = options.parse_args()
    copies = week(arguments.task, arguments.messages, arguments.seed)
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "model.joblib")
        train(arguments.task, model, is_foreign=arguments.foreign_training)
        for has_grumblers in (False, True):
            print("Two users report every newsletter" if has_grumblers else "Users report only spam")
            for flags in ([], ["--site-reports", "3"]):
                counts = replay(model, copies, flags, has_grumblers=has_grumblers)
                missed, junked = counts["wrong spam"], counts["wrong ham"]
                print(
                    f"  {' '.join(flags) or 'without':<17} {missed:,} of {counts['spam']:,} spam reached an inbox "
                    f"({missed / counts['spam']:.1%}); {junked:,} of {counts['ham']:,} ham junked",
                    flush=True,
                )


if __name__ == "__main__":
    main()
