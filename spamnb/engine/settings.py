"""Turns the options of `train` into a model's settings."""

from collections.abc import Iterable

from spamnb.bayes.algorithm import Algorithm, algorithm_class
from spamnb.choices import ALGORITHMS, FEATURE_SETS
from spamnb.store.metadata import Settings
from spamnb.text.tokens import tokenise


def choose(
    *,
    algorithm: str = ALGORITHMS[0],
    features: str = FEATURE_SETS[0],
    alpha: float | None = None,
    prior: str | None = None,
    stop_words: Iterable[str] = (),
    min_df: int = 1,
    max_features: int | None = None,
    common_mail: bool = True,
) -> Settings:
    """Checked settings, with the algorithm's defaults filled in. `stop_words` may be 'english'. Raises ValueError."""
    if isinstance(stop_words, str):
        if stop_words != "english":
            raise ValueError("stop_words must be 'english' or a list of words")
        from importlib.resources import files

        stop_words = files("spamnb.text").joinpath("english.txt").read_text().split()
    words = tuple(sorted(set(tokenise(" ".join(stop_words))))) if stop_words else ()
    defaults = algorithm_class(algorithm) if algorithm in ALGORITHMS else Algorithm
    alpha = defaults.default_alpha if alpha is None else alpha
    prior = defaults.default_prior if prior is None else prior
    limits = min_df, max_features
    return Settings(str(algorithm), str(features), float(alpha), str(prior), words, *limits, common_mail).checked()
