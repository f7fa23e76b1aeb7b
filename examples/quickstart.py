"""
Inspect a data set, balance it with a lazy chain, and write the result.

    python examples/quickstart.py                     # scikit-learn's breast cancer data
    python examples/quickstart.py my_data.csv label   # your own CSV or Parquet file, and its target
"""

import argparse
import csv
import sys
from pathlib import Path

import polars as pl
import polars.selectors as cs

import polars_imb

MISSING = ["", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "None", "?", "-"]
LOOKS_LIKE_A_NUMBER = r"^\s*[-+(\u2212]?[$€£]?\s?\.?\d[\d.,'\s]*([eE][-+]?\d+)?[-%)€]?\s*$"
LOOKS_LIKE_A_DATE = r"^\s*(\d{1,4}[-/. ]\w{1,9}|[A-Z][a-z]{2,8}[-/. ]\d{1,2},?)[-/. ]\d{2,4}\b"


def breast_cancer() -> pl.LazyFrame:
    """All 357 benign rows and the last 38 malignant ones (data: Wolberg, Street and Mangasarian)."""
    from sklearn.datasets import load_breast_cancer

    data = load_breast_cancer()
    rows = pl.LazyFrame(data.data, data.feature_names.tolist()).with_columns(diagnosis=data.target_names[data.target])
    return pl.concat([rows.filter(diagnosis="benign"), rows.filter(diagnosis="malignant").tail(38)])


def scan(path: Path, separator: str | None, *, decimal_comma: bool) -> pl.LazyFrame:
    if path.suffix.lower() in (".parquet", ".pq") or path.is_dir():
        return pl.scan_parquet(path, glob=False)
    if separator is None:
        with path.open(encoding="utf-8") as file:
            separator = csv.Sniffer().sniff(next(filter(str.strip, file), ""), delimiters=",;\t|").delimiter
    options = {
        "glob": False,
        "separator": separator,
        "decimal_comma": decimal_comma,
        "with_column_names": lambda names: [name.strip() for name in names],
    }
    typed = pl.scan_csv(path, null_values=MISSING, infer_schema_length=None, try_parse_dates=True, **options)
    # Among numbers "NA" is a gap, but among words it may be Namibia, so text columns are read as they stand.
    text = cs.by_name(typed.select(cs.string()).collect_schema().names())
    as_written = pl.scan_csv(path, infer_schema=False, **options).select(text)
    rows = pl.concat([typed.drop(text), as_written], how="horizontal").select(
        cs.by_name(typed.collect_schema().names())
    )
    return rows.filter(pl.any_horizontal(pl.all().cast(pl.String).str.strip_chars() != ""))  # without blank rows


def check_categories(rows: pl.LazyFrame, names: list[str]) -> None:
    """Stop at a column of numbers or dates that was read as text, which would silently count as a category."""
    for column in rows.select(cs.by_name(names) & cs.string()).head(10_000).collect():
        values = column.alias("value").drop_nulls()
        odd = values.filter(values.cast(pl.Float64, strict=False).is_null())
        for kind, pattern, remedy in [
            ("dates", LOOKS_LIKE_A_DATE, "write them as 2026-12-31"),
            ("numbers", LOOKS_LIKE_A_NUMBER, "mend them, pass --decimal-comma if 1,5 means 1.5"),
        ]:
            if (values.str.contains(pattern).mean() or 0) > 0.8:
                cause = f", because of values such as {odd[0]!r}" if len(odd) else ""
                sys.exit(
                    f"error: column {column.name!r} looks like {kind} but was read as text{cause}; "
                    f"{remedy}, or name the column in --categorical if it holds codes"
                )


def balance(rows: pl.LazyFrame, target: str, categorical: list[str], output: Path) -> None:
    roles = rows.imb.column_roles(target, categorical=categorical).collect()
    with pl.Config(tbl_rows=100):
        print("Numbers and categories count in distances, and other columns are copied:", roles, sep="\n")
    check_categories(rows, [name for name in roles.filter(role="category")["column"] if name not in categorical])
    print("Before:", rows.imb.class_counts(target).collect(), sep="\n")

    balanced = (
        rows.imb.random_under(target, ratio=20, seed=0)  # at most 20 rows for each row of the smallest class
        .imb.smote(target, categorical=categorical, seed=0)  # synthetic rows, until the classes are level
        .imb.tomek_links(target, categorical=categorical)  # drop pairs that sit on the border
    )
    # The result takes its name only once it is whole, so an error leaves an earlier one as it was.
    unfinished = output.with_name(f"{output.name}.part")
    try:
        balanced.sink_parquet(unfinished, mkdir=True)  # only now does the chain run
        unfinished.replace(output)
    finally:
        unfinished.unlink(missing_ok=True)

    print("After:", pl.scan_parquet(output, glob=False).imb.class_counts(target).collect(), sep="\n")
    print(f"Written to {output}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("path", nargs="?", type=Path, help="a CSV or Parquet file")
    parser.add_argument("target", nargs="?", help="its column of class labels")
    parser.add_argument("--output", type=Path, default=Path("output/balanced.parquet"))
    parser.add_argument("--categorical", nargs="+", default=[], metavar="COLUMN", help="numbers that are codes")
    parser.add_argument("--separator", help="by default, found from the header")
    parser.add_argument("--decimal-comma", action="store_true", help="read 1,5 as 1.5")
    args = parser.parse_args()
    if args.path and args.target is None:
        parser.error("name the target column after the path")
    if args.path and args.output.resolve().is_relative_to(args.path.resolve()):
        parser.error("the result would be written over the input, or into it; choose another --output")
    try:
        rows = scan(args.path, args.separator, decimal_comma=args.decimal_comma) if args.path else breast_cancer()
        balance(rows, args.target or "diagnosis", args.categorical, args.output)
    except csv.Error:
        sys.exit("error: found no separator in the first line, which must be the header; name one with --separator")
    except UnicodeDecodeError:
        sys.exit(f"error: {args.path} is not UTF-8 text; save it as CSV UTF-8")
    except (polars_imb.ImbalanceError, pl.exceptions.PolarsError, OSError) as error:
        sys.exit(f"error: {error}")
