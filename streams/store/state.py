"""Where a model's state is stored. docs/methods/architecture.md has the table of hashes."""

from collections.abc import Callable, Iterable, Sequence
from copy import copy
from dataclasses import replace
from typing import Literal, TypeVar
from urllib.parse import quote

import pyarrow as pa

from monitors.cohorts import Names
from monitors.rules import PastThreshold
from streams.config.model import Model
from streams.segments.archive import Archive
from streams.store.codec import pack, unpack
from streams.store.records import Head, Inventory, Layout, Position, Progress
from streams.store.store import Change, Field, Read, Store

T = TypeVar("T")
RETAIN = 10_000  # windows, unless the model says
MODEL_HASHES = (
    "state",
    "arrivals",
    "tallies",
    "leases",
    "workers",
    "windows",
    "pairs",
    "triggers",
    "outbox",
    "incidents",
    "incident_events",
    "unlisted",
    "doubted",
    *("input_ticks", "input_profiles", "input_figures", "breaks"),
)
SEALED_IDS = "sealed_ids"
SHARD_HASHES = (
    *("state", "positions", "inbox", "unfiled", "manifest", "segments", "sealed", "positives"),
    "staged",
    SEALED_IDS,
    *("moved", "predictions", "labels"),  # while it is resharded, and in format 1
)
CLUSTER_SHARDS = 24  # by default, so that a model spreads over a cluster's nodes
LAYOUT: Field = ("state", "layout")
CLOSED: Field = ("state", "closed")  # of a shard that is being moved, and takes no more writes


def source(kind: str, topic: str, partition: int) -> str:
    return f"{kind}/{topic}/{partition}"


def partition_of(source: str) -> tuple[str, int]:
    _, topic, partition = source.split("/")
    return topic, int(partition)


def load(stored: dict[str, bytes], name: str, kind: type[T]) -> T:
    return unpack(stored[name], kind) if name in stored else kind()


class State:
    """One model's place in a store."""

    def __init__(
        self,
        store: Store,
        name: str,
        model: Model,
        archive: Archive | None = None,
        parent: "State | None" = None,
    ) -> None:
        """`parent` is the model, if this is the stand-in that follows one of its outcomes."""
        self.archive, self.parent, self.replaying = archive, parent, False
        self.store, self.name, self.model, self.rules = store, name, model, model.rules
        self.task = model.task
        # A mature window's judged rows, where they are held in memory and not in an archive.
        self.rows: Callable[[int], Iterable[pa.Table]] | None = None
        # A replay that is run for its slices needs no inputs or early labels, and maybe no metrics.
        self.needs: Literal["all", "metrics", "losses"] = "all"
        self.refusal = ""  # why this process can't use the state under its own settings
        self.slot = quote(name, safe="")
        if parent:
            outcome = name.removeprefix(f"{parent.name}.outcomes.")
            self.slot = f"{parent.slot}+{quote(outcome, safe='')}"
        self.outcomes = {
            outcome: State(
                store,
                f"{name}.outcomes.{outcome}",
                model.following(outcome),
                archive,
                self,
            )
            for outcome in model.outcomes
        }
        self.retain: int | None = model.retain or RETAIN
        self._located: tuple[Layout, bytes | None] | None = None

    @property
    def layout(self) -> Layout:
        """As it was when it was last located."""
        return (self._located or self.locate())[0]

    @property
    def layout_as_read(self) -> dict[Field, bytes | None]:
        """For a change to expect, which rests on what these shards hold."""
        return {LAYOUT: (self._located or self.locate())[1]}

    @property
    def shards(self) -> list[str]:
        """Their slots."""
        counts = self.layout.counts
        return self._slots(len(counts) - 1, counts[-1])

    @property
    def former_shards(self) -> list[str]:
        """The slots of those that it had before it was resharded."""
        counts = enumerate(self.layout.counts[:-1])
        return [slot for generation, count in counts for slot in self._slots(generation, count)]

    @property
    def wanted_shards(self) -> int:
        return self.model.shards or (CLUSTER_SHARDS if self.store.clustered else 1)

    @property
    def resharding(self) -> bool:
        layout = self.layout
        return bool(layout.token or layout.target) or layout.counts[-1] != self.wanted_shards

    def locate(self) -> tuple[Layout, bytes | None]:
        """Read the layout anew. Until it first changes, it is among the state's settings."""
        stored = self.read("state", [LAYOUT[1], "meaning"])
        if (written := stored.get(LAYOUT[1])) is None:
            first = load(stored, "meaning", dict[str, str]).get("shards", self.wanted_shards)
        self._located = unpack(written, Layout) if written else Layout([int(first)]), written
        return self._located

    def laid_out(self, layout: Layout) -> "State":
        view = copy(self)
        view._located = layout, None
        return view

    def _slots(self, generation: int, count: int) -> list[str]:
        return [f"{self.slot}/{f'{generation}.' * (generation > 0)}{n}" for n in range(count)]

    @property
    def family(self) -> list["State"]:
        """The model, and the stand-ins that follow its business outcomes."""
        return [self, *self.outcomes.values()]

    def configure(self, model: Model, past_thresholds: Sequence[PastThreshold]) -> None:
        """Take on other settings, all at once, since other threads may be looking."""
        vars(self).update(
            model=model,
            task=model.task,
            rules=replace(model.rules, past_thresholds=tuple(past_thresholds)),
            retain=model.retain or RETAIN,
        )

    def of_files(self, same_row: bool) -> "State":
        """The same place in the store, for a replay. It retains all windows by default. An
        outcome is replayed by itself, from the files.
        """
        view = copy(self)
        view.rules, view.retain = replace(self.rules, same_row=same_row), self.model.retain
        view.replaying, view.parent, view.outcomes = True, None, {}
        return view

    def withholds(self, head: Head) -> bool:
        """Whether outcome metrics are kept back, since the labels can't give right ones."""
        return self.task.withholds(head.counts, self.rules)

    def hash(self, name: str) -> Read:
        return Read(self.slot, name)

    def read(self, name: str, fields: Sequence[str] | None = None) -> dict[str, bytes]:
        return self.store.read([Read(self.slot, name, fields)])[0]

    def read_shards(self, name: str, fields: Sequence[str] | None = None) -> list[dict[str, bytes]]:
        return self.store.read([Read(shard, name, fields) for shard in self.shards])

    def get(self, name: str, kind: type[T]) -> T:
        return load(self.read("state", [name]), name, kind)

    def update(self, name: str, kind: type[T], change: Callable[[T], T]) -> T:
        """Replace a value by `change` of it, trying again if another worker came between."""
        while True:
            stored = self.read("state", [name])
            old = load(stored, name, kind)
            if (new := change(old)) == old:
                return new
            at = ("state", name)
            if self.commit(Change(self.slot, {at: stored.get(name)}, {at: pack(new)})):
                return new

    def commit(self, change: Change) -> bool:
        return self.store.commit([change])[0]

    def names(self) -> Names:
        return self.get("names", Names)

    def progress(self) -> list[Progress]:
        return [
            load(each, "progress", Progress) for each in self.read_shards("state", ["progress"])
        ]

    def inventories(self) -> list[Inventory]:
        stored = self.read_shards("state", ["inventory"])
        return [load(each, "inventory", Inventory) for each in stored]

    def positions(self) -> dict[str, Position]:
        """For each source, the offset that every shard has reached, and the newest prediction."""
        shards = self.read_shards("positions")
        found = {}
        for name in {name for shard in shards for name in shard}:
            each = [load(shard, name, Position) for shard in shards]
            found[name] = replace(
                min(each, key=lambda p: p.offset), newest=max(p.newest for p in each)
            )
        return found

    def hashes(self) -> list[Read]:
        layout = self.layout
        counts = enumerate([*layout.counts, layout.target])
        slots = [slot for generation, count in counts for slot in self._slots(generation, count)]
        of_shards = [Read(slot, name) for slot in slots for name in SHARD_HASHES]
        return [*of_shards, *(Read(self.slot, name) for name in reversed(MODEL_HASHES))]

    def clear(self) -> None:
        self.locate()
        hashes = self.hashes()
        for read, names in zip(hashes, self.store.fields(hashes), strict=True):
            if names:
                self.commit(Change(read.slot, take=[(read.hash, name) for name in names]))
        self._located = None
