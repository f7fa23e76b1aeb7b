"""
The classes that a stored model holds, beside the public estimators and other libraries' own.

A pickle names them by this module, so the files that define them can move. They are data, and not meant to be made by
hand. A change to their fields is a new format, and needs a step in the migrations.
"""

from polars_imb.model._default.boosting import BoostedTrees
from polars_imb.model._default.columns import Columns
from polars_imb.model._default.target_encoding import TargetEncoding
from polars_imb.model._default.trees import Nodes, Trees
from polars_imb.model._fitted import Fitted
from polars_imb.model._inputs.encoding import Encoding
from polars_imb.model._inputs.spec import InputSpec
from polars_imb.model._scoring.histograms import Histogram
from polars_imb.model._selection.blend import Blend
from polars_imb.model._selection.calibration import Calibration
from polars_imb.model._selection.members import Members
from polars_imb.model._selection.policy import Policy

__all__ = [
    "Blend",
    "BoostedTrees",
    "Calibration",
    "Columns",
    "Encoding",
    "Fitted",
    "Histogram",
    "InputSpec",
    "Members",
    "Nodes",
    "Policy",
    "TargetEncoding",
    "Trees",
]

for _name in __all__:
    globals()[_name].__module__ = __name__
