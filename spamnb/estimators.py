"""The four models as scikit-learn estimators, which also work if scikit-learn is not installed.

They add its base class and input checks to the classes of `bayes`. Nothing that judges mail imports this module,
because scikit-learn is slow to load.
"""

from typing import TYPE_CHECKING, Any, Self

from spamnb.bayes import bernoulli, categorical, gaussian, multinomial
from spamnb.bayes.estimator import Estimator
from spamnb.util.arrays import Array

HAS_SCIKIT_LEARN = False

if TYPE_CHECKING:
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_X_y, validate_data
else:
    try:
        from sklearn.base import BaseEstimator, ClassifierMixin
        from sklearn.exceptions import NotFittedError
        from sklearn.utils.multiclass import check_classification_targets

        # validate_data is new in 1.6, like the tags, so an older release is treated as not installed.
        from sklearn.utils.validation import check_X_y, validate_data

        HAS_SCIKIT_LEARN = True
    except ImportError:
        pass

if TYPE_CHECKING or not HAS_SCIKIT_LEARN:

    class ClassifierMixin:
        """Stands in for scikit-learn's class when that is not installed."""

    class BaseEstimator:
        """Stands in for scikit-learn's class when that is not installed."""

        def __sklearn_tags__(self) -> Any:
            raise ImportError("spamnb's estimators need scikit-learn 1.6 or later: pip install -U scikit-learn")

    class NotFittedError(ValueError, AttributeError):
        """Raised when an estimator is used before `fit`."""


class BaseClassifier(ClassifierMixin, BaseEstimator):
    """The base of every public estimator. scikit-learn gives it parameters, cloning, tags and display."""

    def _require_fit(self) -> None:
        if not hasattr(self, "classes_"):
            raise NotFittedError(f"this {type(self).__name__} has learned nothing yet: call fit first")


class _MatrixClassifier(Estimator, BaseClassifier):
    """Adds scikit-learn's tags and input checks to a model that takes a matrix."""

    _takes_negatives = True
    _scores_poorly = True
    """Whether it does badly on the Gaussian blobs of scikit-learn's checks, as a model of counts does."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self._takes_sparse
        tags.input_tags.positive_only = not self._takes_negatives
        tags.input_tags.categorical = isinstance(self, categorical.CategoricalNB)
        tags.classifier_tags.poor_score = self._scores_poorly
        return tags

    def predict_joint_log_proba(self, X: Any) -> Array:
        """Return log P(class) + log P(row | class), for each row and class."""
        self._require_fit()
        if HAS_SCIKIT_LEARN:
            X = validate_data(self, X, reset=False, **self._array_rules())
        return super().predict_joint_log_proba(X)

    def _learn(self, X: Any, y: Any, sample_weight: Any, classes: Any, *, anew: bool) -> Self:
        if not HAS_SCIKIT_LEARN:
            return super()._learn(X, y, sample_weight, classes, anew=anew)
        if anew:
            rows, labels = check_X_y(X, y, estimator=self, **self._array_rules())
        else:
            rows, labels = validate_data(self, X, y, reset=False, **self._array_rules())
        check_classification_targets(labels)
        super()._learn(rows, labels, sample_weight, classes, anew=anew)
        if anew:
            # The features' names are taken last, so that a fit that fails changes nothing.
            validate_data(self, X, skip_check_array=True)
        return self

    def _array_rules(self) -> dict[str, Any]:
        # The models make floats and look for NaN themselves, in fewer passes over a sparse matrix.
        return {"accept_sparse": self._takes_sparse and "csr", "dtype": None, "ensure_all_finite": False}


class MultinomialNB(_MatrixClassifier, multinomial.MultinomialNB):
    """Naive Bayes over counts, dense or sparse. `prior` is 'empirical', 'smoothed' or 'uniform'."""

    _takes_negatives = False


class BernoulliNB(_MatrixClassifier, bernoulli.BernoulliNB):
    """Naive Bayes over which features are above 0, dense or sparse. `prior` is 'empirical', 'smoothed' or 'uniform'."""


class CategoricalNB(_MatrixClassifier, categorical.CategoricalNB):
    """Naive Bayes over values coded 0, 1, 2 and so on. `prior` is 'empirical', 'smoothed' or 'uniform'."""

    _takes_negatives = False


class GaussianNB(_MatrixClassifier, gaussian.GaussianNB):
    """Naive Bayes over measurements. `var_smoothing` times the widest feature's variance is added to each variance."""

    _scores_poorly = False
