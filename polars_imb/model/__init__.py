"""Samplers and classifiers for scikit-learn."""

from polars_imb.model import _migrations, stored  # noqa: F401
from polars_imb.model._balancing.resampled import ResampledClassifier
from polars_imb.model._balancing.sampler import Sampler
from polars_imb.model._balancing.weighted import WeightedClassifier
from polars_imb.model._ensembles.bagging import BalancedBaggingClassifier
from polars_imb.model._ensembles.easy_ensemble import EasyEnsembleClassifier
from polars_imb.model._ensembles.forest import BalancedRandomForestClassifier
from polars_imb.model._ensembles.rusboost import RUSBoostClassifier
from polars_imb.model._ensembles.self_paced import SelfPacedEnsembleClassifier
from polars_imb.model._selection.tuned import TunedClassifier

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

# A stored model then names this module, wherever a class is defined. pickle and skops both go by `__module__`.
for _name in __all__:
    globals()[_name].__module__ = __name__
_migrations.add_old_modules({name: globals()[name] for name in __all__})
