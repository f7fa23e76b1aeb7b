"""Checks on arguments, made at the call."""

from __future__ import annotations

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import TypeVar

import polars as pl

from polars_imb._utils.errors import ImbalanceError, listing

T = TypeVar("T")

_BYTES = pl.DataFrame({"byte": range(256)})


def check_int(name: str, value: int, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"`{name}` must be an integer, got {value!r}")
    if value < least:
        raise ImbalanceError(f"`{name}` must be at least {least}, got {value}")
    return int(value)


def check_float(
    name: str, value: float, low: float = -math.inf, high: float = math.inf, *, strict: bool = False
) -> float:
    """A finite number from `low` to `high`; if `strict`, equal to neither."""
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"`{name}` must be a number, got {value!r}")
    if not (math.isfinite(value) and (low < value < high if strict else low <= value <= high)):
        limits = []
        if low > -math.inf:
            limits.append(f"{'above' if strict else 'at least'} {low:g}")
        if high < math.inf:
            limits.append(f"{'below' if strict else 'at most'} {high:g}")
        raise ImbalanceError(f"`{name}` must be {' and '.join(['finite', *limits])}, got {value!r}")
    return float(value)


def check_choice(name: str, value: T, choices: Collection[object]) -> T:
    if not any(value == choice for choice in choices):
        raise ImbalanceError(f"`{name}` must be one of {listing(choices, most=30)}, got {value!r}")
    return value


def check_ratio(ratio: float) -> float:
    if isinstance(ratio, Real) and 0 < ratio < 1:
        raise ImbalanceError(
            f"`ratio` is largest class / smallest class, so it is at least 1; for {ratio!r}, use ratio={1 / ratio:g}"
        )
    return check_float("ratio", ratio, 1)


def resolve_seed(seed: int | None) -> int:
    """The seed given, or one drawn through Polars, so that `pl.set_random_seed` applies."""
    if seed is None:
        return int.from_bytes(bytes(_BYTES.sample(8, with_replacement=True, shuffle=True).to_series().to_list()))
    return check_int("seed", seed, least=0)
