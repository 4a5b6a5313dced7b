"""Takes parts that are too small out of a mask."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import dijkstra

from ilcseg.arrays import VOID, Array
from ilcseg.measuring.parts import CLASS, PIXELS, Parts, backgrounds


def drop_specks(labels: Array, names: Sequence[str], min_size: int) -> None:
    """In place, give each object of fewer than `min_size` pixels the class around it.

    That is the class of the lasting part with which it has the longest border, if need be by way of
    other specks. One that reaches no such part becomes background, or stays if there is none.
    """
    parts = Parts(labels)
    classes, background = parts.table[:, CLASS], backgrounds(names)
    is_speck = (parts.table[:, PIXELS] < min_size) & ~np.isin(classes, [VOID, *background])
    if not is_speck.any():
        return
    closeness = _borders(parts, is_speck)
    closeness.data = 1 / closeness.data
    lasting = np.flatnonzero(~is_speck & (classes != VOID))
    *_, nearest = dijkstra(closeness, indices=lasting, min_only=True, return_predecessors=True)
    stranded = np.where(is_speck, background[0], classes) if background else classes
    new = np.where(nearest >= 0, classes[nearest.clip(0)], stranded)[parts.part_of]
    # A strip's last row waits, since the next strip is numbered with it.
    waiting = 0, labels[0]
    for strip in parts.strips():
        labels[waiting[0]] = waiting[1]
        last = strip.top + len(strip.pieces) - 1
        labels[strip.top : last] = new[strip.pieces[:-1]]
        waiting = last, new[strip.pieces[-1]]
    labels[waiting[0]] = waiting[1]


def _borders(parts: Parts, is_speck: Array) -> csr_array:
    """(parts, parts): the length of each part's border with each speck."""
    lengths = csr_array((len(is_speck), len(is_speck)))
    for strip in parts.strips():
        own = parts.part_of[np.concatenate([strip.above, strip.pieces])]
        beside = own[len(strip.above) :]
        found = []
        for one, other in ((own[:-1], own[1:]), (beside[:, :-1], beside[:, 1:])):
            differ = one != other
            pairs = np.stack([one[differ], other[differ]])
            found += [pairs[:, is_speck[pairs[1]]], pairs[::-1, is_speck[pairs[0]]]]
        around, specks = np.concatenate(found, axis=1)
        lengths += coo_array((np.ones(len(specks)), (around, specks)), shape=lengths.shape)
    return lengths
