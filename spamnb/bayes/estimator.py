"""What the four estimators share: checking input, keeping classes, and turning joint scores into answers."""

import math
from abc import ABC, abstractmethod
from numbers import Real
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from spamnb.bayes.formulas import log_prior
from spamnb.choices import PRIORS
from spamnb.util.arrays import Array

# Judging one message runs two of these classes, and cannot wait for scipy or numpy.typing to load.
if TYPE_CHECKING:
    from numpy.typing import ArrayLike


class Estimator(ABC):
    """A Naive Bayes model that keeps its own counts, with scikit-learn's methods."""

    classes_: Array
    class_count_: Array
    n_features_in_: int
    _takes_sparse = False

    def fit(self, X: Any, y: "ArrayLike", sample_weight: "ArrayLike | None" = None) -> Self:
        """Learn from the rows of X and their classes y, forgetting anything learned before."""
        return self._learn(X, y, sample_weight, None, anew=True)

    def partial_fit(
        self, X: Any, y: "ArrayLike", classes: "ArrayLike | None" = None, sample_weight: "ArrayLike | None" = None
    ) -> Self:
        """Learn more. The first call names every class that will ever come."""
        if not hasattr(self, "classes_"):
            if classes is None:
                raise ValueError("the first call to partial_fit needs classes=[every class]")
            return self._learn(X, y, sample_weight, np.unique(classes), anew=True)
        if classes is not None and not np.array_equal(np.unique(classes), self.classes_):
            raise ValueError(f"classes differ from those of the first call, {self.classes_.tolist()}")
        return self._learn(X, y, sample_weight, self.classes_, anew=False)

    def predict_joint_log_proba(self, X: Any) -> Array:
        """log P(class) + log P(row | class), for each row and class."""
        joint: Array = self._log_likelihood(self._rows(X, self.n_features_in_)) + self.class_log_prior_
        return joint

    def predict_log_proba(self, X: Any) -> Array:
        """log P(class | row), for each row and class."""
        joint = self.predict_joint_log_proba(X)
        # With each class's scores side by side in memory, numpy sums over the classes far faster.
        joint = np.asfortranarray(joint)
        joint -= joint.max(axis=1, keepdims=True)
        posterior: Array = np.ascontiguousarray(joint - np.log(np.exp(joint).sum(axis=1, keepdims=True)))
        return posterior

    def predict_proba(self, X: Any) -> Array:
        """P(class | row), for each row and class."""
        probabilities: Array = np.exp(self.predict_log_proba(X))
        return probabilities

    def predict(self, X: Any) -> Array:
        """The most probable class of each row."""
        best = self.predict_joint_log_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def score(self, X: Any, y: "ArrayLike", sample_weight: "ArrayLike | None" = None) -> float:
        """The share of rows whose class is predicted."""
        predicted = self.predict(X)
        return float(
            np.average(predicted == _labels(y, len(predicted)), weights=_weights(sample_weight, len(predicted)))
        )

    @property
    def class_log_prior_(self) -> Array:
        """log P(class), for each class."""
        return log_prior(self.class_count_, "empirical", 0.0)

    def _learn(self, X: Any, y: Any, sample_weight: Any, classes: Array | None, *, anew: bool) -> Self:
        # Everything is checked before anything changes.
        self._check_parameters()
        rows = self._rows(X, None if anew else self.n_features_in_)
        labels, weights = _labels(y, rows.shape[0]), _weights(sample_weight, rows.shape[0])
        if anew and not weights.any():
            raise ValueError("every sample weight is zero, so there is nothing to learn")
        if classes is None:
            classes = np.unique(labels)
        elif len(unknown := np.setdiff1d(labels, classes)):
            raise ValueError(f"y holds {unknown.tolist()}, which the classes {classes.tolist()} do not")
        if anew:
            self.classes_, self.class_count_, self.n_features_in_ = classes, np.zeros(len(classes)), rows.shape[1]
            self._reset()
        membership = (labels == classes[:, None]) * weights
        self._count(rows, membership)
        self.class_count_ = self.class_count_ + membership.sum(axis=1)
        return self

    def _rows(self, X: Any, features: int | None) -> Any:
        from scipy import sparse

        if sparse.issparse(X) and not self._takes_sparse:
            raise TypeError(f"{type(self).__name__} needs dense input: pass X.toarray()")
        rows = sparse.csr_array(X) if sparse.issparse(X) else np.asarray(X, float)
        if rows.ndim != 2 or 0 in rows.shape:
            raise ValueError(f"X must have one row a sample and one column a feature, but its shape is {rows.shape}")
        if features is not None and rows.shape[1] != features:
            raise ValueError(f"X has {rows.shape[1]} features, but the model learned {features}")
        values = np.asarray(rows.data) if sparse.issparse(rows) else rows
        if values.dtype.kind == "f" and not np.isfinite(values).all():
            raise ValueError("X holds NaN or infinity")
        self._check_values(values)
        return rows

    @abstractmethod
    def _check_parameters(self) -> None:
        """Raise ValueError. By scikit-learn's convention this waits for `fit`, as parameters may be set later."""

    def _check_values(self, values: Array) -> None:  # noqa: B027
        """Raise ValueError for numbers that this model cannot take."""

    @abstractmethod
    def _reset(self) -> None: ...

    @abstractmethod
    def _count(self, rows: Any, membership: Array) -> None:
        """Add rows to the counts. `membership` is classes by rows, and holds weights not yet in `class_count_`."""

    @abstractmethod
    def _log_likelihood(self, rows: Any) -> Array: ...


class DiscreteEstimator(Estimator):
    """An estimator over counts, which `alpha` smooths, with a choice of prior."""

    def __init__(self, alpha: float = 1.0, *, prior: str = "empirical") -> None:
        self.alpha, self.prior = alpha, prior

    def _check_parameters(self) -> None:
        if not (isinstance(self.alpha, Real) and 0 < self.alpha < math.inf):
            raise ValueError(f"alpha must be a number above 0, not {self.alpha!r}")
        if self.prior not in PRIORS:
            raise ValueError(f"prior must be one of {', '.join(PRIORS)}, not {self.prior!r}")

    @property
    def class_log_prior_(self) -> Array:
        """log P(class), for each class."""
        return log_prior(self.class_count_, self.prior, self.alpha)


def _labels(y: "ArrayLike", rows: int) -> Array:
    labels = np.asarray(y)
    if labels.shape != (rows,):
        raise ValueError(f"y must hold one class for each of the {rows} rows, but its shape is {labels.shape}")
    return labels


def _weights(sample_weight: "ArrayLike | None", rows: int) -> Array:
    weights = np.asarray(1.0 if sample_weight is None else sample_weight, float)
    if weights.shape not in ((), (rows,)):
        raise ValueError(
            f"sample_weight must hold one number for each of the {rows} rows, but its shape is {weights.shape}"
        )
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError("sample_weight holds a negative number, NaN or infinity")
    return np.broadcast_to(weights, rows)
