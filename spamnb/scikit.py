"""What the public estimators take from scikit-learn, if it is installed. Nothing that judges mail imports this."""

from typing import TYPE_CHECKING, Any

__all__ = ["HAS_SCIKIT_LEARN", "BaseClassifier", "NotFittedError"]

HAS_SCIKIT_LEARN = False

if not TYPE_CHECKING:
    try:
        from sklearn.base import BaseEstimator, ClassifierMixin
        from sklearn.exceptions import NotFittedError

        # New in 1.6, like the tags. An older release counts as none.
        from sklearn.utils.validation import validate_data  # noqa: F401

        HAS_SCIKIT_LEARN = True
    except ImportError:
        pass

if TYPE_CHECKING or not HAS_SCIKIT_LEARN:

    class ClassifierMixin: ...

    class BaseEstimator:
        def __sklearn_tags__(self) -> Any:
            raise ImportError("spamnb's estimators need scikit-learn 1.6 or later: pip install -U scikit-learn")

    class NotFittedError(ValueError, AttributeError): ...


class BaseClassifier(ClassifierMixin, BaseEstimator):
    """Parameters, cloning, tags and display."""

    def _require_fit(self) -> None:
        if not hasattr(self, "classes_"):
            raise NotFittedError(f"this {type(self).__name__} has learned nothing yet: call fit first")
