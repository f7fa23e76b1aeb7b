"""Samplers and classifiers for scikit-learn."""

from polars_imb.model._bagging import BalancedBaggingClassifier
from polars_imb.model._easy_ensemble import EasyEnsembleClassifier
from polars_imb.model._forest import BalancedRandomForestClassifier
from polars_imb.model._resampled import ResampledClassifier
from polars_imb.model._rusboost import RUSBoostClassifier
from polars_imb.model._sampler import Sampler
from polars_imb.model._self_paced import SelfPacedEnsembleClassifier
from polars_imb.model._tuned import TunedClassifier
from polars_imb.model._weighted import WeightedClassifier

__all__ = [
    "BalancedBaggingClassifier",
    "BalancedRandomForestClassifier",
    "EasyEnsembleClassifier",
    "RUSBoostClassifier",
    "ResampledClassifier",
    "Sampler",
    "SelfPacedEnsembleClassifier",
    "TunedClassifier",
    "WeightedClassifier",
]
