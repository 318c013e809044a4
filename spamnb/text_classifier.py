"""The filter as a scikit-learn estimator: raw texts or mails in, any two labels out."""

from collections.abc import Iterable, Sized
from pathlib import Path
from typing import Any, Self

import numpy as np

from spamnb.classifier import Classifier, Message, PathLike
from spamnb.estimators import BaseClassifier
from spamnb.sources.names import suggested_label
from spamnb.util.arrays import Array
from spamnb.verdict import Explanation

# Each pair is ham, then spam. False and True equal 0 and 1.
_USUAL_LABELS = ([0, 1], [-1, 1], ["0", "1"], ["false", "true"], ["no", "yes"])


class TextClassifier(BaseClassifier):
    """spamnb's default model, over a list, array or column of texts or mails.

    `spam_label` is the label that means spam, if the labels' names do not show that. The other parameters are
    those of `Classifier`.
    """

    classes_: Array
    spam_label_: Any
    # An estimator that release 0.2.0 pickled has no value of its own.
    common_mail = True

    def __init__(
        self,
        *,
        algorithm: str = "weighted",
        features: str = "mail",
        alpha: float | None = None,
        prior: str | None = None,
        stop_words: Iterable[str] = (),
        min_df: int = 1,
        max_features: int | None = None,
        common_mail: bool = True,
        input: str = "auto",
        spam_label: Any = None,
    ) -> None:
        self.algorithm, self.features, self.alpha, self.prior = algorithm, features, alpha, prior
        self.stop_words, self.min_df, self.max_features = stop_words, min_df, max_features
        self.common_mail, self.input, self.spam_label = common_mail, input, spam_label

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.classifier_tags.multi_class = False
        return tags

    def fit(self, X: Any, y: Any) -> Self:
        """Learn the texts X with their labels y, forgetting anything learned before."""
        return self._start(X, y, y)

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Learn more. The first call names both `classes`, unless its y holds both."""
        if not hasattr(self, "classes_"):
            return self._start(X, y, y if classes is None else classes)
        if classes is not None and not np.array_equal(np.unique(classes), self.classes_):
            raise ValueError(f"classes differ from those of the first call, {self.classes_.tolist()}")
        self._learn(self._classifier, X, y, self.classes_, self.spam_label_)
        return self

    def decision_function(self, X: Any) -> Array:
        """Return the log-odds of `classes_[1]` for each text."""
        self._require_fit()
        log_odds = np.array(
            [verdict.log_odds for verdict in self._classifier.classify_many(_texts(X), input=self.input)]
        )
        return log_odds if self.spam_label_ == self.classes_[1] else -log_odds

    def predict_log_proba(self, X: Any) -> Array:
        """Return the logarithm of `predict_proba`."""
        return np.asarray(-np.logaddexp(0, np.outer(self.decision_function(X), [1, -1])))

    def predict_proba(self, X: Any) -> Array:
        """Return the probabilities, with a row for each text and a column for each of `classes_`."""
        return np.asarray(np.exp(self.predict_log_proba(X)))

    def predict(self, X: Any) -> Array:
        """Return the likelier label for each text. Unlike a verdict, it is never 'unsure'."""
        is_second = self.decision_function(X) > 0
        return np.asarray(self.classes_[is_second.astype(int)])

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the share of texts whose label is predicted correctly."""
        predicted, labels = self.predict(X), _labels(y)
        _require_one_each(predicted, labels)
        return float(np.average(predicted == labels, weights=sample_weight))

    def explain(self, text: Message, *, top: int = 10) -> Explanation:
        """The verdict on one text, with the `top` strongest features each way. 'spam' stands for `spam_label_`."""
        self._require_fit()
        return self._classifier.explain(text, top=top, input=self.input)

    def save(self, path: PathLike) -> list[Path]:
        """Write a model that the commands open. Returns the backups of any file that it replaces."""
        self._require_fit()
        if not self._knows_spam:
            raise ValueError(f"which of {self.classes_.tolist()} means spam? Set spam_label, and fit again")
        return self._classifier.save(path)

    def _start(self, X: Any, y: Any, classes: Any) -> Self:
        classes = np.unique(_labels(classes))
        if len(classes) != 2:
            hint = " (for partial_fit, name both classes with classes=)" if len(classes) < 2 else ""
            raise ValueError(
                f"Only binary classification is supported, but the classes are {classes[:5].tolist()}{hint}"
            )
        spam = _spam_among(classes.tolist(), self.spam_label)
        spam_label = classes.tolist()[1 if spam is None else spam]
        classifier = Classifier(
            algorithm=self.algorithm,
            features=self.features,
            alpha=self.alpha,
            prior=self.prior,
            stop_words=self.stop_words or (),
            min_df=self.min_df,
            max_features=self.max_features,
            common_mail=self.common_mail,
        )
        self._learn(classifier, X, y, classes, spam_label)
        self._classifier, self._knows_spam = classifier, spam is not None
        self.classes_, self.spam_label_ = classes, spam_label
        return self

    def _learn(self, classifier: Classifier, X: Any, y: Any, classes: Array, spam_label: Any) -> None:
        texts, labels = _texts(X), _labels(y)
        _require_one_each(texts, labels)
        if unknown := set(labels.tolist()) - set(classes.tolist()):
            raise ValueError(f"y holds {list(unknown)}, but the classes are {classes.tolist()}")
        is_spam = labels == spam_label
        ham, spam = ([texts[row] for row in np.flatnonzero(chosen)] for chosen in (~is_spam, is_spam))
        classifier.train(ham, spam, input=self.input)


def _spam_among(classes: list[Any], chosen: Any) -> int | None:
    """Return the index of the class that means spam, or None if neither `chosen` nor the names tell."""
    if chosen is not None:
        if chosen not in classes:
            raise ValueError(f"spam_label is {chosen!r}, but the classes are {classes}")
        return classes.index(chosen)
    names = [name.strip().lower() if isinstance(name, str) else name for name in classes]
    for usual in _USUAL_LABELS:
        if set(names) == set(usual):
            return names.index(usual[1])
    first, second = (suggested_label(str(name)) for name in names)
    return None if first == second else int(first == "ham" or second == "spam")


def _require_one_each(texts: Sized, labels: Sized) -> None:
    if len(labels) != len(texts):
        raise ValueError(f"there are {len(texts):,} texts, but {len(labels):,} labels")


def _texts(X: Any) -> list[Any]:
    if isinstance(X, bytes | str) or hasattr(X, "as_bytes"):
        raise ValueError("X must hold many texts; put one text in a list")
    if len(shape := getattr(X, "shape", ())) > 1:
        if shape[1:] != (1,):
            raise ValueError(f"X must be one column of texts, such as table['text'], but its shape is {shape}")
        X = np.asarray(X)[:, 0]
    texts = list(X)
    for row, text in enumerate(texts):
        if not (isinstance(text, bytes | str) or hasattr(text, "as_bytes")):
            raise ValueError(
                f"row {row} of X holds {text!r:.40}, which is not text; use fillna('') to fill empty cells"
            )
    return texts


def _labels(y: Any) -> Array:
    labels = np.asarray(y)
    if labels.shape[1:] not in ((), (1,)) or not labels.ndim:
        raise ValueError(f"y must hold one label for each text, but its shape is {labels.shape}")
    for row, label in enumerate(labels.ravel().tolist()):
        # pandas has several kinds of missing value, and only NaN is a float.
        if not isinstance(label, str | bytes | int | float | np.generic) or label != label:
            raise ValueError(f"row {row} of y holds {label!r}, which is not a label")
    return labels.ravel()
