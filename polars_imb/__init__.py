import polars as pl

from polars_imb._config import Config
from polars_imb._errors import ImbalanceError, ImbalanceWarning
from polars_imb._namespace.samplers import Samplers

pl.DataFrame.imb = property(Samplers)
pl.LazyFrame.imb = property(Samplers)
