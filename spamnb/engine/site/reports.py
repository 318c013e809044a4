"""Teaches the site's model a spam that enough different users have reported, and takes such lessons back."""

import secrets
import time
from collections import deque
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager

from spamnb.engine.models import Models
from spamnb.engine.results import SiteLesson
from spamnb.engine.site import likeness
from spamnb.engine.site.report_book import ReportBook, SpamReport
from spamnb.engine.training.counting import Update
from spamnb.errors import SpamnbError
from spamnb.items import Item, Label
from spamnb.mail.addresses import addresses
from spamnb.mail.email import Email

# The share of their features that two messages must have in common. docs/server.md gives the measurements.
_ALIKE = 0.6
# The limit is for each user, so that nobody can push other people's reports out.
_MOST_WAITING_A_USER = 200
_DAY_SECONDS = 86_400
_KEPT_SECONDS = {"waiting": 14 * _DAY_SECONDS, "learned": 180 * _DAY_SECONDS, "undone": 180 * _DAY_SECONDS}
# A larger message is not kept while its report waits. The report still counts.
_WAITING_BYTES = 500_000
_MOST_COPIES_A_LESSON = 10
_TEXT_CHARACTERS = 200


class SiteReports:
    """The reports of a site at which `needed` users must agree. `teach` changes labels in the site's model."""

    def __init__(self, models: Models, needed: int, teach: Callable[[list[Item]], object]) -> None:
        self._models, self._needed, self._teach = models, needed, teach
        self._records = models.main_store.admin.records("reports")

    def of(self, user: str) -> "UsersLessons":
        """Return what gathers the reports in one run of a user's lessons."""
        return UsersLessons(self, user)

    def take(self, user: str, reported: Sequence[bytes], withdrawn: Collection[bytes]) -> int:
        """Take the messages that a user has called spam, and the digests of those that they no longer do.

        Returns how many lessons the site began because of them.
        """
        extractor, emails = self._models.own_snapshot("").metadata.extractor(), map(Email.from_canonical, reported)
        sketches = [(one, likeness.sketch(extractor.extract([one], [False])[0].matrix.keys)) for one in emails]
        with self._changing() as book:
            self._withdraw(book, [one for one in book.all() if one.user == user and one.digest in withdrawn])
            lessons = sum(self._add(book, _report_of(user, email, sketch), email.raw) for email, sketch in sketches)
            book.delete([one for one in book.all() if one.user == user and not one.lesson][:-_MOST_WAITING_A_USER])
        return lessons

    def lessons(self) -> list[SiteLesson]:
        """Return what the site has learned from reports, oldest first."""
        by_lesson: dict[str, list[SpamReport]] = {}
        for report in ReportBook(self._records).all():
            if report.lesson:
                by_lesson.setdefault(report.lesson, []).append(report)
        return sorted(map(_summary, by_lesson.values()), key=lambda lesson: lesson.time)

    def undo(self, lesson: str) -> SiteLesson:
        """Unlearn a lesson's messages, and ignore further reports of mail like them."""
        with self._changing() as book:
            if not (reports := [report for report in book.all() if lesson and report.lesson == lesson]):
                raise SpamnbError(f"the site has no lesson with the ID {lesson}: 'spamnb reports' lists them")
            self._give(book, reports, None)
            for report in reports:
                book.put(report._replace(state="undone"))
        return _summary(reports)

    def forget(self, is_theirs: Callable[[str], bool]) -> int:
        """Delete a user's reports, and unlearn their copies. Returns how many there were."""
        with self._changing() as book:
            theirs = [report for report in book.all() if is_theirs(report.user)]
            self._remove(book, theirs)
        return len(theirs)

    def rename(self, name_of: Callable[[str], str]) -> None:
        """Put each report under its user's present name, so that nobody counts twice."""
        with self._changing() as book:
            for report in book.all():
                if (name := name_of(report.user)) != report.user:
                    book.put(report._replace(user=name), book.message(report))
                    book.delete([report])

    @contextmanager
    def _changing(self) -> Iterator[ReportBook]:
        with self._records.locked():
            book = ReportBook(self._records)
            book.delete(one for one in book.all() if one.time + _KEPT_SECONDS[one.state] < time.time())
            yield book
            book.save()

    def _add(self, book: ReportBook, new: SpamReport, message: bytes) -> bool:
        """Add a report, and return whether the site began a lesson because of it."""
        known = book.all()
        shares = likeness.similarities(new.sketch, [report.sketch for report in known])
        alike = [known[place] for place in (-shares).argsort(kind="stable") if shares[place] >= _ALIKE]
        if any(report.state == "undone" or (report.lesson and report.user == new.user) for report in alike):
            return False
        if len({new.user, *(report.user for report in alike)}) < self._needed:
            book.put(new, message if len(message) <= _WAITING_BYTES else None)
            return False
        lesson = next((report.lesson for report in alike if report.lesson), secrets.token_hex(4))
        copies = {report.user: report for report in known if report.lesson == lesson}
        is_new = not copies
        for report in [new, *(report for report in alike if not report.lesson)]:
            if report.user not in copies and len(copies) < max(_MOST_COPIES_A_LESSON, self._needed):
                copies[report.user] = report._replace(state="learned", lesson=lesson)
                book.put(copies[report.user], message if report is new else None)
        # Saved first, so that a crash cannot leave the site with a lesson that nobody can list or undo.
        book.save()
        # All the copies are given, which also restores a lesson after the site was trained anew.
        self._give(book, list(copies.values()), "spam")
        return is_new

    def _withdraw(self, book: ReportBook, reports: list[SpamReport]) -> None:
        """A lesson that is left with too few reports is unlearned, and those reports wait again."""
        self._remove(book, [report for report in reports if report.state != "undone"])
        for lesson in {report.lesson for report in reports if report.state == "learned"}:
            if len(rest := [report for report in book.all() if report.lesson == lesson]) < self._needed:
                self._give(book, rest, None)
                for report in rest:
                    book.put(report._replace(state="waiting", lesson=""))

    def _remove(self, book: ReportBook, reports: list[SpamReport]) -> None:
        # Two users may have reported the very same bytes.
        staying = {one.digest for one in set(book.all()) - set(reports) if one.state == "learned"}
        self._give(book, [one for one in reports if one.state == "learned" and one.digest not in staying], None)
        book.delete(reports)

    def _give(self, book: ReportBook, reports: list[SpamReport], label: Label | None) -> None:
        if items := [Item("", message, label) for message in map(book.message, reports) if message]:
            self._teach(items)


class UsersLessons:
    """Gathers the reports that one run of a user's lessons makes and withdraws."""

    def __init__(self, site: SiteReports, user: str) -> None:
        self._site, self._user = site, user
        self._reported: deque[bytes] = deque(maxlen=_MOST_WAITING_A_USER)
        self._withdrawn: set[bytes] = set()

    def note(self, update: Update) -> None:
        """Note a message whose label has changed."""
        if update.new_label == "spam":
            self._reported.append(update.message)
        elif update.old_label == "spam":
            self._withdrawn.add(update.digest)

    def has_any(self) -> bool:
        """Return whether there is anything to tell the site."""
        return bool(self._reported or self._withdrawn)

    def hand_in(self) -> tuple[int, int]:
        """Give all that to the site. Returns the number of reports, and of the lessons that the site began."""
        return len(self._reported), self._site.take(self._user, self._reported, self._withdrawn)


def _report_of(user: str, email: Email, sketch: bytes) -> SpamReport:
    sender = ", ".join(addresses(email.headers, b"from")) or email.header_text(b"from")
    subject = email.header_text(b"subject")
    return SpamReport(user, email.digest, sketch, time.time(), sender[:_TEXT_CHARACTERS], subject[:_TEXT_CHARACTERS])


def _summary(reports: list[SpamReport]) -> SiteLesson:
    last = reports[-1]
    users = sorted({report.user for report in reports})
    return SiteLesson(last.lesson, last.time, users, last.sender, last.subject, last.state == "undone")
