"""The place where a site keeps its users' own models."""

from abc import ABC, abstractmethod
from collections.abc import Callable


class UserModels(ABC):
    """Lists and removes users' models. `locations.user_location` says where each one is."""

    @abstractmethod
    def names(self) -> list[str]:
        """Return the names that have a model, sorted."""

    @abstractmethod
    def set_aside(self, name: str, first: Callable[[], None]) -> None:
        """Call `first` while no lesson can reach this model, and then turn the model into a backup."""

    @abstractmethod
    def remove(self, is_theirs: Callable[[str], bool]) -> int:
        """Delete the models and backups of the names that `is_theirs` accepts. Returns how many names had any."""
