"""Tomek links: Tomek, 1976."""

from __future__ import annotations

import numpy as np

from polars_imb._arrays import Ints, Mask
from polars_imb._neighbors import Sites
from polars_imb._samplers.data import Data
from polars_imb._samplers.plan import Plan, cleaned


def tomek_links(data: Data, droppable: Mask) -> Plan:
    return cleaned(data, droppable, *linked_rows(data))


def linked_rows(data: Data) -> tuple[Ints, Ints]:
    """The positions and classes of rows in a link: two classes, and no third row strictly closer to either."""
    # Every link has an end outside the largest class, so only those rows need to look around.
    ends = data.rows(np.arange(len(data.counts)) != data.counts.argmax())
    if sites := Sites.find(data.metric, ends.points):
        ends = ends[sites.first]
    near = data.closest(ends)
    link = near.label != ends.label[near.query]

    # The other end must have nothing closer either. For identical rows that goes without saying.
    apart = np.flatnonzero(link & (near.distance > 0))
    if len(apart):
        others, which = np.unique(near.position[apart], return_inverse=True)
        link[apart] = data.neighbors(data.take(others), 1).distance[which, 0] == near.distance[apart]

    # The copies of a linked end, which it stood in for, are linked as well.
    linked = np.bincount(near.query[link], minlength=len(ends)) > 0
    link |= linked[near.query] & (near.distance == 0)
    positions, first = np.unique(np.append(ends.position[linked], near.position[link]), return_index=True)
    return positions, np.append(ends.label[linked], near.label[link])[first]
