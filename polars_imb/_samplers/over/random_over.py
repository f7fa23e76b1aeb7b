"""Random over-sampling."""

from __future__ import annotations

from polars_imb._engine.dataset import Dataset
from polars_imb._engine.plan import Plan
from polars_imb._samplers.over._common import Bootstrap
from polars_imb._utils.arrays import Ints


def random_over(dataset: Dataset, needs: Ints) -> Plan:
    """Add copies of rows drawn uniformly, with replacement, from their class."""
    classes = dataset.by_class(needs > 0)
    return Plan(new_rows=[Bootstrap(rows.position, int(needs[code]), dataset.key(code)) for code, rows in classes])
