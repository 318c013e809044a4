"""Errors whose text is meant for the user: each names a cause and, where there is one, a remedy."""


class SpamnbError(Exception):
    """The base of every error that spamnb raises on purpose."""


class LimitError(SpamnbError):
    """Input is past one of the limits in `spamnb.limits`."""


class ModelError(SpamnbError):
    """A model cannot be read, written or used as asked."""


class MissingModelError(ModelError):
    """There is no file where the model should be."""


class SourceError(SpamnbError):
    """A file, folder or table cannot be read as messages."""


def describe(error: BaseException) -> str:
    """One line for the user about any exception."""
    if isinstance(error, SpamnbError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return f"{type(error).__name__}: {error}"
