"""Generates small imbalanced frames."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import polars as pl
from hypothesis import strategies as st

from polars_imb._utils.columns import Frame, is_categorical
from polars_imb._utils.errors import ImbalanceError
from polars_imb._utils.validation import check_int, check_ratio

Dtype: TypeAlias = pl.DataType | type[pl.DataType]

DTYPES: tuple[Dtype, ...] = (
    *(pl.Float64, pl.Float32, pl.Int64, pl.Int8, pl.UInt8, pl.UInt64, pl.Boolean, pl.Decimal(10, 2)),
    *(pl.Date, pl.Datetime("ns", "UTC"), pl.Duration("ms"), pl.Time),
    *(pl.String, pl.Categorical, pl.Enum(["red", "green", "blue", "unused"]), pl.Array(pl.Float32, 2)),
)
LABEL_DTYPES: tuple[Dtype, ...] = (pl.Int64, pl.UInt8, pl.Float64, pl.Boolean, pl.String, pl.Categorical, pl.Enum)

_DRAWN_CELLS = 300  # Hypothesis cannot draw many more, so a larger frame repeats these at random.


def imbalanced_frames(
    *,
    classes: int | tuple[int, int] = (2, 4),
    ratio: float | tuple[float, float] = (1.5, 6),
    smallest: int | tuple[int, int] = (2, 6),
    features: int | tuple[int, int] = (1, 3),
    dtypes: Sequence[Dtype] = (pl.Float64, pl.Int64),
    label_dtypes: Sequence[Dtype] = (pl.Int64,),
    nulls: bool = False,
    lazy: bool | None = False,
    schema: Mapping[str, Dtype] | None = None,
    target: str = "label",
) -> st.SearchStrategy[Frame]:
    """
    Generate frames with the features `x0`, `x1` and so on and the target `label`, or with your own `schema`.

    A pair gives a range to draw from, with both ends included. A frame has up to 300 values, which a large one repeats.

    Parameters
    ----------
    classes
        The number of classes.
    ratio
        Largest class / smallest class, as nearly as whole rows allow.
    smallest
        The rows in the smallest class.
    features
        The number of feature columns.
    dtypes
        Their dtypes. `DTYPES` has one of every kind that can be a feature.
    label_dtypes
        The target's dtype. `LABEL_DTYPES` has every kind.
    nulls
        Let features hold nulls and NaNs. Labels never do.
    lazy
        Give LazyFrames; with None, either kind.
    schema
        `{name: dtype}` for the columns, in place of `features` and `dtypes`. If it has the target, that
        dtype replaces `label_dtypes`, and a Boolean or Enum limits the number of classes.
    target
        The name of the target, which comes last unless `schema` has it.

    Examples
    --------
    >>> from hypothesis import given
    >>> from polars_imb.testing import assert_ratio, imbalanced_frames
    >>> @given(imbalanced_frames(classes=3, nulls=True, lazy=None))
    ... def test_balance(frame):
    ...     assert_ratio(frame.imb.smote("label"))
    >>> test_balance()
    """
    class_counts = st.integers(*(check_int("classes", end, least=2) for end in _range(classes)))
    sizes = st.integers(*(check_int("smallest", end) for end in _range(smallest)))
    widths = st.integers(*(check_int("features", end) for end in _range(features)))
    low, high = map(check_ratio, _range(ratio))
    given = dict(pl.Schema(schema or {}))
    label_dtypes = [given.pop(target)] if target in given else label_dtypes
    cells = [(dtype, _values(dtype, nulls=nulls)) for dtype in given.values() or map(_instance, dtypes)]
    room = max(map(_most_classes, label_dtypes))
    if room < _range(classes)[0] or (room < _range(classes)[1] and target not in (schema or ())):
        raise ImbalanceError(f"labels of type {label_dtypes[0]} have {room} classes at most, so give `classes={room}`")
    class_counts = class_counts.filter(lambda number: number <= room)

    @st.composite
    def frames(draw: st.DrawFn) -> Frame:
        number, least = draw(class_counts), draw(sizes)
        ends = (math.ceil(least * low), math.floor(least * high))
        most = draw(st.integers(*ends)) if ends[0] <= ends[1] else round(least * low)
        counts = [most, *(draw(st.integers(least, most)) for _ in range(number - 2)), least]
        codes = [code for code, count in enumerate(counts) for _ in range(count)]
        codes = draw(_shuffled(codes))
        if schema is None:
            chosen = {f"x{place}": draw(st.sampled_from(cells)) for place in range(draw(widths))}
        else:
            chosen = dict(zip(given, cells, strict=False))
        distinct = min(len(codes), max(_DRAWN_CELLS // max(len(chosen), 1), 2))
        columns = {}
        for name, (dtype, values) in chosen.items():
            drawn = draw(st.lists(values, min_size=distinct, max_size=distinct))
            if distinct < len(codes):
                drawn = draw(st.randoms(use_true_random=True)).choices(drawn, k=len(codes))
            columns[name] = _column(drawn, dtype)
        label_dtype = draw(st.sampled_from([dtype for dtype in label_dtypes if number <= _most_classes(dtype)]))
        columns[target] = _labels(codes, label_dtype)
        frame = pl.DataFrame({name: columns[name] for name in [*(schema or ()), *columns]})
        return frame.lazy() if lazy or (lazy is None and draw(st.booleans())) else frame

    return frames()


def _shuffled(codes: list[int]) -> st.SearchStrategy[list[int]]:
    if len(codes) <= _DRAWN_CELLS:
        return st.permutations(codes)
    return st.randoms(use_true_random=True).map(lambda random: random.sample(codes, len(codes)))


def _instance(dtype: Any) -> pl.DataType:
    instance: pl.DataType = dtype() if isinstance(dtype, type) else dtype
    return instance


def _most_classes(dtype: Dtype) -> float:
    return len(dtype.categories) if isinstance(dtype, pl.Enum) else 2 if dtype == pl.Boolean else math.inf


def _range(value: Any) -> tuple[Any, Any]:
    return value if isinstance(value, tuple) else (value, value)


def _values(dtype: pl.DataType, *, nulls: bool) -> st.SearchStrategy[Any]:
    """Cells as they are stored. Small values come often, so that there are ties and duplicates."""
    values: st.SearchStrategy[Any]
    if isinstance(dtype, pl.Array):
        values = st.lists(_values(_instance(dtype.inner), nulls=nulls), min_size=dtype.size, max_size=dtype.size)
    elif isinstance(dtype, pl.List):
        values = st.lists(_values(_instance(dtype.inner), nulls=nulls), max_size=3)
    elif isinstance(dtype, pl.Struct):
        values = st.fixed_dictionaries({f.name: _values(_instance(f.dtype), nulls=nulls) for f in dtype.fields})
    elif dtype == pl.Binary:
        values = st.binary(max_size=3)
    elif is_categorical(dtype):
        values = st.sampled_from(dtype.categories.to_list()[:3] if isinstance(dtype, pl.Enum) else ["a", "b", "c", ""])
    elif dtype == pl.Boolean:
        values = st.booleans()
    elif dtype.is_float():
        values = st.floats(-1000, 1000, width=32, allow_subnormal=False) | st.sampled_from(
            [0.0, 1.0, *[math.nan] * nulls]
        )
    elif dtype.is_integer():
        empty = pl.Series(dtype=dtype)
        values = st.integers(0, 4) | st.integers(empty.lower_bound().item(), empty.upper_bound().item())
    elif isinstance(dtype, pl.Decimal):
        values = st.integers(0, 4) | st.integers(1 - (limit := 10 ** (dtype.precision or 38)), limit - 1)
    elif dtype.is_temporal():
        values = st.integers(0, 4) | st.integers(0, 20_000 if dtype == pl.Date else 10**13)
    else:
        raise ImbalanceError(f"cannot generate columns of type {dtype}")
    return (
        st.tuples(st.integers(0, 4), values).map(lambda drawn: drawn[1] if drawn[0] < 4 else None) if nulls else values
    )


def _column(values: list[Any], dtype: pl.DataType) -> pl.Series:
    if dtype.is_decimal():
        return pl.Series(values, dtype=pl.Int128).reinterpret(dtype=dtype)
    return pl.Series(values, dtype=pl.Int64).cast(dtype) if dtype.is_temporal() else pl.Series(values, dtype=dtype)


def _labels(codes: list[int], dtype: Dtype) -> pl.Series:
    labels = pl.Series("label", codes)
    if dtype not in (pl.String, pl.Categorical, pl.Enum):
        return labels.cast(dtype)
    names = [f"class {code}" for code in range(max(codes) + 2)]  # an Enum gets a level that goes unused
    if dtype == pl.Enum:
        dtype = dtype if isinstance(dtype, pl.Enum) else pl.Enum(names)
        names = dtype.categories.to_list()
    return pl.Series("label", [names[code] for code in codes], dtype)
