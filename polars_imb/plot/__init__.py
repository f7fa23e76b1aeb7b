"""
Altair charts. Each function is also a method of `frame.imb.plot`, and collects what it draws.

Data goes into a chart under fixed field names. A user's column names and labels are only ever text.
"""

try:
    import altair  # noqa: F401
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "charts need Altair: install polars_imb with its `plot` extra, or run `pip install altair`", name="altair"
    ) from error

from polars_imb.plot._calibration import calibration
from polars_imb.plot._classes import classes
from polars_imb.plot._comparison import comparison
from polars_imb.plot._confusion import confusion
from polars_imb.plot._net_benefit import net_benefit
from polars_imb.plot._ranking import gains, precision_recall, roc
from polars_imb.plot._relevance import relevance
from polars_imb.plot._samplers import samplers
from polars_imb.plot._scores import scores
from polars_imb.plot._summary import summary
from polars_imb.plot._thresholds import thresholds

__all__ = [
    "calibration",
    "classes",
    "comparison",
    "confusion",
    "gains",
    "net_benefit",
    "precision_recall",
    "relevance",
    "roc",
    "samplers",
    "scores",
    "summary",
    "thresholds",
]
