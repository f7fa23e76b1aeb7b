"""
Random under-sampling, which picks rows by their rank within their class.

One reading counts and the next picks. Only the counts carry over, so nothing has to be stored.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from polars_imb._engine.class_counts import ClassCounts, Group, count_strata
from polars_imb._engine.draws import generator, sample_ranks
from polars_imb._engine.lineage import Lineage
from polars_imb._engine.output import ByRank, KeptRows, Output
from polars_imb._engine.strategy import Resize
from polars_imb._execution.executor import with_items
from polars_imb._execution.partitions import Partition
from polars_imb._execution.sources import Source
from polars_imb._execution.table import Placed
from polars_imb._features.column_roles import ColumnRoles
from polars_imb._utils.arrays import Ints, ranges, starts
from polars_imb._utils.errors import ImbalanceError


@dataclass(frozen=True)
class RandomUnder:
    roles: ColumnRoles
    strategy: Resize
    with_replacement: bool
    seed: int
    lineage: Lineage
    name = "random_under"

    def run(self, source: Source) -> Iterator[Partition]:
        counts = ClassCounts(self.roles, source.stream(self.roles.strata_keys), source.executor)
        goals = counts.goals(self.strategy)
        keeps = self.strategy.final_counts(goals)
        output = Output(self.roles, counts, counts.counts / keeps)
        # Think of the strata as laid end to end. `picked` holds places in that line, and `seen` each stratum's next.
        seen, ends = starts(counts.counts), np.cumsum(counts.counts)
        picked = np.concatenate(list(self._ranks([group for group, _ in goals], keeps))) + seen.repeat(keeps)
        self.lineage.added_rows = bool((picked[1:] == picked[:-1]).any())
        self.lineage.dropped_rows = bool((keeps < counts.counts).any()) and not self.roles.reweighs

        start, copies = 0, []
        for partition, sizes in with_items(source.executor, _sizes, source.stream(self.roles.input_keys), output):
            placed = Placed(partition, start, int(sizes.sum()))
            sizes, unknown = sizes[:-1], sizes[-1]
            if unknown or (seen + sizes > ends).any():
                raise self._changed()
            first = picked.searchsorted(seen)
            taken = picked.searchsorted(seen + sizes) - first
            places = picked[ranges(first, taken)] - np.repeat(seen - starts(sizes), taken)
            repeats = np.flatnonzero(places[1:] == places[:-1])
            if len(repeats):
                repeated = KeptRows(placed, output, ByRank(places[repeats], len(sizes)), copies=True)
                copies.append(source.detach(repeated, self.roles.output_keys))
            yield KeptRows(placed, output, ByRank(np.delete(places, repeats), len(sizes)))
            start, seen = start + placed.height, seen + sizes
        if (seen != ends).any():
            raise self._changed()
        yield from copies

    def _ranks(self, groups: list[Group], keeps: Ints) -> Iterator[Ints]:
        for group in groups:
            for code, (count, keep) in enumerate(zip(group.counts.tolist(), keeps[group.strata].tolist(), strict=True)):
                if keep == count:
                    yield np.arange(count)
                else:
                    rng = generator(self.seed, group.key, code)
                    yield sample_ranks(count, keep, rng, with_replacement=self.with_replacement)

    def _changed(self) -> ImbalanceError:
        return ImbalanceError(
            f"the class counts of {self.roles.target!r} changed between two readings of the query; "
            "its source must stay the same while it runs, so seed any sampling in it, or collect it first"
        )


def _sizes(partition: Partition, output: Output) -> Ints:
    """The rows of each stratum in a partition, and lastly those of none."""
    table = count_strata(partition, output.roles.strata_keys)
    sizes = np.bincount(output.counts.strata(table), table["rows"].to_numpy(), len(output.counts.counts) + 1)
    return sizes.astype(np.int64)
