"""The choices that a model is trained with, and keeps."""

from collections.abc import Iterable
from typing import NamedTuple

from spamnb.choices import ALGORITHMS, FEATURE_SETS, PRIORS
from spamnb.text.tokens import tokenise

_WEIGHTED_ALPHA = 0.002


class Settings(NamedTuple):
    algorithm: str
    features: str
    alpha: float
    prior: str
    stop_words: tuple[str, ...]
    min_df: int
    max_features: int | None

    @property
    def is_weighted(self) -> bool:
        return self.algorithm == "weighted"

    def checked(self) -> "Settings":
        for name, choices in (("algorithm", ALGORITHMS), ("features", FEATURE_SETS), ("prior", PRIORS)):
            if getattr(self, name) not in choices:
                raise ValueError(f"{name} must be one of {', '.join(choices)}")
        if not 1e-100 <= self.alpha <= 1e100:
            raise ValueError("alpha must be a finite number above 0")
        for name, number in (("min_df", self.min_df), ("max_features", self.max_features)):
            if number is not None and (type(number) is not int or number < 1):
                raise ValueError(f"{name} must be a whole number above 0")
        return self


def choose(
    algorithm: str,
    features: str,
    alpha: float | None,
    prior: str,
    stop_words: Iterable[str],
    min_df: int,
    max_features: int | None,
) -> Settings:
    """Settings from what a user chose. `alpha` may be left to the algorithm, and `stop_words` may be 'english'."""
    if isinstance(stop_words, str):
        if stop_words != "english":
            raise ValueError("stop_words must be 'english' or a list of words")
        from importlib.resources import files

        stop_words = files("spamnb.text").joinpath("english.txt").read_text().split()
    words = tuple(sorted(set(tokenise(" ".join(stop_words))))) if stop_words else ()
    if alpha is None:
        alpha = _WEIGHTED_ALPHA if algorithm == "weighted" else 1.0
    return Settings(str(algorithm), str(features), float(alpha), str(prior), words, min_df, max_features).checked()
