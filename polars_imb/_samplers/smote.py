"""SMOTE: Chawla, Bowyer, Hall and Kegelmeyer, 2002."""

from __future__ import annotations

from polars_imb._arrays import Ints
from polars_imb._neighbors import Rows
from polars_imb._samplers.data import Data
from polars_imb._samplers.family import Family
from polars_imb._samplers.plan import Brood, Plan


def smote(data: Data, needs: Ints, *, k: int) -> Plan:
    """Put each new row between a row and one of its k nearest rows of the same class."""
    broods = [Family.of(data, kin, k).even_brood(needs[label], data.rng) for label, kin in data.by_class(needs > 0)]
    return Plan(broods=broods)


def fall_back(data: Data, kin: Rows, count: int, k: int, reason: str) -> Brood:
    """Plain SMOTE for a class in which a variant finds nothing to work from."""
    if len(kin) > 1:
        data.warn(int(kin.label[0]), f"{reason}, so plain SMOTE is used")
    return Family.of(data, kin, k).even_brood(count, data.rng)
