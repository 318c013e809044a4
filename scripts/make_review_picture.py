"""Makes docs/guides/review.png from the sample mail. It needs the `test` extra, and `chromium` on PATH."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

ROOT = Path(__file__).resolve().parent.parent
SPAMNB = Path(sys.executable).with_name("spamnb")
LEARNED = 25
NO_NETWORK = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


def sample(label: str) -> list[Path]:
    # Not every machine has the fonts for Chinese and Korean.
    paths = sorted((ROOT / "sample_corpus" / label).iterdir())
    return [path for path in paths if path.name.split("-")[1] not in ("zh", "ko")]


def deliver(paths: list[Path], place: Path, flags: str = "") -> None:
    for path in paths:
        shutil.copyfile(path, place / f"{path.stem}{flags}")


def main() -> None:
    with tempfile.TemporaryDirectory() as home:
        environment = {"HOME": home, "PATH": os.environ["PATH"]}
        mail, ham, spam = Path(home, "Mail"), sample("ham"), sample("spam")
        for folder in ("INBOX", "Junk"):
            for place in ("cur", "new", "tmp"):
                (mail / folder / place).mkdir(parents=True)
        deliver(ham[:LEARNED], mail / "INBOX/cur", ":2,S")
        deliver(spam[:LEARNED], mail / "Junk/cur", ":2,S")
        subprocess.run([SPAMNB, "setup", "--maildir", mail, "--yes", "--no-service"], env=environment, check=True)
        deliver(ham[LEARNED:] + spam[LEARNED:], mail / "INBOX/new")
        subprocess.run([SPAMNB, "sweep"], env=environment, check=True)
        command = [SPAMNB, "review", "--no-browser"]
        with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as server:
            try:
                photograph(server.stdout.readline().strip())
            finally:
                server.terminate()


def photograph(address: str) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=NO_NETWORK)
        page = browser.new_page(viewport={"width": 1120, "height": 700})
        page.goto(address)
        page.screenshot(path=ROOT / "docs/guides/review.png")


if __name__ == "__main__":
    main()
