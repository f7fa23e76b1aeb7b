"""Cleaning methods: the data, not a ratio, decides how many rows go."""

from __future__ import annotations

from functools import partial
from typing import get_args

from polars_imb._features.column_roles import DistanceName, Scale
from polars_imb._namespace.base import FrameT, TableT
from polars_imb._namespace.docs import documented
from polars_imb._namespace.resampling import Classes, Resampling, droppable, feature_options
from polars_imb._samplers.cleaning._editing import Vote
from polars_imb._samplers.cleaning.all_knn import all_knn
from polars_imb._samplers.cleaning.condensed_nn import condensed_nn
from polars_imb._samplers.cleaning.edited_nn import edited_nn
from polars_imb._samplers.cleaning.neighborhood_cleaning import neighborhood_cleaning
from polars_imb._samplers.cleaning.one_sided_selection import one_sided_selection
from polars_imb._samplers.cleaning.tomek_links import tomek_links
from polars_imb._utils.columns import Columns
from polars_imb._utils.validation import check_choice, check_float, check_int


class Cleaners(Resampling[FrameT, TableT]):
    @documented
    def tomek_links(
        self,
        target: str,
        *,
        classes: Classes | None = None,
        features: Columns | None = None,
        categorical: Columns | None = None,
        scale: Scale = "standard",
        metric: DistanceName = "euclidean",
        by: Columns | None = None,
        provenance: bool = False,
    ) -> FrameT:
        """
        Drop rows that are in a Tomek link (Tomek, 1976).

        Two rows of different classes are linked when each is the other's one nearest neighbour. Of equally
        distant rows, that is one of its own class if there is any, and then the earlier.

        Examples
        --------
        >>> payments.imb.tomek_links("fraud")["amount"].to_list()
        [10, 12, 15, 20, 30, 55, 70, 90]
        """
        algorithm = partial(tomek_links)
        measure = feature_options(features, categorical, scale, metric)
        return self._resample(algorithm, target, droppable(classes), measure, by, provenance=provenance)

    @documented
    def edited_nn(
        self,
        target: str,
        *,
        k: int = 3,
        vote: Vote = "all",
        repeat: bool = False,
        classes: Classes | None = None,
        features: Columns | None = None,
        categorical: Columns | None = None,
        scale: Scale = "standard",
        metric: DistanceName = "euclidean",
        by: Columns | None = None,
        provenance: bool = False,
    ) -> FrameT:
        """
        Drop rows whose neighbours are of another class (Wilson, 1972).

        Parameters
        ----------
        k
            The number of neighbours that vote on each row.
        vote
            With "all", a row stays only if all its neighbours share its class. With "majority", it stays if
            its class wins their vote; the nearest neighbour breaks a tie.
        repeat
            Edit what is left, until no more rows go (Tomek, 1976).

        Examples
        --------
        >>> payments.imb.edited_nn("fraud", k=2)["amount"].to_list()
        [10, 12, 15, 20, 30, 55, 70, 90]
        """
        algorithm = partial(
            edited_nn, k=check_int("k", k), vote=check_choice("vote", vote, get_args(Vote)), repeat=repeat
        )
        measure = feature_options(features, categorical, scale, metric)
        return self._resample(algorithm, target, droppable(classes), measure, by, provenance=provenance)

    @documented
    def all_knn(
        self,
        target: str,
        *,
        k: int = 3,
        vote: Vote = "all",
        classes: Classes | None = None,
        features: Columns | None = None,
        categorical: Columns | None = None,
        scale: Scale = "standard",
        metric: DistanceName = "euclidean",
        by: Columns | None = None,
        provenance: bool = False,
    ) -> FrameT:
        """
        Apply `edited_nn` with 1 neighbour, then to what is left with 2, and so on (Tomek, 1976).

        Parameters
        ----------
        k
            The number of neighbours in the last round.
        vote
            With "all", a row stays only if all its neighbours share its class. With "majority", it stays if
            its class wins their vote; the nearest neighbour breaks a tie.

        Examples
        --------
        >>> payments.imb.all_knn("fraud", k=2)["amount"].to_list()
        [10, 12, 15, 20, 30, 55, 70, 90]
        """
        algorithm = partial(all_knn, k=check_int("k", k), vote=check_choice("vote", vote, get_args(Vote)))
        measure = feature_options(features, categorical, scale, metric)
        return self._resample(algorithm, target, droppable(classes), measure, by, provenance=provenance)

    @documented
    def neighborhood_cleaning(
        self,
        target: str,
        *,
        k: int = 3,
        threshold: float = 0.5,
        classes: Classes | None = None,
        features: Columns | None = None,
        categorical: Columns | None = None,
        scale: Scale = "standard",
        metric: DistanceName = "euclidean",
        by: Columns | None = None,
        provenance: bool = False,
    ) -> FrameT:
        """
        Drop rows that are outvoted, or that outvote a rare row (Laurikkala, 2001).

        This is `edited_nn(vote="majority")`, and also drops the neighbours of every misclassified row
        of a class outside `classes`.

        Parameters
        ----------
        k
            The number of neighbours that vote on each row.
        threshold
            A class loses rows for outvoting another only if it is at least this many times as large.

        Examples
        --------
        >>> payments.imb.neighborhood_cleaning("fraud")["amount"].to_list()
        [10, 12, 15, 20, 30, 55, 70, 90]
        """
        algorithm = partial(
            neighborhood_cleaning, k=check_int("k", k), threshold=check_float("threshold", threshold, 0)
        )
        measure = feature_options(features, categorical, scale, metric)
        return self._resample(algorithm, target, droppable(classes), measure, by, provenance=provenance)

    @documented
    def condensed_nn(
        self,
        target: str,
        *,
        classes: Classes | None = None,
        features: Columns | None = None,
        categorical: Columns | None = None,
        scale: Scale = "standard",
        metric: DistanceName = "euclidean",
        by: Columns | None = None,
        seed: int | None = None,
        provenance: bool = False,
    ) -> FrameT:
        """
        Keep just enough rows for 1-NN to classify all the dropped ones rightly (Hart, 1968).

        The seed sets the first row of each class and the order in which the others are visited.

        Examples
        --------
        >>> payments.imb.condensed_nn("fraud", seed=0)["amount"].to_list()
        [30, 52, 55, 70, 90]
        """
        algorithm = partial(condensed_nn)
        measure = feature_options(features, categorical, scale, metric)
        return self._resample(algorithm, target, droppable(classes), measure, by, seed, provenance)

    @documented
    def one_sided_selection(
        self,
        target: str,
        *,
        classes: Classes | None = None,
        features: Columns | None = None,
        categorical: Columns | None = None,
        scale: Scale = "standard",
        metric: DistanceName = "euclidean",
        by: Columns | None = None,
        seed: int | None = None,
        provenance: bool = False,
    ) -> FrameT:
        """
        Make one condensing pass, and then drop Tomek links (Kubat and Matwin, 1997).

        The pass keeps one random row of each class in `classes`, and every row that 1-NN on those
        and on the other classes gets wrong.

        Examples
        --------
        >>> payments.imb.one_sided_selection("fraud", seed=0)["amount"].to_list()
        [30, 55, 70, 90]
        """
        algorithm = partial(one_sided_selection)
        measure = feature_options(features, categorical, scale, metric)
        return self._resample(algorithm, target, droppable(classes), measure, by, seed, provenance)
