"""Checks on arguments, made at the call."""

from __future__ import annotations

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import TypeVar

import polars as pl

from polars_imb._errors import ImbalanceError, listing

T = TypeVar("T")

_BYTES = pl.Series(range(256))


def whole(name: str, value: int, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"`{name}` must be an integer, got {value!r}")
    if value < least:
        raise ImbalanceError(f"`{name}` must be at least {least}, got {value}")
    return int(value)


def number(name: str, value: float, low: float = -math.inf, high: float = math.inf, *, strict: bool = False) -> float:
    """A finite number from `low` to `high`; if `strict`, equal to neither."""
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"`{name}` must be a number, got {value!r}")
    if not (math.isfinite(value) and (low < value < high if strict else low <= value <= high)):
        limits = [f"{'above' if strict else 'at least'} {low:g}"] * (low > -math.inf)
        limits += [f"{'below' if strict else 'at most'} {high:g}"] * (high < math.inf)
        raise ImbalanceError(f"`{name}` must be {' and '.join(['finite', *limits])}, got {value!r}")
    return float(value)


def one_of(name: str, value: T, choices: Collection[object]) -> T:
    if not any(value == choice for choice in choices):
        raise ImbalanceError(f"`{name}` must be one of {listing(choices, most=30)}, got {value!r}")
    return value


def ratio_of(ratio: float) -> float:
    if isinstance(ratio, Real) and 0 < ratio < 1:
        raise ImbalanceError(
            f"`ratio` is largest class / smallest class, so it is at least 1; for {ratio!r}, use ratio={1 / ratio:g}"
        )
    return number("ratio", ratio, 1)


def seed_of(seed: int | None) -> int:
    """The seed given, or one drawn through Polars, so that `pl.set_random_seed` applies."""
    if seed is None:
        return int.from_bytes(bytes(_BYTES.sample(8, with_replacement=True, shuffle=True).to_list()))
    return whole("seed", seed, least=0)
