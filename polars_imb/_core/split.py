"""
Chooses the test rows of a stratified split.

The two halves of a lazy split may be collected separately, and see their rows in different orders.
So the choice rests on what the rows hold, never on where they stand, and every run must come to the same one.
"""

from __future__ import annotations

from collections.abc import Generator

import numpy as np
import polars as pl
import polars.selectors as cs

from polars_imb._core.class_counts import ClassCounts
from polars_imb._core.draws import random_under
from polars_imb._core.group_split import GroupSplit
from polars_imb._core.lineage import Lineage, refuse_resampled
from polars_imb._execution.source import Input
from polars_imb._execution.spool import Spool
from polars_imb._features.layout import ORIGIN, Layout
from polars_imb._utils.arrays import Ints, Mask, starts
from polars_imb._utils.errors import ImbalanceError, listing, warn
from polars_imb._utils.progress import steps


class Split:
    """Gives every row with a last, Boolean column that marks the test side."""

    def __init__(self, layout: Layout, fraction: float, seed: int, lineage: Lineage) -> None:
        self._layout, self._fraction, self._seed, self._lineage = layout, fraction, seed, lineage
        self._fingerprints: set[int] = set()

    def __call__(self, source: Input) -> Generator[pl.DataFrame]:
        layout = self._layout
        with Spool(source) as spool:
            class_counts = ClassCounts(layout, map(spool.add, source.read()))
            for origins in spool.column(layout.key(ORIGIN)) if ORIGIN in layout.schema else [None]:
                refuse_resampled("split", self._lineage, origins)
            tested = self._choose(spool, class_counts)

            def marked() -> Generator[pl.DataFrame]:
                for start, piece in spool.pieces():
                    yield piece.with_columns(side=tested[start : start + piece.height])

            if not source.in_memory:
                self._check_repeats(sum(map(_fingerprint, steps(marked(), "checking", len(spool)))) % 2**64)
            yield from steps(marked(), "writing", len(spool))

    def _check_repeats(self, fingerprint: int) -> None:
        if not self._fingerprints:
            self._fingerprints.add(fingerprint)
        if self._fingerprints != {fingerprint}:
            raise ImbalanceError(
                "the query before `split` gave other rows than when it last ran, so the halves could overlap; "
                "collect them together with `pl.collect_all`, or collect or sink the query before splitting it"
            )

    def _choose(self, spool: Spool, class_counts: ClassCounts) -> Mask:
        rng = np.random.default_rng(self._seed)
        strata = np.concatenate([class_counts.strata(piece) for _, piece in spool.pieces(self._layout.strata_keys)])
        totals = np.bincount(class_counts.class_of, class_counts.counts).astype(np.int64)
        wanted = np.minimum(np.maximum(np.rint(totals * self._fraction), 1), totals - 1).astype(np.int64)
        if self._layout.by:
            return self._choose_groups(spool, class_counts, strata, wanted, rng)
        order = self._by_content(spool, np.arange(spool.height), starts(totals)[strata])
        tested = np.zeros(spool.height, bool)
        for first, count, size in zip(starts(totals), totals.tolist(), wanted.tolist(), strict=True):
            tested[order[first + random_under(count, size, rng)]] = True
        return tested

    def _choose_groups(
        self, spool: Spool, class_counts: ClassCounts, strata: Ints, wanted: Ints, rng: np.random.Generator
    ) -> Mask:
        """A row with a null key is a group of its own, numbered after the real groups."""
        keyless, group = class_counts.null_keys(), class_counts.group_of[strata]
        singles = np.flatnonzero(keyless[strata])
        singles = singles[self._by_content(spool, singles, starts(class_counts.counts * keyless)[strata[singles]])]
        group[singles] = class_counts.group_of[-1] + 1 + np.arange(len(singles))
        numbers, groups = np.unique(np.append(class_counts.group_of[~keyless], group[singles]), return_inverse=True)
        if len(numbers) < 2:
            raise ImbalanceError(f"{listing(self._layout.by)} forms a single group, which cannot be on both sides")
        classes = np.append(class_counts.class_of[~keyless], class_counts.class_of[strata[singles]])
        counts = np.append(class_counts.counts[~keyless], np.ones(len(singles), np.int64))
        split = GroupSplit(groups, classes, counts, wanted, rng)
        if stuck := [class_counts.labels[code] for code in np.flatnonzero(split.one_sided(split.test_rows))]:
            warn(f"split: the groups leave class {listing(stuck)} of {self._layout.target!r} on one side only")
        tested = np.zeros(numbers[-1] + 1, bool)
        tested[numbers] = split.tested
        return tested[group]

    def _by_content(self, spool: Spool, positions: Ints, rank: Ints) -> Ints:
        """Order some rows by `rank`, and then by one column after another for as long as they are tied."""
        layout, tied = self._layout, np.arange(len(positions))
        names = [name for name, dtype in layout.schema.items() if name != layout.target and dtype != pl.Object]
        # Floats come last: an aggregation may round them differently from one run to the next.
        for name in steps(sorted(names, key=lambda name: layout.schema[name].is_float()), "ordering rows"):
            if not len(tied):
                break
            rows = spool.take(positions[tied], [layout.key(name)]).with_columns(rank=rank[tied])
            within = pl.struct("rank", layout.key(name)).rank("min") - pl.col("rank").rank("min")
            rank[tied] += rows.select(within.cast(pl.Int64)).to_series().to_numpy()
            tied = tied[np.bincount(rank[tied])[rank[tied]] > 1]
        return np.argsort(rank, kind="stable")


def _fingerprint(rows: pl.DataFrame) -> int:
    """A sum of row hashes, which no order changes. Floats count to single precision, as their last digits may vary."""
    hashes = rows.drop(cs.object()).with_columns(cs.float().cast(pl.Float32)).hash_rows()
    return int(hashes.to_numpy().sum())
