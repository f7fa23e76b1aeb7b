"""The quickstart on files as people save them."""

import runpy
import sys

import polars as pl
import pytest

from tests.helpers import ROOT, assert_same, counts

ROWS = [["id", "amount", "country", "label"]] + [
    [str(row), "" if row == 3 else f"{row + 100 * (row > 11)}.5", ["NA", "FR"][row % 2], str(int(row > 11))]
    for row in range(16)
]
CLEAN = "".join(",".join(row) + "\n" for row in ROWS)


@pytest.fixture
def quickstart(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(text, *arguments, name="my [1].csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding) if isinstance(text, str) else text)
        monkeypatch.setattr(sys, "argv", ["quickstart.py", name, *(arguments or ["label"])])
        runpy.run_path(str(ROOT / "examples" / "quickstart.py"), run_name="__main__")
        return pl.read_parquet(tmp_path / "output" / "balanced.parquet")

    return run


def test_ids_strings_and_nulls_need_no_options(quickstart, capsys):
    result = quickstart(CLEAN)
    assert counts(result) == {0: 12, 1: 12}
    assert set(result["country"]) == {"NA", "FR"}
    assert set(result[16:]["id"]) == {12, 13, 14, 15}
    assert "identifier" in capsys.readouterr().out


@pytest.mark.parametrize(
    "text",
    [
        *(CLEAN.replace(",", separator) for separator in ";\t|"),
        CLEAN.replace("\n", "\r\n"),
        "\ufeff" + CLEAN,
        "\n" + CLEAN.replace("\n5,", "\n\n,,,\n5,") + "\n\n",
        CLEAN.replace("3,,", "3,NA,"),
        CLEAN.replace(",label", ", label "),
        "".join(",".join(f'"{cell}"' for cell in row) + "\n" for row in ROWS),
    ],
)
def test_other_ways_of_saving_give_the_same_rows(quickstart, text):
    assert_same(quickstart(text), quickstart(CLEAN))


def test_decimal_commas_need_an_option(quickstart):
    text = CLEAN.replace(",", ";").replace(".", ",")
    with pytest.raises(SystemExit, match=r"'amount' looks like numbers .* '0,5'.*--decimal-comma"):
        quickstart(text)
    assert_same(quickstart(text, "label", "--decimal-comma"), quickstart(CLEAN))


def test_parquet(quickstart, tmp_path):
    pl.read_csv(CLEAN.encode()).write_parquet(tmp_path / "rows")
    assert_same(quickstart((tmp_path / "rows").read_bytes(), name="my [1].parquet"), quickstart(CLEAN))


@pytest.mark.parametrize(
    ("text", "target", "message"),
    [
        (CLEAN, "lable", "did you mean 'label'"),
        (CLEAN.replace("3,,", "3,unknown,"), "label", "'amount' looks like numbers .* 'unknown'"),
        (CLEAN.replace(".5,", "/31/2026,"), "label", "'amount' looks like dates"),
        ("Payments\n" + CLEAN, "label", "must be the header"),
        (CLEAN.encode("utf-16"), "label", "not UTF-8"),
        (CLEAN + "16,1.5,FR,\n", "label", "has 1 null"),
    ],
)
def test_an_error_names_the_cause_and_keeps_the_last_result(quickstart, text, target, message):
    before = quickstart(CLEAN)
    with pytest.raises(SystemExit, match=message):
        quickstart(text, target)
    assert_same(pl.read_parquet("output"), before)


def test_the_input_is_never_the_output(quickstart, capsys):
    with pytest.raises(SystemExit):
        quickstart(CLEAN, "label", "--output", "my [1].csv")
    assert "over the input" in capsys.readouterr().err
