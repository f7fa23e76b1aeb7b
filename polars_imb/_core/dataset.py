"""What an algorithm may ask of the rows it works on."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from functools import cached_property

import numpy as np

from polars_imb._neighbors import Distance, Index, Neighbors, Rows, nearest_others
from polars_imb._utils import constants
from polars_imb._utils.arrays import Ints, Mask, members
from polars_imb._utils.errors import ImbalanceError


class Dataset(ABC):
    """
    Rows of two or more classes, numbered from 0 in the order of their labels.

    The rows may be far too many to hold: an algorithm uses memory only for those it asks for.
    """

    def __init__(self, labels: list[object], counts: Ints, metric: Distance, rng: np.random.Generator) -> None:
        self.labels, self.counts, self.metric, self.rng = labels, counts, metric, rng
        self.notes: list[tuple[str, object]] = []

    @abstractmethod
    def rows(self, classes: Mask | None = None) -> Rows:
        """All rows of the marked classes, or of every class, in input order."""

    @abstractmethod
    def take(self, positions: Ints) -> Rows:
        """The rows at these positions."""

    @abstractmethod
    def indexes(self, queries: int) -> Iterable[Index]:
        """Indexes that cover every row between them, sized for this many queries."""

    def by_class(self, classes: Mask) -> Iterator[tuple[int, Rows]]:
        """Each marked class with its rows."""
        if classes.any():
            yield from self.split(self.rows(classes))

    def split(self, rows: Rows) -> Iterator[tuple[int, Rows]]:
        """Each class among these rows, with its share of them."""
        for label, own in enumerate(members(rows.label, len(self.counts))):
            if len(own):
                yield label, rows[own]

    def neighbors(self, rows: Rows, k: int, *, own_class_first: bool = False) -> Neighbors:
        """The k nearest neighbours of some rows, among all rows."""
        return nearest_others(self.metric, self.indexes(len(rows)), rows, k, own_class_first=own_class_first)

    def warn(self, label: int, message: str) -> None:
        """Note a departure from the method's definition. The message follows the name of the class."""
        self.notes.append((message, self.labels[label]))


class HeldData(Dataset):
    """Rows that are all in memory, numbered from 0."""

    def __init__(self, rows: Rows, labels: list[object], metric: Distance, rng: np.random.Generator) -> None:
        super().__init__(labels, np.bincount(rows.label, minlength=len(labels)), metric, rng)
        self._rows = rows

    def rows(self, classes: Mask | None = None) -> Rows:
        return self._rows if classes is None else self._rows[classes[self._rows.label]]

    def take(self, positions: Ints) -> Rows:
        return self._rows[positions]

    def indexes(self, queries: int) -> Iterable[Index]:
        return [self._index]

    @cached_property
    def _index(self) -> Index:
        return Index(self.metric, self._rows)


def neighbor_count(option: str, asked: int, available: int) -> int:
    """The neighbours that a search for this many would find, which must be within the limit."""
    if min(asked, available) > constants.MAX_NEIGHBORS:
        raise ImbalanceError(
            f"`{option}` is {asked:,}, and a row can have {constants.MAX_NEIGHBORS:,} neighbours at most; "
            "it is the size of a neighbourhood, usually 3 to 10, and not a number of rows to add or keep"
        )
    return min(asked, available)
