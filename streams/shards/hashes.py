"""Finds some ids' rows in pieces of segments."""

from functools import cached_property

import numpy as np

from monitors.columns import Array
from streams.segments.manifest import Ids, Piece

MOST_BITS = 24  # of a sieve, which then takes 16 MB


class Hashes:
    """The leading halves of some ids' hashes. Another id that shares one is found too, which
    changes nothing, since all of its rows are.
    """

    def __init__(self, chosen: list[tuple[Piece, Array]], ids: Ids) -> None:
        """Each piece comes with a mask of its rows."""
        self._chosen, self._ids = chosen, ids
        self.any = any(mask.any() for _, mask in chosen)

    def among(self, hashes: Array, known: Array | None = None) -> Array:
        """The rows that have one of them. `known` marks some that do."""
        if known is not None and known.all():
            return np.arange(len(known))
        if not self.any:
            return np.zeros(0, np.int64)
        rows = np.flatnonzero(self._sieve.take(self._places(hashes)))
        hashes, own = hashes.take(rows), self._sorted
        return rows.compress(own.take(np.searchsorted(own, hashes), mode="clip") == hashes)

    @cached_property
    def _sorted(self) -> Array:
        """Each piece's are sorted already, which suits this sort."""
        runs = [piece.hashes.compress(mask) for piece, mask in self._chosen]
        return np.sort(np.concatenate(runs), kind="stable")

    @cached_property
    def _sieve(self) -> Array:
        """It passes over most rows at a fraction of a search's cost."""
        sieve = np.zeros(1 << self._bits, bool)
        sieve[self._places(self._sorted)] = True
        return sieve

    @cached_property
    def _bits(self) -> int:
        return min(len(self._sorted).bit_length() + 6, MOST_BITS)

    def _places(self, hashes: Array) -> Array:
        places = hashes << np.uint64(self._ids.bits)
        places >>= np.uint64(64 - self._bits)
        return places.view(np.int64)
