"""Remembers which frames came straight from samplers, so that a later split or model can refuse them."""

from __future__ import annotations

import weakref
from dataclasses import dataclass
from typing import TypeVar

import polars as pl

from polars_imb._utils.errors import ImbalanceError

T = TypeVar("T")

# By `id`, since frames cannot be hashed. An entry goes when its frame does.
_lineages: dict[int, Lineage] = {}


@dataclass
class Lineage:
    """One step in a chain. A lazy step knows what it did once it has run."""

    before: Lineage | None = None
    added_rows: bool = False
    dropped_rows: bool = False  # without sampling weights that make up for them

    @property
    def has_new_rows(self) -> bool:
        return self.added_rows or (self.before is not None and self.before.has_new_rows)

    @property
    def has_lost_rows(self) -> bool:
        return self.dropped_rows or (self.before is not None and self.before.has_lost_rows)


def lineage_of(frame: object) -> Lineage:
    return _lineages.get(id(frame)) or Lineage()


def with_lineage(frame: T, lineage: Lineage) -> T:
    _lineages[id(frame)] = lineage
    weakref.finalize(frame, _lineages.pop, id(frame), None)
    return frame


def shows_new_rows(origins: pl.Series) -> bool:
    """Whether a column `imb_origin` has copies or synthetic rows."""
    return origins.cast(pl.String).is_in(["copy", "synthetic"]).any()


def refuse_resampled(method: str, has_new_rows: bool) -> None:
    if has_new_rows:
        raise ImbalanceError(
            f"`{method}` was given rows that a sampler has added, so test rows would leak into training; "
            "split first, and resample the training rows only"
        )
