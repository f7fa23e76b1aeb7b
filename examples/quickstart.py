"""
Inspect a data set, balance it with a lazy chain, and write the result.

    python examples/quickstart.py                     # scikit-learn's breast cancer data
    python examples/quickstart.py my_data.csv label   # your own CSV or Parquet file, and its target
"""

import argparse
import re
import sys
from pathlib import Path

import polars as pl
import polars.selectors as cs

import polars_imb

MISSING = ["", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "None", "?", "-"]
SEPARATORS = ",;\t|"
LOOKS_LIKE_A_NUMBER = r"^[-+(\u2212]?[$€£]?\s?\.?\d[\d.,'\s]*([eE][-+]?\d+)?[-%)€]?$"
LOOKS_LIKE_A_DATE = r"^(\d{1,4}[-/. ]\w{1,9}|[A-Z][a-z]{2,8}[-/. ]\d{1,2},?)[-/. ]\d{2,4}\b"
DOTTED_THOUSANDS = r"^[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d+)?$"
TIME_FORMATS = [
    (pl.Date, "%F"),
    *((pl.Datetime, f"%F{joint}%T%.f{zone}") for joint in "T " for zone in ("", "%#z")),
    (pl.Time, "%T%.f"),
]


def breast_cancer() -> pl.LazyFrame:
    """All 357 benign rows and the last 38 malignant ones (data: Wolberg, Street and Mangasarian)."""
    from sklearn.datasets import load_breast_cancer

    data = load_breast_cancer()
    rows = pl.LazyFrame(data.data, data.feature_names.tolist()).with_columns(diagnosis=data.target_names[data.target])
    return pl.concat([rows.filter(diagnosis="benign"), rows.filter(diagnosis="malignant").tail(38)])


def scan(path: Path, target: str, separator: str | None, skip_lines: int, decimal: str | None) -> pl.LazyFrame:
    if path.suffix.lower() in (".parquet", ".pq") or path.is_dir():
        return pl.scan_parquet(path, glob=False)
    lines = pl.scan_lines(path, glob=False).head(skip_lines + 50).collect().to_series().to_list()
    start = header_line(lines, target, skip_lines)
    separator = separator or max(SEPARATORS, key=lines[start].count)
    text = pl.scan_csv(path, glob=False, separator=separator, skip_lines=start, infer_schema=False)
    text = text.select(pl.all().str.strip_chars().str.strip_chars('"').name.map(lambda name: name.strip(' \t"')))
    text = text.filter(pl.any_horizontal(pl.all() != ""))  # without blank rows
    if separator == ";" and decimal is None:
        check_thousands(text)
    return typed(text, decimal)


def header_line(lines: list[str], target: str, skip_lines: int) -> int:
    """The first line that is not blank must name the columns."""
    if any("\r" in line.rstrip("\r") for line in lines[:1]):
        sys.exit("error: the lines end in CR alone, as on old Macs; save the file with LF or CRLF line ends")
    filled = [number for number, line in enumerate(lines) if number >= skip_lines and line.strip(f" {SEPARATORS}")]
    if not filled:
        sys.exit("error: the file has no header")
    header = next((number for number in filled if target.casefold() in cells(lines[number])), filled[0])
    if header != filled[0]:
        sys.exit(f"error: the header is line {header + 1}, below {lines[filled[0]]!r}; pass --skip-lines {header}")
    return header


def cells(line: str) -> list[str]:
    return [cell.strip(' "\r\ufeff') for cell in re.split(f"[{SEPARATORS}]", line.casefold())]


def check_thousands(text: pl.LazyFrame) -> None:
    """Semicolons go with decimal commas, and then a point in 2.143 separates thousands."""
    dotted = pl.all().filter(pl.all().str.contains(".", literal=True))
    doubtful = text.select(pl.when(dotted.str.contains(DOTTED_THOUSANDS).all()).then(dotted.first())).collect()
    for name, value in doubtful.row(0, named=True).items():
        if value is not None:
            sys.exit(
                f"error: in column {name!r}, {value!r} may have a decimal point or a thousands separator; "
                "pass --decimal-point or --decimal-comma"
            )


def readings(column: pl.Expr, decimal: str | None) -> list[pl.Expr]:
    """A column of text as each other type, with null wherever a value is not of that type."""
    number = column
    if decimal == ",":
        plain = pl.when(column.str.contains(DOTTED_THOUSANDS)).then(column.str.replace_all(".", "", literal=True))
        number = plain.otherwise(column).str.replace(",", ".", literal=True)
    return [
        number.cast(pl.Int64, strict=False),
        number.cast(pl.Float64, strict=False).fill_nan(None),
        column.str.to_lowercase().replace_strict({"true": True, "false": False}, default=None),
        *(column.str.strptime(dtype, form, strict=False) for dtype, form in TIME_FORMATS),
    ]


def typed(text: pl.LazyFrame, decimal: str | None) -> pl.LazyFrame:
    """Each column as the first type that takes all its values. Among words "NA" may be Namibia, so text keeps it."""
    head, trials, columns = text.head(1000).collect(), [], {}
    for name in head.columns:
        column = cs.by_name(name).as_expr()
        if name or (head[name].fill_null("") != "").any():  # a separator at each line's end adds an empty column
            columns[name] = pl.when(column != "").then(column)
            for reading in readings(column, decimal):
                fits = (reading.is_not_null() | column.is_in(MISSING)).all()
                trials += [(name, reading, fits)] if head.select(fits).item() else []
    fitting = text.select(fits.alias(str(place)) for place, (_, _, fits) in enumerate(trials)).collect()
    for (name, reading, _), fits in reversed(list(zip(trials, fitting, strict=True))):
        if fits.item():
            columns[name] = reading
    return text.select(columns.values())


def find_column(rows: pl.LazyFrame, name: str) -> str:
    """The column of that name, in another case if need be."""
    names = rows.collect_schema().names()
    similar = [other for other in names if other.casefold() == name.casefold()]
    return similar[0] if name not in names and len(similar) == 1 else name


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
    parser.add_argument("--skip-lines", type=int, default=0, metavar="N", help="lines above the header")
    parser.add_argument("--decimal-comma", dest="decimal", action="store_const", const=",", help="1.000,5 is 1000.5")
    parser.add_argument("--decimal-point", dest="decimal", action="store_const", const=".", help="1.000 is 1")
    args = parser.parse_args()
    if args.path and args.target is None:
        parser.error("name the target column after the path")
    if args.path and args.output.resolve().is_relative_to(args.path.resolve()):
        parser.error("the result would be written over the input, or into it; choose another --output")
    sys.stdout.reconfigure(errors="replace")  # Polars draws its tables with characters that ASCII lacks
    try:
        target = args.target or "diagnosis"
        rows = scan(args.path, target, args.separator, args.skip_lines, args.decimal) if args.path else breast_cancer()
        balance(rows, find_column(rows, target), args.categorical, args.output)
    except (polars_imb.ImbalanceError, pl.exceptions.PolarsError, OSError) as error:
        sys.exit(f"error: {error}")
