"""Samplers on the texts of goemotions, as embeddings and as TF-IDF, against imbalanced-learn."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import polars as pl
from sklearn.feature_extraction.text import TfidfVectorizer

from benchmarks.embeddings import embeddings
from benchmarks.real import baseline_time, run_chain
from benchmarks.timing import Result, best_time
from polars_imb.model import Sampler

RARE_LABEL = "anger"  # of 3.6% of the texts


def run(folder: Path, only: str) -> Iterator[Result]:
    texts, vectors = pl.read_parquet(folder / "goemotions.parquet"), embeddings(folder)
    y = texts["labels"].list.contains(RARE_LABEL).cast(pl.Int64).to_numpy()
    frame = pl.DataFrame({"embedding": vectors, "y": y})
    for method in ("smote", "borderline_smote", "adasyn", "tomek_links", "edited_nn"):
        if only in method:
            ours = best_time(partial(run_chain, method, frame))[0]
            yield Result(method, "54,263 embeddings", _quicker(method, vectors, y), ours, 1.5, "")
    if only in "smote":
        words = TfidfVectorizer().fit_transform(texts["text"])
        ours = best_time(partial(Sampler("smote").fit_resample, words, y))[0]
        yield Result("smote", f"TF-IDF of {words.shape[1]:,} words", _quicker("smote", words, y), ours, 1.2, "")


def _quicker(method: str, x: object, y: object) -> float:
    return min(baseline_time(method, x, y, all_cores) for all_cores in (False, True))
