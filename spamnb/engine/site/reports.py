"""What a site learns from its users' reports: spam that enough different users have reported.

The code calls each such spam a lesson, and the manual a site rule. It applies only to copies of that spam.
Adding it to the model's counts would also junk the genuine mail that a phish imitates, and would make all mail that
this site delivers look a little more like spam.
"""

import secrets
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from spamnb.engine.models import Models
from spamnb.engine.results import SiteLesson
from spamnb.engine.site import likeness
from spamnb.engine.site.campaigns import is_reported, users_of
from spamnb.engine.site.likeness import Outline, Sketches
from spamnb.engine.site.report_book import IN_LESSONS, REPORTS, ReportBook, Vote, backup_names, votes_in
from spamnb.engine.training.counting import Update
from spamnb.errors import ModelError, SpamnbError
from spamnb.mail.email import Email
from spamnb.text.extractor import Features

# The limits are for each user, so that nobody can push other people's votes out.
_MOST_WAITING_A_USER, _MOST_IN_A_LESSON_A_USER = 200, 3
# Each report reads all that wait, so this bounds its time and memory however many users there are.
_MOST_WAITING = 3_000
_WAITING_SECONDS, _LESSON_SECONDS = 14 * 86_400, 30 * 86_400
_TEXT_CHARACTERS = 200


class SiteReports:
    """The reports of a site at which `needed` users must agree."""

    def __init__(self, models: Models, needed: int) -> None:
        self._models, self._needed = models, needed
        self._records = models.main_store.admin.records(REPORTS)
        self._in_force: tuple[object, list[Vote], Sketches] = None, [], Sketches([])

    def condemn(self, extract: Callable[[], Features], user: str, *, looks_wanted: bool) -> bool:
        """Return whether a lesson makes a message spam for this user. `extract` gives the message's features."""
        if (version := self._records.version()) != self._in_force[0]:
            votes = [vote for vote in votes_in(self._records, IN_LESSONS) if not vote.is_undone]
            self._in_force = version, votes, Sketches([vote.outline.sketch for vote in votes])
        _, votes, sketches = self._in_force
        if not votes:
            return False
        features = extract()
        alike = [votes[place] for place in sketches.alike(likeness.sketch(features)) if _is_current(votes[place])]
        if not alike or any(vote.user == user and vote.label == "ham" for vote in alike):
            return False
        outline, is_list_post = Outline.of(features), likeness.is_list_post(features)
        return is_reported(outline, alike, self._needed, looks_wanted=looks_wanted, is_list_post=is_list_post)

    def of(self, user: str) -> "UsersLessons":
        """Return a collector for the votes that one run of a user's corrections makes."""
        return UsersLessons(self, user)

    def take(self, user: str, labelled: Sequence[Update], relabelled: set[bytes]) -> int:
        """Take a user's votes, in place of any on the `relabelled` messages. Returns how many lessons that began."""
        votes = list(filter(None, (self._vote(user, update) for update in labelled)))
        with self._changing() as book:
            book.delete(vote for vote in book.all() if vote.user == user and vote.digest in relabelled)
            known = [*book.all(), *votes]
            sketches = Sketches([vote.outline.sketch for vote in known])
            lessons = sum(
                self._add(book, vote, {known[at].key() for at in sketches.alike(vote.outline.sketch)}) for vote in votes
            )
            book.delete(_surplus([vote for vote in book.all() if not vote.lesson]))
        return lessons

    def lessons(self) -> list[SiteLesson]:
        """Return what the site has learned from reports, oldest first."""
        by_lesson = _by_lesson(list(filter(_is_current, votes_in(self._records, IN_LESSONS))))
        return sorted(filter(None, map(_summary, by_lesson.values())), key=lambda lesson: lesson.time)

    def undo(self, lesson: str) -> SiteLesson:
        """End a lesson, and ignore further reports of mail like it."""
        with self._changing() as book:
            votes = _by_lesson(book.all()).get(lesson, [])
            if not (summary := _summary(votes)):
                raise SpamnbError(f"there is no site rule with the ID {lesson}: 'spamnb reports' lists the rules")
            book.put(vote._replace(is_undone=True) for vote in votes)
        return summary

    def forget(self, is_theirs: Callable[[str], bool], warn: Callable[[str], None]) -> int:
        """Delete a user's votes, also from those that `restore` set aside. Returns how many were reports."""
        with self._changing() as book:
            theirs = book.delete_of(is_theirs)
        for name in backup_names():
            if (records := self._models.main_store.admin.records(name)).version() is None:
                break
            try:
                with records.locked():
                    book = ReportBook(records)
                    theirs += book.delete_of(is_theirs)
                    book.save()
            except ModelError as error:
                # Damage may be the reason that they were replaced.
                warn(f"'{name}' beside {self._models.main_store.name} may still hold this user's reports: {error}")
        return len({vote.key() for vote in theirs if vote.label == "spam"})

    def rename(self, name_of: Callable[[str], str]) -> None:
        """Put each vote under its user's present name, so that nobody counts twice."""
        with self._changing() as book:
            book.delete(renamed := [vote for vote in book.all() if name_of(vote.user) != vote.user])
            book.put(vote._replace(user=name_of(vote.user)) for vote in renamed)

    @contextmanager
    def _changing(self) -> Iterator[ReportBook]:
        """Afterwards, the votes of any lesson that is left with too few reports wait again."""
        with self._records.locked():
            book = ReportBook(self._records)
            book.delete(vote for vote in book.all() if not _is_current(vote))
            yield book
            for votes in _by_lesson(book.all()).values():
                if len(_reporters(votes)) < self._needed and not votes[0].is_undone:
                    book.put(vote._replace(lesson="") for vote in votes)
            book.save()

    def _vote(self, user: str, update: Update) -> Vote | None:
        email = Email.from_canonical(update.message)
        features, refusals = self._models.own_snapshot("").metadata.extractor().extract([email], [False])
        if refusals or not update.new_label:
            return None
        outline, subject = Outline.of(features), email.header_text(b"subject")[:_TEXT_CHARACTERS]
        # Only a report is ever listed, so the sender and subject of wanted mail are not kept.
        if update.new_label == "ham":
            outline, subject = outline._replace(sender=""), ""
        return Vote(user, update.digest, update.new_label, time.time(), outline, subject)

    def _add(self, book: ReportBook, new: Vote, alike_keys: set[bytes]) -> bool:
        """Add a vote, and return whether the site began a lesson because of it."""
        alike = [vote for vote in book.all() if vote.key() in alike_keys]
        if any(vote.is_undone for vote in alike):
            return False
        lesson = next((vote.lesson for vote in alike if vote.lesson), "")
        is_new = not lesson and new.label == "spam" and len(_reporters([*alike, new])) >= self._needed
        lesson = secrets.token_hex(4) if is_new else lesson
        book.put(vote._replace(lesson=lesson) for vote in [*alike, new] if vote is new or (lesson and not vote.lesson))
        if lesson:
            own = [vote for vote in book.all() if (vote.lesson, vote.user, vote.label) == (lesson, new.user, new.label)]
            book.delete(own[:-_MOST_IN_A_LESSON_A_USER])
        return is_new


class UsersLessons:
    """Gathers the votes that one run of a user's lessons makes and withdraws."""

    def __init__(self, site: SiteReports, user: str) -> None:
        self._site, self._user = site, user
        self._labelled: deque[Update] = deque(maxlen=_MOST_WAITING_A_USER)
        self._relabelled: set[bytes] = set()

    def note(self, update: Update) -> None:
        """Note a message whose label has changed."""
        self._labelled.append(update)
        self._relabelled.add(update.digest)

    def has_any(self) -> bool:
        """Return whether there is anything to tell the site."""
        return bool(self._labelled)

    def hand_in(self) -> tuple[int, int]:
        """Store the votes. Returns the number of reports, and of the lessons that the site began."""
        reports = sum(update.new_label == "spam" for update in self._labelled)
        return reports, self._site.take(self._user, self._labelled, self._relabelled)


def _surplus(waiting: Sequence[Vote]) -> list[Vote]:
    """Return the votes past the limits: the oldest of the users who have the most."""
    newer: Counter[str] = Counter()
    ranked = []
    for vote in reversed(waiting):
        ranked.append((newer[vote.user], vote))
        newer[vote.user] += 1
    ranked.sort(key=lambda pair: pair[0])
    return [vote for place, (rank, vote) in enumerate(ranked) if rank >= _MOST_WAITING_A_USER or place >= _MOST_WAITING]


def _is_current(vote: Vote) -> bool:
    return time.time() - vote.time < (_LESSON_SECONDS if vote.lesson else _WAITING_SECONDS)


def _reporters(votes: Sequence[Vote]) -> set[str]:
    return users_of(vote for vote in votes if vote.label == "spam")


def _by_lesson(votes: Sequence[Vote]) -> dict[str, list[Vote]]:
    lessons: dict[str, list[Vote]] = {}
    for vote in votes:
        if vote.lesson:
            lessons.setdefault(vote.lesson, []).append(vote)
    return lessons


def _summary(votes: Sequence[Vote]) -> SiteLesson | None:
    if not (last := next((vote for vote in reversed(votes) if vote.label == "spam"), None)):
        return None
    rescuers = sorted(users_of(vote for vote in votes if vote.label == "ham"))
    return SiteLesson(
        last.lesson, last.time, sorted(_reporters(votes)), rescuers, last.outline.sender, last.subject, last.is_undone
    )
