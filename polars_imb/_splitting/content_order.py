"""Orders rows by what they hold, so that the same rows get the same ranks in whatever order they come."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import polars as pl

from polars_imb._execution.table import Table
from polars_imb._utils import tuning
from polars_imb._utils.arrays import Ints, Mask, spans
from polars_imb._utils.errors import ImbalanceError
from polars_imb._utils.progress import steps

_KEY_BITS = 64
_PLAIN = (pl.Int8, pl.Int16, pl.Int32, pl.Int64, pl.UInt8, pl.UInt16, pl.UInt32, pl.UInt64, pl.Float32, pl.Float64)


def content_order(table: Table, positions: Ints | None, strata: Ints, columns: Sequence[str]) -> Ints:
    """
    The places of some rows, or of all, sorted: by stratum, by one column after another, and lastly by position.

    Only `tied` rows are read again. Each belongs to a `run` of equal rows, and together they share the `free` ranks.
    Sorting whole numbers in place is many times quicker than sorting indices, so a row's run, as many bits of
    its value as fit, and its place are packed into one.
    """
    if len(strata) > 2**32:
        raise ImbalanceError(f"{len(strata):,} rows are too many for one split; split a few files at a time")
    order: Ints = np.arange(len(strata), dtype=np.uint32)
    tied = free = order
    run = strata
    for column in steps(columns, "ordering rows"):
        if not len(tied):
            break
        values = _sortable(table.take(tied if positions is None else positions[tied], [column]).to_series())
        bits = int(values.max()).bit_length()
        while bits and len(tied):
            used = min(bits, _KEY_BITS - (len(tied) - 1).bit_length() - int(run.max()).bit_length())
            bits -= used
            places, repeats = _sorted(run, values, used, bits)
            if order is tied:
                order = places
            else:
                order[free] = tied[places]
            if not repeats.any():
                return order
            still_tied = repeats | np.append(repeats[1:], False)
            run = np.zeros(len(tied), np.uint32)
            run[places[still_tied]] = np.cumsum(~repeats[still_tied], dtype=np.uint32)
            left = run > 0
            tied, run, free, values = tied[left], run[left], free[still_tied], values[left]
    return np.argsort(strata, kind="stable") if order is tied else order


def _sorted(run: Ints, values: Ints, bits: int, skipped: int) -> tuple[Ints, Mask]:
    """The order by run and by some bits of the values, and whether each row there ties with the one before it."""
    place_bits = (len(run) - 1).bit_length()
    keys = np.empty(len(run), np.uint64)
    for span in spans(len(run), tuning.DISTANCE_CELLS):
        digits = (values[span].astype(np.uint64) >> skipped) & (2**bits - 1)
        places = np.arange(span.start, span.stop, dtype=np.uint64)
        keys[span] = (run[span].astype(np.uint64) << bits | digits) << place_bits | places
    keys.sort()
    order = keys.astype(np.uint32)
    order &= 2**place_bits - 1
    keys >>= place_bits
    return order, np.append(False, keys[1:] == keys[:-1])


def _sortable(column: pl.Series) -> Ints:
    """Unsigned integers that sort, and are equal, as the column's values do."""
    column = column.to_physical() if column.dtype.is_temporal() else column
    if column.has_nulls() or column.dtype not in _PLAIN or np.isnan(column.to_numpy().max()):
        return column.to_frame().to_struct().rank("dense").to_numpy()
    values = column.to_numpy()
    unsigned, signed = f"u{values.itemsize}", f"i{values.itemsize}"
    if column.dtype.is_integer():
        return np.asarray((values - values.min()).view(unsigned))
    # A float's bits sort as it does, once a negative one's are flipped and a positive one's sign is set.
    bits = (values + 0).view(signed)  # -0.0 becomes 0.0
    for span in spans(len(bits), tuning.DISTANCE_CELLS):
        bits[span] ^= (bits[span] >> 8 * bits.itemsize - 1) | np.iinfo(bits.dtype).min
    return np.asarray(bits.view(unsigned))
