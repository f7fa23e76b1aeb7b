"""All the samplers together, and the table that lists them."""

from __future__ import annotations

import inspect
from functools import cache
from typing import Any

import polars as pl

from polars_imb._engine.delivery import Job
from polars_imb._engine.driver import Resample
from polars_imb._engine.lineage import Lineage
from polars_imb._namespace.base import FrameT, TableT
from polars_imb._namespace.cleaning import Cleaners
from polars_imb._namespace.local import Local
from polars_imb._namespace.multilabel import MultilabelSamplers
from polars_imb._namespace.over import OverSamplers
from polars_imb._namespace.regression import Regression
from polars_imb._namespace.under import UnderSamplers
from polars_imb._utils.columns import Frame


class Samplers(OverSamplers[FrameT, TableT], UnderSamplers[FrameT, TableT], Cleaners[FrameT, TableT]):
    pass


class _LocalSamplers(Local[Frame], Samplers[Frame, Frame], Regression[Frame, Frame], MultilabelSamplers[Frame, Frame]):
    pass


class _Jobs(_LocalSamplers):
    """Gives the job that a call would run."""

    def _run(self, job: Job, lineage: Lineage) -> Any:
        return job


# Every sampler of classes, with its family. The model tools, the charts and the contract tests read this.
SAMPLERS = {
    "random_over": "over",
    "smote": "over",
    "borderline_smote": "over",
    "adasyn": "over",
    "svm_smote": "over",
    "kmeans_smote": "over",
    "rose": "over",
    "random_under": "under",
    "near_miss": "under",
    "instance_hardness": "under",
    "cluster_centroids": "under",
    "tomek_links": "clean",
    "edited_nn": "clean",
    "all_knn": "clean",
    "neighborhood_cleaning": "clean",
    "condensed_nn": "clean",
    "one_sided_selection": "clean",
}
# Those whose target is not one class to a row. They make new values of it too.
NUMERIC_SAMPLERS, MULTILABEL_SAMPLERS = ("smogn",), ("multilabel_over", "multilabel_under", "multilabel_smote")
ALL_SAMPLERS = (*SAMPLERS, *NUMERIC_SAMPLERS, *MULTILABEL_SAMPLERS)


def run_sampler(frame: Frame, name: str, target: str, **options: Any) -> Frame:
    """Call a sampler by its name."""
    result: Frame = getattr(_LocalSamplers(frame), name)(target, **options)
    return result


def sampler_job(labels: pl.Series, name: str, **options: Any) -> Resample:
    """The job for these labels and one numeric feature, for rows that are not in a frame."""
    frame = pl.DataFrame(schema={"x": pl.Float64, "y": labels.dtype})
    job: Resample = getattr(_Jobs(frame), name)("y", **options)
    return job


@cache
def default_options(name: str) -> dict[str, Any]:
    parameters = inspect.signature(getattr(_LocalSamplers, name)).parameters.values()
    return {parameter.name: parameter.default for parameter in parameters if parameter.default is not parameter.empty}
