"""Expires joined rows, and keeps all columns in whichever file is then the first.

A listing costs as much as the history is long. So it is made when the settings or the columns
change, and otherwise the few windows that matter are asked for by name.
"""

import logging
from collections.abc import Callable

from monitors.times import NEVER, duration
from streams.archive import joined, kinds
from streams.archive.files import Files
from streams.errors import InputError, UnavailableError
from streams.segments.in_archive import InArchive
from streams.store.state import State

log = logging.getLogger("hindwatch")
NEAR = 16  # windows that are asked for one by one, before a listing is made instead


class Arranger:
    def __init__(self) -> None:
        self._settings: object = None  # at the last listing
        self._oldest = NEVER  # earlier windows are deleted
        self._first: int | None = None  # a window's start. Files written since have all the columns
        self._wide = False  # whether that one has all the columns

    def arrange(self, state: State, decided: int, alive: Callable[[], None]) -> None:
        if state.parent or decided == NEVER:
            return
        InArchive(state).check()
        files, settings = Files(state), (state.model, kinds.stored(state))
        changed = settings != self._settings
        self._expire(state, oldest_kept(state, decided), changed, alive)
        first = _listed_first(files) if changed else self._next_first(state, files)
        if changed or first != self._first:
            self._settings, self._first, self._wide = settings, first, False
        if first is not None and not self._wide:
            try:
                joined.widen(state, joined.path_of(first), alive)
                self._wide = True
            except (InputError, UnavailableError) as error:  # triggers matter more
                log.error("The first joined file of %s may lack new columns: %s", state.name, error)

    def _expire(self, state: State, oldest: int, changed: bool, alive: Callable[[], None]) -> None:
        files, windows = Files(state), state.rules.windows
        if oldest > NEVER:
            if changed or windows.at(oldest) - windows.at(self._oldest) > NEAR:
                joined.withdraw_all(files, lambda start: start < oldest, alive)
            else:
                for window in range(windows.at(self._oldest), windows.at(oldest)):
                    joined.withdraw(files, windows.start(window))
                    alive()
        self._oldest = oldest

    def _next_first(self, state: State, files: Files) -> int | None:
        """None if there was none at the last listing, so that all files have the columns."""
        if self._first is None:
            return None
        windows = state.rules.windows
        since = windows.at(max(self._first, self._oldest))
        for start in map(windows.start, range(since, since + NEAR)):
            if files.exists(joined.path_of(start)):
                return start
        return _listed_first(files)


def oldest_kept(state: State, decided: int) -> int:
    """Of the windows that are retained. It goes by the model's clock, so that a backfill's rows
    don't expire as they are written.
    """
    retain = (state.parent or state).model.archive.retain
    if retain is None or decided == NEVER:
        return NEVER
    return state.rules.windows.floor(decided - duration(retain))


def _listed_first(files: Files) -> int | None:
    return min(joined.published(files), default=None)
