"""
Race polars_imb against imbalanced-learn and scikit-learn, and print Markdown tables.

  core        the first nine samplers, with a 1% minority
  catalogue   the other samplers
  thresholds  the best F1 threshold
  shapes      the first nine on other kinds of data
  growth      our time and memory with ten times the rows (Linux)
  files       Parquet to Parquet, with peak memory (Linux)
"""

from __future__ import annotations

import argparse
import warnings
from pathlib import Path

from benchmarks import chart, files, growth, samplers, thresholds
from benchmarks.timing import Result
from polars_imb import ImbalanceWarning

SUITES = ["core", "catalogue", "thresholds", "shapes", "growth", "files"]


def main() -> None:
    parser = argparse.ArgumentParser(
        "python -m benchmarks", description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("suites", nargs="*", default=SUITES[:3], help="by default: core catalogue thresholds")
    parser.add_argument("--only", default="", metavar="TEXT", help="just the samplers with this in their name")
    parser.add_argument(
        "--shuttle", type=Path, metavar="CSV", help="UCI's shuttle data with the target `class`, for shapes"
    )
    parser.add_argument("--rows", type=int, default=20_000_000, help="for files")
    parser.add_argument("--row-group", type=int, default=250_000, metavar="ROWS", help="for files")
    parser.add_argument("--chart", type=Path, metavar="PNG", help="draw the races, except shapes")
    args = parser.parse_args()
    if unknown := set(args.suites) - set(SUITES):
        parser.error(f"there is no suite {unknown.pop()!r}")

    warnings.simplefilter("ignore", ImbalanceWarning)
    races = {"core": samplers.CORE, "catalogue": samplers.CATALOGUE, "shapes": samplers.other_shapes(args.shuttle)}
    drawn: list[Result] = []
    for suite in args.suites:
        print(f"\n## {suite}\n")
        if suite in ("growth", "files"):
            for line in growth.run(args.only) if suite == "growth" else files.run(args.rows, args.row_group, args.only):
                print(line, flush=True)
            continue
        print(Result.HEADER)
        for result in (
            samplers.run([r for r in races[suite] if args.only in r[0]]) if suite in races else thresholds.run()
        ):
            print(result, flush=True)
            drawn += [result] * (suite != "shapes")
    if args.chart:
        chart.draw(drawn).save(args.chart)


main()
