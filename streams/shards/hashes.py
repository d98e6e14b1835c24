"""Finds some ids' rows in pieces of segments."""

from functools import cached_property

import numpy as np

from monitors.columns import Array
from streams.segments.manifest import Ids, Piece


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
        byte, bit = self._places(hashes)
        return self.within(hashes, np.flatnonzero((self._sieve.take(byte) >> bit & 1).view(bool)))

    def within(self, hashes: Array, rows: Array) -> Array:
        """The same, of a few likely rows."""
        if not self.any or not len(rows):
            return rows[:0]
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
        sieve, (byte, bit) = np.zeros(1 << self._bits - 3, np.uint8), self._places(self._sorted)
        np.bitwise_or.at(sieve, byte, np.uint8(1) << bit)
        return sieve

    @cached_property
    def _bits(self) -> int:
        return len(self._sorted).bit_length() + 6

    def _places(self, hashes: Array) -> tuple[Array, Array]:
        """In the sieve. The leading bits give the byte, so sorted hashes go through in order."""
        byte = hashes << np.uint64(self._ids.bits)
        byte >>= np.uint64(64 + 3 - self._bits)
        return byte.view(np.int64), hashes.astype(np.uint8) & 7
