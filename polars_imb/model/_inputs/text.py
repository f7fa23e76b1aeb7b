"""Text that stands for numbers, Booleans or dates: what is read as such, and what is refused as a guess."""

from __future__ import annotations

import polars as pl

from polars_imb._utils.columns import unnamed
from polars_imb._utils.errors import ImbalanceError

_ISO_DATE, _ISO_TIME, _ISO_ZONE = r"\d{4}-\d\d-\d\d", r"\d\d:\d\d(:\d\d(\.\d+)?)?", r"(Z|[-+]\d\d(:?\d\d)?)"
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = (
    rf"^(\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/]\d\d?[-/](\d\d){{1,2}}|\d\d\.\d\d\.\d\d|\d\d?\.\d\d?\.\d{{4}}"
    rf"|\d\d?[- ]{_MONTH}[- ](\d\d){{1,2}}|{_MONTH} \d\d?,? \d{{4}})([T ,].*)?$"
)
_CURRENCY = r"(\p{Sc}|USD|EUR|GBP|CHF)"
_NUMBER = (
    rf"^[-+(\u2212]?({_CURRENCY} ?)?-?((\d{{1,3}}([,.'\s]\d{{3}})+|\d+)([.,]\d*)?|\.\d+)([eE][-+]\d+)?"
    rf" ?({_CURRENCY}|[%)])?$"
)
_PLAIN_INTEGER = r"^[-+]?\d+$"
_CODE = r"^(0\d|\p{L}+[-_ ]?\d)"  # This matches 00501 and V57.
_MISSING = r"(?i)^(\W*|#.*|n\.?/?a\.?|nan|null|none|missing|unknown)$"
_MOST_MARKERS = 2  # Numbers or dates may have this many other words, beside those that are known to mean "missing".
_FEW_VALUES = 10  # This few numbers beside such a word are levels, as in "2", "4" and "more".


def iso_dates(texts: pl.Series) -> pl.Series | None:
    """The column as dates or datetimes, if all its values are written as ISO 8601 has them."""
    values = unnamed(texts)
    if not values.count() or not values.str.contains(f"^{_ISO_DATE}").all():
        return None
    if values.str.contains(f"^{_ISO_DATE}$").all():
        found = values.str.to_date("%F", strict=False)
    elif values.str.contains(f"^{_ISO_DATE}[T ]{_ISO_TIME}$").all():
        found = _datetimes(values, "")
    elif values.str.contains(f"^{_ISO_DATE}[T ]{_ISO_TIME}{_ISO_ZONE}$").all():
        found = _datetimes(values, "%#z")
    else:
        return None
    return found.alias(texts.name) if found.null_count() == texts.null_count() else None


def parsed(texts: pl.Series, fitted: pl.DataType) -> pl.Series:
    """New text as the kind of value that was fitted, with null for any that is not of that kind."""
    values = unnamed(texts)
    if fitted in (pl.Date, pl.Datetime):
        dates = iso_dates(values)
        found = values.str.extract(f"^({_ISO_DATE})$").str.to_date("%F", strict=False) if dates is None else dates
    elif fitted == pl.Boolean:
        found = values.str.to_lowercase().replace_strict({"true": True, "false": False}, default=None)
    elif fitted == pl.Time:
        found = values.str.to_time("%T%.f", strict=False)
    elif fitted.is_numeric():
        found = values.cast(fitted if fitted.is_integer() else pl.Float64, strict=False)
        if found.null_count() > texts.null_count():  # 2.5 is no integer, but it is a quantity.
            found = values.cast(pl.Float64, strict=False)
    else:
        found = values.clear(len(values))
    return found.alias(texts.name)


def check_text(name: str, texts: pl.Series) -> None:
    """Refuse numbers or dates that came as text. As a category they would lose their order, and most of their use."""
    values = unnamed(texts).drop_nulls().unique().str.strip_chars()
    is_date, is_number = values.str.contains(_DATE), values.str.contains(_NUMBER)
    if (markers := _markers(values, is_date)) is not None:
        example = markers[0] if len(markers) else values.min()
        remedy = "parse it, as with `str.to_date` and its format"
        raise _refusal(name, "dates", example, remedy)
    if values.filter(~is_number | values.str.starts_with("0")).str.contains(_CODE).any():
        return
    if (markers := _markers(values, is_number)) is not None:
        examples = markers if len(markers) else values.filter(~values.str.contains(_PLAIN_INTEGER)).sort()
        remedy = "make it numeric, as with `null_values` or `decimal_comma` in `read_csv`, or `str.replace` and `cast`"
        if len(examples):
            raise _refusal(name, "numbers", examples[0], remedy)


def _markers(values: pl.Series, is_of_kind: pl.Series) -> pl.Series | None:
    """The distinct values that are not of a kind, if they are only a marker or two among values that are."""
    others = values.filter(~is_of_kind)
    words = (~others.str.contains(_MISSING)).sum()
    are_markers = is_of_kind.any() and words <= (_MOST_MARKERS if is_of_kind.sum() > _FEW_VALUES else 0)
    return others.sort() if are_markers else None


def _refusal(name: str, kind: str, example: object, remedy: str) -> ImbalanceError:
    return ImbalanceError(
        f"column {name!r} looks like {kind} but is text, with values such as {example!r}; {remedy}, "
        "or name it in `categorical` if it holds codes"
    )


def _datetimes(texts: pl.Series, zone: str) -> pl.Series:
    """ISO 8601 lets the seconds be left out. Nanoseconds have a small range, so they are used only if needed."""
    full = texts.str.replace(" ", "T").str.replace(r"(T\d\d:\d\d)($|[^:])", "${1}:00${2}")
    has_nanoseconds = full.str.contains(r"\.\d{6}0*[1-9]").any()
    return full.str.to_datetime(f"%FT%T%.f{zone}", time_unit="ns" if has_nanoseconds else "us", strict=False)
