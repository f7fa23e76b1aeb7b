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


def real_table(folder: Path, name: str) -> pl.DataFrame:
    """With the target `y`, and without the columns that identify more than they describe."""
    if name == "wide integers":
        return _wide_integers()
    file, target, identifiers = _FILES[name.removesuffix(", numbers")]
    frame = pl.read_csv(folder / file) if file.endswith("csv") else pl.read_parquet(folder / file)
    frame = frame.rename({target: "y"}).drop(identifiers, strict=False).cast({pl.Float32: pl.Float64})
    return frame.drop(cs.string() - cs.by_name("y")) if name.endswith("numbers") else frame


_FILES = {
    "bank": ("bank.parquet", "subscribed", []),
    "shuttle": ("shuttle.csv", "class", []),
    "flights": ("flights.parquet", "late", ["tailnum", "flight"]),
    "creditcard": ("creditcard.parquet", "Class", []),
    "diabetes": ("diabetes_readmission.parquet", "readmitted_30", ["encounter_id", "patient_nbr", cs.ends_with("_id")]),
    "kick": ("kick.parquet", "IsBadBuy", ["RefId"]),
    "motor_claims": ("motor_claims.parquet", "claim", ["id_client", "id_policy", "pol_insee_code"]),
    "natality": ("natality.parquet", "low_apgar", []),
    "travel_claims": ("travel_claims.parquet", "Claim", []),
}


def _wide_integers() -> pl.DataFrame:
    """Generated like a network log: 494,000 rows of 8 flags, 24 counts and 6 rates, of which 0.3% are rare."""
    rng, rows = np.random.default_rng(0), 494_000
    y = rng.random(rows) < 0.003
    flags = [(rng.random(rows) < 0.1 + 0.3 * y).astype(np.int64) for _ in range(8)]
    counts = [rng.poisson(mean * (1 + y)) for mean in np.geomspace(0.05, 200, 24)]
    rates = [rng.beta(0.3 + y, 1).round(2) for _ in range(6)]
    return pl.DataFrame([*flags, *counts, *rates], orient="col").with_columns(y=y.astype(np.int64))


def peer_arrays(frame: pl.DataFrame, *, scaled: bool) -> tuple[np.ndarray, np.ndarray]:
    """X, with text one-hot and the mean for a null, and y."""
    features = frame.drop("y")
    numbers = features.select((~cs.string()).to_physical().cast(pl.Float64)).fill_null(strategy="mean").to_numpy()
    levels = [column.to_dummies().to_numpy() * np.sqrt(0.5) for column in features.select(cs.string())]
    numbers = (numbers - numbers.mean(axis=0)) / numbers.std(axis=0).clip(1e-12) if scaled else numbers
    return np.ascontiguousarray(np.hstack([numbers, *levels])), frame["y"].rank("dense").to_numpy()
