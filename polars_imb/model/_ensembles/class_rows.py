"""How every ensemble draws a member's rows: as positions, class by class."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from polars_imb._engine.draws import sample_ranks
from polars_imb._engine.strategy import Resize
from polars_imb._utils.arrays import Floats, Ints, members
from polars_imb._utils.errors import ImbalanceError
from polars_imb._utils.validation import check_ratio


class ClassRows:
    """The positions of each class's rows, without those that have no weight."""

    def __init__(self, codes: Ints, classes: int, ratio: float, weights: Floats | None = None) -> None:
        counted = codes if weights is None else np.where(weights > 0, codes, classes)
        found = list(members(counted, classes + 1))[:classes]
        self.codes = [code for code, positions in enumerate(found) if len(positions)]
        if len(self.codes) < 2:
            raise ImbalanceError("y has only one class, or the weights of all others are zero; two classes are needed")
        self.rows = [found[code] for code in self.codes]
        self.sizes: Ints = np.array([len(positions) for positions in self.rows])
        self.quotas: Ints = Resize(False, check_ratio(ratio))(list(self.codes), self.sizes)

    def draw(self, rng: np.random.Generator, counts: Ints | None = None, *, replace: bool = False) -> Ints:
        """Ascending positions, of each class its quota or its entry in `counts`."""
        return drawn_from(self.rows, (self.quotas if counts is None else counts).tolist(), rng, replace=replace)


def drawn_from(
    pools: Sequence[Ints], counts: Sequence[int], rng: np.random.Generator, *, replace: bool = False
) -> Ints:
    drawn = [
        positions[rng.integers(len(positions), size=count) if replace else sample_ranks(len(positions), count, rng)]
        for positions, count in zip(pools, counts, strict=True)
    ]
    return np.sort(np.concatenate(drawn))
