"""Cells as words, and finding a class by its name."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from numpy.typing import NDArray


class ClassFinder:
    """Finds a class by its name: as written, else in any letter case, else without a prefix."""

    def __init__(self, class_names: Sequence[str]) -> None:
        self.names = class_names

    @cached_property
    def exact(self) -> dict[str, int]:
        return self._unique(self.names)

    @cached_property
    def loose(self) -> dict[str, int]:
        spellings = (without_prefix(self.names), self.names)
        return {k: v for s in spellings for k, v in self._unique([n.casefold() for n in s]).items()}

    @staticmethod
    def _unique(class_names: Sequence[str]) -> dict[str, int]:
        counts = Counter(normal := [unicodedata.normalize("NFC", name) for name in class_names])
        return {name: index for index, name in enumerate(normal) if counts[name] == 1}

    def find(self, name: str) -> int | None:
        name = unicodedata.normalize("NFC", name.strip())
        return self.exact[name] if name in self.exact else self.loose.get(name.casefold())


def without_prefix(class_names: Sequence[str]) -> list[str]:
    """Return the names without the words that all share: prob_cat and P(cat) both give cat."""
    words = [re.split(r"(?<=[_ .:/(\[-])|(?=[_ )\]])", name) for name in class_names]
    for end in (0, -1):
        while len(words) > 1 and all(
            len(each) > 1 and each[end] == words[0][end] for each in words
        ):
            words = [each[1:] if end == 0 else each[:-1] for each in words]
    return ["".join(each).strip("_ ") for each in words]


def as_words(values: NDArray[Any]) -> list[str]:
    return [
        str(item).removesuffix(".0" if type(item) is float else "")
        for item in values.ravel().tolist()
    ]


def are_class_names(words: Sequence[str], class_names: Sequence[str]) -> bool:
    classes = ClassFinder(class_names)
    return all(classes.find(word) is not None for word in words)
