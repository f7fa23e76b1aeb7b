"""
Inspect a data set, balance it with a lazy chain, and write the result.

    python examples/quickstart.py                     # scikit-learn's breast cancer data
    python examples/quickstart.py my_data.csv label   # your own CSV or Parquet file, and its target
"""

import argparse
import sys
from pathlib import Path

import polars as pl

import polars_imb


def breast_cancer() -> pl.LazyFrame:
    """All 357 benign rows and the last 38 malignant ones (data: Wolberg, Street and Mangasarian)."""
    from sklearn.datasets import load_breast_cancer

    data = load_breast_cancer()
    rows = pl.LazyFrame(data.data, data.feature_names.tolist()).with_columns(diagnosis=data.target_names[data.target])
    return pl.concat([rows.filter(diagnosis="benign"), rows.filter(diagnosis="malignant").tail(38)])


def scan(path: Path) -> pl.LazyFrame:
    if path.suffix.lower() in (".parquet", ".pq") or path.is_dir():
        return pl.scan_parquet(path, glob=False)
    return pl.scan_csv(path, glob=False, infer_schema_length=None, try_parse_dates=True)


def balance(rows: pl.LazyFrame, target: str, output: Path) -> None:
    print("Before:", rows.imb.class_counts(target).collect(), sep="\n")

    balanced = (
        rows.imb.random_under(target, ratio=20, seed=0)  # at most 20 rows for each row of the smallest class
        .imb.smote(target, seed=0)  # synthetic rows, until the classes are level
        .imb.tomek_links(target)  # drop pairs that sit on the border
    )
    output.parent.mkdir(parents=True, exist_ok=True)
    balanced.sink_parquet(output)  # only now does the chain run

    print("After:", pl.scan_parquet(output, glob=False).imb.class_counts(target).collect(), sep="\n")
    print(f"Written to {output}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("path", nargs="?", type=Path, help="a CSV or Parquet file")
    parser.add_argument("target", nargs="?", help="its column of class labels")
    parser.add_argument("--output", type=Path, default=Path("output/balanced.parquet"))
    args = parser.parse_args()
    if args.path and args.target is None:
        parser.error("name the target column after the path")
    if args.path and args.output.resolve().is_relative_to(args.path.resolve()):
        parser.error("the result would be written over the input, or into it; choose another --output")
    try:
        balance(scan(args.path) if args.path else breast_cancer(), args.target or "diagnosis", args.output)
    except (polars_imb.ImbalanceError, pl.exceptions.PolarsError, OSError) as error:
        sys.exit(f"error: {error}")
