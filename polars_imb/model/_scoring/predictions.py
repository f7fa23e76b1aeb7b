"""Adds a fitted classifier's predictions to batches of rows."""

from __future__ import annotations

from typing import Any

import numpy as np
import polars as pl
import polars.selectors as cs
from sklearn import config_context

from polars_imb._execution.executor import Shared
from polars_imb._queries.labels import Labels
from polars_imb._queries.tables import AnyFrame
from polars_imb._utils.arrays import Floats
from polars_imb._utils.columns import Columns, as_index
from polars_imb._utils.errors import ImbalanceError, warning_once
from polars_imb._utils.labels import label_codes
from polars_imb.model._classifier import Classifier, predictions_of
from polars_imb.model._fitted import Fitted
from polars_imb.model._inputs.libraries import has_method
from polars_imb.model._inputs.tables import as_labels
from polars_imb.model._scoring.model_input import ModelInput
from polars_imb.model._selection.outcomes import check_row_wise
from polars_imb.model._selection.tuned import TunedClassifier


class Predictions(Shared):
    def __init__(
        self, model: Any, frame: AnyFrame, features: Columns | None, positive: Any, name: str, *, pandas: bool
    ) -> None:
        self._input, schema = ModelInput(model, frame, features), frame.collect_schema()
        self._model = self._input.model
        if not isinstance(model, Classifier):
            self._model = Fitted.already(self._model, schema, pandas=pandas)
        self._prediction, self._probability = f"{name}_prediction", f"{name}_probability"
        if taken := {self._prediction, self._probability}.intersection(self._input.names):
            raise ImbalanceError(f"the model needs the column {min(taken)!r}, which would be lost; give another `name`")
        self._labels, self._classes = _labels_of(model).alias(self._prediction), np.asarray(model.classes_).tolist()
        self._warned = set[str]()
        self.schema = {**schema, self._prediction: self._labels.dtype}
        self._positive = None
        if has_method(model, "predict_proba"):
            self._positive = self._positive_place(getattr(model, "positive_", None) if positive is None else positive)
            each_class = pl.Struct({str(label): pl.Float64 for label in self._labels})
            self.schema[self._probability] = each_class if self._positive is None else pl.Float64()
        else:
            self.schema.pop(self._probability, None)  # It would be another model's.
        if isinstance(model, TunedClassifier) and self._input.by_name:
            check_row_wise(model.policy_.varying_costs, schema)

    def __call__(self, rows: pl.DataFrame) -> pl.DataFrame:
        if rows.is_empty():
            return pl.DataFrame(schema=self.schema)
        model, x = self._model, self._input(rows)
        with warning_once(self._warned), config_context(**self._input.config):
            labels, chances = model.predictions(x) if isinstance(model, Fitted) else predictions_of(model, x)
        predicted = self._labels[as_index(label_codes(as_labels(labels), self._classes))]
        if chances is None:
            return rows.drop(cs.by_name(self._probability, require_all=False)).with_columns(predicted)
        return rows.with_columns(predicted, self._probabilities(chances))

    def _probabilities(self, chances: Floats) -> pl.Series:
        if self._positive is not None:
            return pl.Series(self._probability, chances[:, self._positive], pl.Float64)
        names = [str(label) for label in self._labels]
        return pl.DataFrame(chances.astype(np.float64), names, orient="row").to_struct(self._probability)

    def _positive_place(self, positive: Any) -> int | None:
        """None among more than two classes, unless one is named."""
        if positive is None and len(self._labels) > 2:
            return None
        labels, classes = Labels(pl.first(), self._prediction, self._labels.dtype), self._labels.to_list()
        if positive is None:
            labels.check_default(self._labels)
        labels.check_occur([labels.positive(positive)], classes)
        return classes.index(labels.positive(positive))


def _labels_of(model: Any) -> pl.Series:
    """The classes, in the dtype of the target if the model has recorded that."""
    if not all(np.ndim(label) == 0 for label in model.classes_):
        raise ImbalanceError("this model predicts several targets, and `with_predictions` takes one")
    labels = as_labels(np.asarray(model.classes_))
    spec = model.input_spec_ if isinstance(model, Classifier) else None
    return labels if spec is None or spec.target not in spec.schema else labels.cast(spec.schema[spec.target])
