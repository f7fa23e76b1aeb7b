"""Samplers and classifiers for scikit-learn."""

from polars_imb.model._easy_ensemble import EasyEnsembleClassifier
from polars_imb.model._resampled import ResampledClassifier
from polars_imb.model._sampler import Sampler
from polars_imb.model._tuned import TunedClassifier
from polars_imb.model._weighted import WeightedClassifier

__all__ = ["EasyEnsembleClassifier", "ResampledClassifier", "Sampler", "TunedClassifier", "WeightedClassifier"]
