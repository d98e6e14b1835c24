"""The windows whose joined rows have yet to be set apart as incomplete.

They are noted in the change that finds them so, since `retain` may drop their figures at once.
"""

from monitors.columns import Array
from streams.archive import keeping
from streams.store.codec import pack
from streams.store.state import State
from streams.store.store import Change, Field

HASH = "doubted"  # of the model: a field for each window's start


def noted(state: State, windows: Array) -> dict[Field, bytes]:
    """What to store. A worker with no archive does so too, for those that have one."""
    if not len(windows) or state.parent or not keeping.is_on(state):
        return {}
    return {
        (HASH, str(start)): pack(True) for start in state.rules.windows.starts(windows).tolist()
    }


def starts(state: State) -> set[int]:
    return set(map(int, state.store.fields([state.hash(HASH)])[0]))


def clear(state: State, start: int) -> None:
    state.commit(Change(state.slot, drop=[(HASH, str(start))]))
