"""Every method that a frame of any kind has."""

from __future__ import annotations

from polars_imb._namespace.base import FrameT, TableT
from polars_imb._namespace.budgets import Budgets
from polars_imb._namespace.decisions import Decisions
from polars_imb._namespace.inspection import Inspection
from polars_imb._namespace.multilabel import MultilabelSamplers
from polars_imb._namespace.ranking import Ranking
from polars_imb._namespace.regression import Regression
from polars_imb._namespace.samplers import Samplers
from polars_imb._namespace.scoring import Scoring
from polars_imb._namespace.splitting import Splitting
from polars_imb._namespace.weights import Weights


class FrameMethods(
    Inspection[FrameT, TableT],
    Samplers[FrameT, TableT],
    Regression[FrameT, TableT],
    MultilabelSamplers[FrameT, TableT],
    Splitting[FrameT, TableT],
    Weights[FrameT, TableT],
    Decisions[FrameT, TableT],
    Budgets[FrameT, TableT],
    Scoring[FrameT, TableT],
    Ranking[FrameT, TableT],
):
    pass
