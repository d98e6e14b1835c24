"""`hindwatch export`: the joined rows of mature windows, from the archive or from files."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryFile

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyarrow import csv

from hindwatch.files.events import Part
from hindwatch.files.replay import Keeper, run_files
from monitors.cohorts import ALL, MISSING, name_of, window_of
from monitors.columns import Array
from monitors.events import Predictions
from monitors.join.joined import Joined
from monitors.times import NEVER
from policies.episodes.leads import BrokenWindows
from streams.archive import doubted, joined, kinds
from streams.archive.columns import conformed, kinds_in, schema_of, table_of
from streams.archive.files import ID_HASH, INCOMPLETE, DamagedFileError, Files, times_in
from streams.config.archive import Archiving
from streams.config.model import Model
from streams.decoding.carrying import features_in
from streams.decoding.kinds import Kinds, Poll
from streams.decoding.values import read_categories, tidy
from streams.errors import InputError
from streams.inputs import dossiers
from streams.segments.in_archive import MARK, InArchive
from streams.store.codec import unpack
from streams.store.memory_store import MemoryStore
from streams.store.records import Closed
from streams.store.state import State
from streams.store.store import Change

FORMULA, NUMBER = r"^ *[=+\-@\t\r]", r"^[+-]?\d+(\.\d+)?$"


@dataclass
class Export:
    """The predictions from `since` on and before `until`."""

    out: Path
    since: int = NEVER
    until: int = -NEVER
    with_unlabelled: bool = False
    without_broken: bool = False
    rows: int = 0  # that were written
    unlabelled: int = 0  # rows that were left out
    incomplete: int = 0  # windows that were
    broken: int = 0  # rows with a broken input, whether or not they were left out

    def from_archive(self, state: State) -> None:
        files = Files(state)
        if state.get(MARK, str):
            InArchive(state).check()
        if self.without_broken and not state.read("state", ["head"]):
            raise InputError(
                f"--without-broken: Redis holds nothing of {state.name}, so which inputs broke is "
                "not known. Check `redis`, or run `hindwatch rebuild`"
            )
        incomplete, whole = doubted.starts(state), joined.published(files)
        incomplete |= joined.published(files, INCOMPLETE).keys()
        first = _first_schema(files, whole.values())
        known = {**kinds_in(first, state.model), **kinds.stored(state)}  # Redis may be lost
        with self._writing(state, lambda: _schema(state.model, known)) as write:
            for start, end in pairwise([*sorted({*whole, *incomplete}), -NEVER]):
                if start < self.until and end > self.since:
                    self.incomplete += start in incomplete
                    for table in () if start in incomplete else files.tables(whole[start]):
                        write(table)

    def from_files(
        self, name: str, model: Model, predictions: Path, labels: Path | None, as_of: int | None
    ) -> None:
        model, poll = model.changed(archive=Archiving(), retain=None), Poll()

        def carry(part: Part) -> Part:
            part = part.with_texts(model)
            poll.add(features_in(part.decoded.events.payload, model.features))
            return part

        state, windows = State(MemoryStore(), name, model), model.rules.windows
        # Which windows are incomplete is known only once all are sealed, so their rows wait.
        with (
            self._writing(state, lambda: _schema(model, poll.kinds)) as write,
            TemporaryFile(dir=self.out.parent) as waiting,
        ):

            def keep(state: State, scored: Predictions, found: Joined, _: Change) -> None:
                table = table_of(scored, found, model, state.rules, poll.kinds)
                with pa.ipc.new_stream(waiting, table.schema) as stream:
                    stream.write_table(table)

            run_files(state, predictions, labels, as_of, Keeper(carry, keep))
            incomplete, size = _incomplete(state), waiting.tell()
            starts, ends = windows.starts(incomplete), windows.starts(incomplete + 1)
            self.incomplete = int(((starts < self.until) & (ends > self.since)).sum())
            waiting.seek(0)
            while waiting.tell() < size:
                table = pa.ipc.open_stream(waiting).read_all()
                write(table.filter(~np.isin(windows.index(times_in(table)), incomplete)))

    @contextmanager
    def _writing(
        self, state: State, schema: Callable[[], pa.Schema]
    ) -> Iterator[Callable[[pa.Table], None]]:
        """A pipeline never finds half a file under the name. The schema is asked for with the
        first rows, since the features' kinds are known only once the files are read.
        """
        if (suffix := self.out.suffix.lower()) not in (".parquet", ".csv"):
            raise InputError(f"--out: {self.out} must end in .parquet or .csv")
        shown = _for_csv if suffix == ".csv" else lambda table: table
        kind = csv.CSVWriter if suffix == ".csv" else pq.ParquetWriter
        draft = self.out.with_name(f".{self.out.name}.{os.getpid()}")
        try:
            draft.touch()
            with ExitStack() as stack:
                own, broken = cache(schema), cache(lambda: dossiers.broken(state))

                @cache
                def writer() -> csv.CSVWriter | pq.ParquetWriter:
                    return stack.enter_context(kind(str(draft), shown(own().empty_table()).schema))

                yield lambda table: writer().write_table(
                    shown(self._chosen(table, own(), broken()))
                )
                writer()
            draft.replace(self.out)
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno else error
            raise InputError(f"--out: {self.out} can't be written: {cause}") from None
        finally:
            if draft.exists():
                draft.unlink()

    def _chosen(self, table: pa.Table, schema: pa.Schema, broken: list[BrokenWindows]) -> pa.Table:
        times = times_in(table)
        table = conformed(table, schema).filter((times >= self.since) & (times < self.until))
        if not self.with_unlabelled:
            self.unlabelled += table["label"].null_count
            table = table.filter(table["label"].is_valid())
        times, spoilt = times_in(table), np.zeros(len(table), bool)
        for each in broken:
            if (during := (times >= each.since) & (times < each.until)).any():
                column, _, value = each.cohort.partition("=")
                own = _named(table, column, value) & _named(table, "version", each.version)
                spoilt |= during & own
        self.broken += int(spoilt.sum())
        table = table.filter(~spoilt) if self.without_broken else table
        self.rows += len(table)
        return table


def _named(table: pa.Table, column: str, name: str) -> Array:
    """The rows that are reported under a name. All, where no one column can tell."""
    if name in (ALL, MISSING) or column not in table.column_names or " & " in name:
        return np.ones(len(table), bool)
    found = read_categories(table[column].combine_chunks())
    return np.array([name_of(tidy(each)) == name for each in found.values])[found.index]


def _first_schema(files: Files, paths: Iterable[str]) -> pa.Schema:
    for path in paths:
        with suppress(DamagedFileError):  # its window may not be wanted
            if schema := files.schema(path):
                return schema
    return pa.schema([])


def _schema(model: Model, known: Kinds) -> pa.Schema:
    return pa.schema([field for field in schema_of(model, known) if field.name != ID_HASH])


def _incomplete(state: State) -> Array:
    """The windows that lack events. A missing label may pass for a negative there."""
    windows, found = state.rules.windows, [np.zeros(0, np.int64)]
    for closed in (unpack(each, Closed) for each in state.read("windows").values()):
        own = np.unique(window_of(closed.figures.cells))
        found.append(own[np.isin(own, closed.late) | (windows.starts(own) <= closed.lost_until)])
    return np.concatenate(found)


def _for_csv(table: pa.Table) -> pa.Table:
    return pa.table({name: _cells(table[name]) for name in table.column_names})


def _cells(column: pa.ChunkedArray) -> pa.ChunkedArray | pa.Array:
    """Probabilities become JSON. An apostrophe keeps a spreadsheet from running text."""
    if pa.types.is_list(column.type):
        rows = (each and msgspec.json.encode(each).decode() for each in column.to_pylist())
        return pa.array(rows, pa.string())
    if column.type != pa.string():
        return column
    formula = pc.and_not(*(pc.match_substring_regex(column, each) for each in (FORMULA, NUMBER)))
    return pc.if_else(formula, pc.binary_join_element_wise("'", column, ""), column)
