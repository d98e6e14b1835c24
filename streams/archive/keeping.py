"""How far a model's archive goes."""

from dataclasses import dataclass, replace

from monitors.times import NEVER
from streams.store.codec import unpack
from streams.store.state import State

FIELD = "keeping"
GIVEN_UP = "given up"  # a field too: the last rebuild could not restore the windows up to this time


@dataclass(frozen=True)
class Keeping:
    begun: bool = False
    lacks_until: int = NEVER  # events up to this time came before the archive did, or have expired
    published: int = NEVER  # earlier windows have their joined rows in place, or never will


def begin(state: State) -> None:
    """Before a worker records anything. The past of a model that has been running isn't kept."""
    if state.archive and not state.get(FIELD, Keeping).begun:
        times = [at.newest for at in state.positions().values()]
        times += [each.label_times.newest for each in state.progress()]
        sealed = max(each.sealed for each in state.progress())  # so some of their rows are gone
        past = Keeping(begun=True, lacks_until=max(times), published=sealed)
        state.update(FIELD, Keeping, lambda old: old if old.begun else past)


def is_on(state: State) -> bool:
    """If not, Redis has just been emptied, and what it holds must not replace what was kept."""
    return state.get(FIELD, Keeping).begun


def note_lacking(state: State, until: int) -> None:
    state.update(FIELD, Keeping, lambda old: replace(old, lacks_until=max(old.lacks_until, until)))


def given_up(state: State) -> int:
    stored = state.read("state", [GIVEN_UP])
    return unpack(stored[GIVEN_UP], int) if stored else NEVER
