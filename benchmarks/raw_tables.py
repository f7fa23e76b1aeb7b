"""The raw tables on which the default model is studied, and their splits."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from polars_imb import imb

# Each has its target, and the options that describe it.
TABLES: dict[str, tuple[str, dict[str, Any]]] = {
    "kick": ("IsBadBuy", {"time": "PurchDate"}),
    "census_income": ("income", {}),
    "sales_fraud": ("Insp", {"categorical": "ID"}),
    "motor_claims": ("claim", {"groups": "id_client"}),
    "travel_claims": ("Claim", {}),
    "lending_club": ("Class", {}),
    "natality": ("low_apgar", {}),
    "flights": ("late", {"time": "date"}),
    "diabetes_readmission": ("readmitted_30", {"groups": "patient_nbr"}),
    "bank": ("subscribed", {}),
    "creditcard": ("Class", {"time": "Time"}),
    "bird_strikes": ("effect", {"time": "date"}),
}
CHOOSING_SPLITS, FRESH_SPLITS = (0, 1, 2), (3, 4, 5)

_IDS = ["RefId", "id_policy", "encounter_id"]
_FLIGHTS_ROWS = 160_000
_SHARES_OF_TIME = (1, 0.9, 0.8, 0.95, 0.85, 0.75)  # In time, each split ends at another date.


@dataclass
class Table:
    name: str
    target: str
    options: dict[str, Any]
    train: pl.DataFrame
    test: pl.DataFrame

    def for_peers(self, rows: pl.DataFrame) -> Any:
        """The features alone, in pandas, with text as categories in which null is a level."""
        apart = [self.target, *(self.options.get(option, "") for option in ("time", "groups")), *_IDS]
        features = rows.drop(apart, strict=False)
        levels = {name: self.train[name].fill_null("null") for name in features.select(pl.col(pl.String)).columns}
        enums = {name: pl.Enum(sorted({*values, "unseen"})) for name, values in levels.items()}
        known = [
            pl.col(name).fill_null("null").cast(enum, strict=False).fill_null("unseen") for name, enum in enums.items()
        ]
        frame = features.with_columns(known).to_pandas()
        return frame.set_axis([f"x{place}" for place in range(features.width)], axis=1)

    def labels(self, rows: pl.DataFrame) -> np.ndarray:
        """The place of each row's class among the sorted classes."""
        return np.unique(self.train[self.target].to_numpy()).searchsorted(rows[self.target].to_numpy())


def table(folder: Path, name: str, split: int) -> Table:
    """The test rows are 30%: the latest, other groups, or else at random."""
    rows, (target, options) = pl.read_parquet(folder / f"{name}.parquet"), TABLES[name]
    if name == "flights":
        rows = rows.sample(_FLIGHTS_ROWS, seed=split)
    if "time" in options:
        rows = rows.sort(options["time"], maintain_order=True).head(round(_SHARES_OF_TIME[split] * rows.height))
    apart = {option: options[option] for option in ("time", "groups") if option in options}
    return Table(name, target, options, *imb(rows).split(target, test_fraction=0.3, seed=split, **apart))
