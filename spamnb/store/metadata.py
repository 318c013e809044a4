"""All of a model that is not a table. Every way in, from a flag to a file, passes the checks here."""

import os
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from spamnb.bayes.algorithm import Algorithm, algorithm_class
from spamnb.bayes.calibration import Calibration
from spamnb.bayes.counts import Totals
from spamnb.choices import ALGORITHMS, ARRIVING, FEATURE_SETS, PRIORS
from spamnb.common_mail import NEWEST_TABLE
from spamnb.errors import refuse_if_newer
from spamnb.sources.request import recall
from spamnb.text.extractor import NEWEST_VERSION, Extractor
from spamnb.text.keys import GROUPS

# Far above any real model, and low enough that sums of counts cannot overflow.
LARGEST_COUNT = 1 << 53


class Settings(NamedTuple):
    """The choices that a model is trained with, and keeps."""

    algorithm: str
    features: str
    alpha: float
    prior: str
    stop_words: tuple[str, ...]
    min_df: int
    max_features: int | None
    common_mail: bool = True
    """Whether the model may use the table of common mail. Its calibration says whether it does."""

    def checked(self) -> "Settings":
        """Return the settings if they are valid, or raise ValueError."""
        is_calibrated = self.algorithm in ALGORITHMS and algorithm_class(self.algorithm).needs_calibration
        priors = (ARRIVING, *PRIORS) if is_calibrated else PRIORS
        for name, choices in (("algorithm", ALGORITHMS), ("features", FEATURE_SETS), ("prior", priors)):
            if getattr(self, name) not in choices:
                raise ValueError(f"{name} must be one of {', '.join(choices)}")
        if type(self.alpha) not in (int, float) or not 1e-100 <= self.alpha <= 1e100:
            raise ValueError("alpha must be a finite number above 0")
        _whole_number("min_df", self.min_df, least=1)
        if self.max_features is not None:
            _whole_number("max_features", self.max_features, least=1)
        if type(self.common_mail) is not bool:
            raise ValueError("common_mail must be true or false")
        return self._replace(alpha=float(self.alpha))


class Metadata(NamedTuple):
    """A model's settings, calibration and history."""

    settings: Settings
    feature_version: int = NEWEST_VERSION
    calibration: Calibration = Calibration()
    lessons_since_fit: int = 0
    pruned_features: int = 0
    trained_from: str = ""
    """The paths and reading options that `train` was given, as JSON."""
    base: str = ""
    """For a layer: where the model is that it lies over."""

    def extractor(self) -> Extractor:
        """Return the feature extractor that the model was trained with."""
        features, stop_words = self.settings.features, self.settings.stop_words
        # The textbook models' scores grow with the text, so one view's cannot be compared with another's.
        has_views = features == "mail" and self.algorithm().needs_calibration
        return Extractor(self.feature_version, features, stop_words, has_views)

    def algorithm(self) -> Algorithm:
        """Return the model's Naive Bayes algorithm."""
        return algorithm_class(self.settings.algorithm)(self.settings.alpha, prior=self.settings.prior)

    def may_use_common_mail(self) -> bool:
        """Whether the settings allow the table of common mail. The textbook models go without."""
        return self.settings.common_mail and self.settings.features == "mail" and self.algorithm().needs_calibration

    def counts_like(self, other: "Metadata") -> bool:
        """Whether a message adds the same counts to both models."""
        return (self.extractor(), self.settings.algorithm) == (other.extractor(), other.settings.algorithm)

    def record(self) -> dict[str, Any]:
        """As JSON values, under the names that files and exports use."""
        record = self._asdict() | self.settings._asdict() | self.calibration._asdict()
        del record["settings"], record["calibration"]
        return record | {"stop_words": " ".join(self.settings.stop_words)}

    @classmethod
    def from_record(cls, record: Mapping[str, Any], name: object) -> "Metadata":
        """Raises KeyError or ValueError unless every value is one that spamnb could have written."""
        refuse_if_newer(name, "feature", record["feature_version"], NEWEST_VERSION)
        refuse_if_newer(name, "common mail", record.get("common_mail_table", 0), NEWEST_TABLE)
        record = {**Settings._field_defaults, **record}
        settings = Settings(*(record[field] for field in Settings._fields))
        return cls(
            settings._replace(stop_words=tuple(_text("stop_words", record["stop_words"]).split())).checked(),
            _whole_number("feature_version", record["feature_version"], least=1),
            Calibration.from_record(record),
            _whole_number("lessons_since_fit", record["lessons_since_fit"], least=0),
            _whole_number("pruned_features", record["pruned_features"], least=0),
            _training_request(record["trained_from"]),
            _path("base", record.get("base", "")),
        )


def totals_from_record(record: Any) -> Totals:
    """Raises ValueError or TypeError."""
    totals = Totals(*map(np.array, record))
    is_shaped = [table.shape for table in totals] == [(2,), (GROUPS,), (2, GROUPS)]
    if not is_shaped or any(table.dtype.kind != "i" or table.min() < 0 for table in totals):
        raise ValueError("its totals must be whole numbers from 0 up")
    return totals


def _whole_number(name: str, value: Any, *, least: int) -> int:
    if type(value) is not int or value < least:
        raise ValueError(f"{name} must be a whole number {'above 0' if least else 'from 0 up'}")
    return value


def _text(name: str, value: Any) -> str:
    if not isinstance(value, str) or value.encode(errors="ignore").decode() != value:
        raise ValueError(f"{name} must be Unicode text")
    return value


def _path(name: str, value: Any) -> str:
    try:
        if isinstance(value, str) and b"\0" not in os.fsencode(value):
            return value
    except UnicodeError:
        pass
    raise ValueError(f"{name} must be a path")


def _training_request(value: Any) -> str:
    if _text("trained_from", value):
        try:
            for source in recall(value)[0]:
                _path("trained_from", source.path)
        except (KeyError, RecursionError, TypeError, ValueError):
            raise ValueError("trained_from must be the record that 'train' made, or empty") from None
    return str(value)
