"""The texts of goemotions as real embeddings, encoded once and kept in the user's cache folder."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import polars as pl

MODEL = "Xenova/all-MiniLM-L6-v2"  # the ONNX form of sentence-transformers/all-MiniLM-L6-v2
CACHE = Path.home() / ".cache" / "polars_imb" / "goemotions-all-MiniLM-L6-v2.npy"
BATCH = 128


def embeddings(folder: Path) -> np.ndarray:
    """384 Float32 numbers of unit length for each row of goemotions."""
    if not CACHE.exists():
        CACHE.parent.mkdir(parents=True, exist_ok=True)
        np.save(CACHE, _encoded(pl.read_parquet(folder / "goemotions.parquet")["text"]))
    return np.load(CACHE)


def _encoded(texts: pl.Series) -> np.ndarray:
    from huggingface_hub import hf_hub_download
    from onnxruntime import InferenceSession
    from tokenizers import Padding, Tokenizer, Truncation

    settings = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
    settings.padding, settings.truncation = Padding(), Truncation(256)
    tokenizer = settings.compile()
    model = InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"))
    order = texts.str.len_chars().arg_sort().to_numpy()  # texts of like length need little padding
    vectors = np.empty((len(texts), 384), np.float32)
    for start in range(0, len(order), BATCH):
        rows = order[start : start + BATCH]
        batch = tokenizer.encode_batch(texts[rows].to_list())
        ids, mask = np.array([text.ids for text in batch]), np.array([text.attention_mask for text in batch])
        tokens = model.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)})[0]
        vectors[rows] = (tokens * mask[:, :, None].astype(np.float32)).sum(axis=1)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
