"""The data that the cases run on."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Literal

import numpy as np
import polars as pl
import polars.selectors as cs
from sklearn.datasets import make_classification


@dataclass(frozen=True)
class Data:
    rows: int
    features: int
    kind: Literal["plain", "30% minority", "embeddings", "90% duplicates"] = "plain"

    def __str__(self) -> str:
        rows = f"{self.rows // 10**6}M" if self.rows >= 10**6 else f"{self.rows // 1000}k"
        return f"{rows} × {self.features}" + ("" if self.kind == "plain" else f", {self.kind}")

    @property
    def has_ties(self) -> bool:
        return self.kind == "90% duplicates"


@lru_cache(maxsize=1)
def load(data: Data) -> tuple[np.ndarray, np.ndarray, pl.DataFrame]:
    """The same rows as arrays for the baseline, and as a frame with the target `y`."""
    distinct = data.rows // 10 if data.kind == "90% duplicates" else data.rows
    x, y = make_classification(
        distinct,
        data.features,
        n_informative=round(data.features * 2 / 3),
        n_redundant=0,
        weights=[0.7 if data.kind == "30% minority" else 0.99],
        flip_y=0,
        random_state=0,
    )
    if distinct < data.rows:
        rows = np.random.default_rng(0).permutation(data.rows) % distinct
        x, y = x[rows], y[rows]
    if data.kind == "embeddings":
        x = (x / np.linalg.norm(x, axis=1, keepdims=True)).astype(np.float32)
        return x, y, pl.DataFrame({"embedding": x, "y": y})
    return x, y, pl.DataFrame(x).with_columns(y=y)


REAL_TABLES = ["bank, numbers", "bank", "shuttle", "flights, numbers", "flights"]


def real_table(folder: Path, name: str) -> pl.DataFrame:
    """With the target `y`. Flights come without `tailnum` and `flight`, which identify more than they describe."""
    if name.startswith("bank"):
        frame = pl.read_parquet(folder / "bank.parquet").rename({"subscribed": "y"})
    elif name.startswith("flights"):
        frame = pl.read_parquet(folder / "flights.parquet").rename({"late": "y"}).drop("tailnum", "flight")
    else:
        frame = pl.read_csv(folder / "shuttle.csv").rename({"class": "y"})
    return frame.drop(cs.string() - cs.by_name("y")) if name.endswith("numbers") else frame
