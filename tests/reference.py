"""The papers' definitions, written the slow and obvious way on a full matrix of distances."""

from collections import Counter

from scipy.spatial.distance import cdist


def distances(x):
    return cdist(x, x, "sqeuclidean")


def neighbors(d, row, k, among=None):
    others = [other for other in (range(len(d)) if among is None else among) if other != row]
    return sorted(others, key=lambda other: (d[row, other], other))[:k]


def cleaning_neighbors(d, y, row, k, among=None):
    """Of equally distant rows, those of the row's own class come first."""
    others = [other for other in (range(len(d)) if among is None else among) if other != row]
    return sorted(others, key=lambda other: (d[row, other], y[other] != y[row], other))[:k]


def members(y, label):
    return [row for row in range(len(y)) if y[row] == label]


def count_other_class(d, y, row, m):
    """How many of a row's neighbours are of another class, and how many neighbours it has."""
    near = neighbors(d, row, m)
    return sum(y[other] != y[row] for other in near), len(near)


def region(d, y, row, m):
    other_count, total = count_other_class(d, y, row, m)
    return "noise" if other_count == total else "danger" if other_count >= total / 2 else "safe"


def droppable(y):
    sizes = Counter(y)
    return {label for label in sizes if sizes[label] > min(sizes.values())} or set(sizes)


def survivors(y, dropped):
    """The rows left if only droppable ones go, and a class that would be emptied is left whole."""
    open_classes = {label for label in droppable(y) if not set(members(y, label)) <= set(dropped)}
    return [row for row in range(len(y)) if row not in dropped or y[row] not in open_classes]


def linked(d, y, among):
    nearest = {row: cleaning_neighbors(d, y, row, 1, among)[0] for row in among}
    return {a for a, b in nearest.items() if y[a] != y[b] and nearest[b] == a}


def winner(ballots):
    """The commonest value; of several, the one that comes first."""
    return max(ballots, key=ballots.count)


def rejected(d, y, row, k, vote, among=None):
    votes = [y[other] for other in cleaning_neighbors(d, y, row, k, among)]
    return bool(votes) and (set(votes) != {y[row]} if vote == "all" else winner(votes) != y[row])


def edited(d, y, rounds, vote):
    """The rows dropped by a round of editing for each k in `rounds`."""
    left = list(range(len(y)))
    for k in rounds:
        left = [row for row in left if y[row] not in droppable(y) or not rejected(d, y, row, k, vote, left)]
    return set(range(len(y))) - set(left)


def misclassified(d, y, store):
    return [row for row in range(len(y)) if row not in store and y[neighbors(d, row, 1, store)[0]] != y[row]]
