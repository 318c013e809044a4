"""Training over IMAP, from a Dovecot on loopback, against training on the same files from disk."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

import corpus
from harness import SAMPLE, SPAMNB, Measured, compare, medians, parser, require, run

sys.path.append(str(SAMPLE.parent / "tests"))
from dovecot import JUNK, PASSWORD, Dovecot


def main() -> None:
    options = parser(__doc__, 5_000).parse_args()
    require("dovecot")
    os.environ["SPAMNB_IMAP_PASSWORD"] = PASSWORD
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        work.chmod(0o755)
        paths = corpus.write(options.ham, options.spam, options.messages, work / "files")

        def train(*words: str | Path, memory: bool = False) -> Measured:
            shutil.rmtree(work / "model", ignore_errors=True)
            return run([SPAMNB, *words, "--model", work / "model/model.joblib"], memory=memory)

        with Dovecot("dovecot", work) as server, server.client("user0") as client:
            for label, name in (("ham", "INBOX"), ("spam", JUNK)):
                client.multiappend(name, ({"msg": path.read_bytes(), "flags": [b"\\Seen"]} for path in paths[label]))
            from_disk = "train", work / "files"
            account = f"--host=127.0.0.1 --port={server.tls_port} --user=user0 --limit={options.messages}"
            over_imap = "imap", "train", *account.split(), "--ca-file", server.ca_file
            trusting = *over_imap, "--trust-folders"
            jobs = {
                "disk": lambda: train(*from_disk).seconds,
                "imap": lambda: train(*over_imap).seconds,
                "trusting": lambda: train(*trusting).seconds,
            }
            times = medians(options.rounds, jobs)
            compare(f"imap train, {options.messages:,} messages", times["imap"], "train from disk", times["disk"])
            compare("the same, with --trust-folders", times["trusting"], "train from disk", times["disk"])
            for name, words in {
                "imap train": over_imap,
                "with --trust-folders": trusting,
                "from disk": from_disk,
            }.items():
                print(f"peak memory of all processes, {name}: {train(*words, memory=True).megabytes:.0f} MB")


if __name__ == "__main__":
    main()
