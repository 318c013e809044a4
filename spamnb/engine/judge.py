"""Takes a message from its features to its final verdict: the model's score first, and then the rules."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import count

from spamnb.engine import labels
from spamnb.engine.cutoffs import caveat
from spamnb.engine.models import Models
from spamnb.engine.overrides.rules import Case, overruled, prefetch_for
from spamnb.engine.results import Classified
from spamnb.engine.scorer import Scorer
from spamnb.errors import LimitError
from spamnb.items import Item, Label, Skip
from spamnb.lists import Lists
from spamnb.mail.bare_text import MARK
from spamnb.mail.email import Email
from spamnb.store.interface import Snapshot
from spamnb.store.ledger import Entry
from spamnb.text.extractor import Extractor, Features, Vectors
from spamnb.util import parallel
from spamnb.verdict import Cutoffs, Explanation, Verdict

Extract = Callable[[Extractor], Features]
Extracted = tuple[Vectors, list[list[bytes]], dict[int, str]]
"""A batch's vectors, the digests of its messages, and by position why any were refused."""
IsReported = Callable[[Callable[[], Features], str, Verdict], bool]
"""Whether the site's users have reported a message, given its features, its user and the model's verdict."""


class Judge:
    """Judges with one set of cut-offs and lists."""

    def __init__(
        self, models: Models, cutoffs: Cutoffs, lists: Lists, is_reported: IsReported, warn: Callable[[str], None]
    ) -> None:
        self._models, self._cutoffs, self._lists, self._is_reported = models, cutoffs, lists, is_reported
        self._warn, self._has_warned_of_cutoffs = warn, False

    def scorer(self, user: str) -> Scorer:
        """The scorer of this user's mail."""
        scorer = self._models.scorer(user)
        # It warns once, though the figures in the text change with each lesson and each user.
        if not self._has_warned_of_cutoffs and (text := caveat(self._cutoffs, scorer.snapshot.metadata)):
            self._has_warned_of_cutoffs = True
            self._warn(text)
        return scorer

    def one(self, email: Email, extract: Extract, top: int, learned: Entry | None) -> Explanation:
        """The verdict on one message, with its evidence. `learned` is the entry of its copies in a mailbox."""
        user, scorer = email.envelope.user, self.scorer(email.envelope.user)
        features, digests = extract(scorer.snapshot.metadata.extractor()), _digests(email)
        scorer.snapshot.prefetch(prefetch_for(email, digests, features.matrix.keys))
        explanation = scorer.explain(features, self._cutoffs, top)
        (taught,) = _taught(scorer.snapshot, [digests])
        is_reported = partial(self._is_reported, lambda: features, user)
        case = Case(explanation.verdict, email, scorer.snapshot, self._lists, taught, is_reported, learned)
        return explanation._replace(verdict=overruled(case))

    def many(
        self, scorer: Scorer, batches: Iterator[list[Item | Skip]], jobs: int | None, user: str
    ) -> Iterator[Classified | Skip]:
        """The verdicts on batches of messages, whose features are extracted on up to `jobs` cores."""
        work = partial(extract_vectors, scorer.snapshot.metadata.extractor())
        for batch, extracted in parallel.run_paired(work, emails_of, batches, jobs):
            yield from self.batch(scorer, batch, emails_of(batch), extracted, user)

    def batch(
        self, scorer: Scorer, batch: list[Item | Skip], emails: list[Email], extracted: Extracted, user: str = ""
    ) -> Iterator[Classified | Skip]:
        """The verdicts on one batch, whose features have been extracted."""
        vectors, digests, refusals = extracted
        verdicts, places = iter(scorer.verdicts(vectors, self._cutoffs)), count()
        taught, extractor = iter(_taught(scorer.snapshot, digests)), scorer.snapshot.metadata.extractor()
        for item in batch:
            if isinstance(item, Skip):
                yield item
            elif refusal := refusals.get(place := next(places)):
                yield Skip(item.source, refusal, True)
            else:
                is_reported = partial(
                    self._is_reported, partial(extract_features, emails[place], None, extractor), user
                )
                case = Case(next(verdicts), emails[place], scorer.snapshot, self._lists, next(taught), is_reported)
                yield Classified(item.source, item.label, overruled(case))


def emails_of(batch: list[Item | Skip]) -> list[Email]:
    """The messages of a batch."""
    return [Email(item.raw) for item in batch if isinstance(item, Item)]


def extract_features(email: Email, cpu_seconds: float | None, extractor: Extractor) -> Features:
    """The features of one message. Raises LimitError, or CpuTimeout after `cpu_seconds`."""
    features, refusals = extractor.extract([email], cpu_seconds=cpu_seconds)
    if refusals:
        raise LimitError(refusals[0])
    return features


def extract_vectors(extractor: Extractor, emails: list[Email]) -> Extracted:
    """The part of bulk classifying that needs no model, and so can run in any process."""
    features, refusals = extractor.extract(emails)
    return features.vectors(), [_digests(one) for place, one in enumerate(emails) if place not in refusals], refusals


def _digests(email: Email) -> list[bytes]:
    """What the ledger may know a message by. Release 0.1.0 learned text without its mark: see `as_learned`."""
    is_marked = email.canonical.startswith(MARK)
    return [email.digest, Email(email.canonical.removeprefix(MARK)).digest] if is_marked else [email.digest]


def _taught(model: Snapshot, messages: Sequence[Sequence[bytes]]) -> list[Label | None]:
    """The label that decides each message, if one does, from one look-up of all their digests."""
    wanted = [digest for digests in messages for digest in digests]
    found = dict(zip(wanted, labels.deciding(model, wanted), strict=True))
    return [found[digests[0]] or found[digests[-1]] for digests in messages]
