"""A model's folder in the archive. Whoever reads a file there finds it whole, or not at all."""

import os
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyarrow import fs

from monitors.columns import Array
from streams.errors import InputError
from streams.segments.archive import path_part
from streams.store.state import State

FORMAT, FORMAT_KEY = 1, b"hindwatch.format"  # of the Parquet files
STAGED = "staged"  # the folder of what is still being written or gathered
CHECKPOINT = "checkpoint"
JOINED, INCOMPLETE = "joined", "incomplete"  # the folders of whole windows, and of the others
ID_HASH, TIMES = "id_hash", pa.timestamp("us", "UTC")
PARQUET = {"compression": "zstd", "compression_level": 1, "write_page_checksum": True}
BATCH_ROWS = 131_072
_FAULTS = OSError, ValueError, pa.ArrowException  # of reading a file, or of decoding it


class DamagedFileError(InputError):
    def __init__(self, path: str) -> None:
        super().__init__(f"the archive's {path} is damaged; restore it, or delete it to do without")


class _Watched:
    """An open file that remembers whether a read has failed."""

    def __init__(self, file: pa.NativeFile) -> None:
        self._file, self.failed = file, False

    def __getattr__(self, name: str) -> object:
        return getattr(self._file, name)

    def read_buffer(self, size: int) -> pa.Buffer:
        try:
            return self._file.read_buffer(size)
        except _FAULTS:
            self.failed = True
            raise

    def read(self, size: int) -> bytes:
        return bytes(self.read_buffer(size))


class Files:
    def __init__(self, state: State) -> None:
        assert state.archive
        self._archive, self._folder = state.archive, path_part(state.name)

    def address(self, path: str) -> str:
        return self._archive.address(self._at(path))

    def exists(self, path: str) -> bool:
        return self._archive.exists(self._at(path))

    def under(self, folder: str) -> dict[str, fs.FileInfo]:
        """All files at any depth, by path, in order."""
        with self._archive.request(self._at(folder)) as (system, full):
            found = system.get_file_info(fs.FileSelector(full, True, recursive=True))
        files = {folder + each.path.removeprefix(full): each for each in found if each.is_file}
        return dict(sorted(files.items()))

    def get(self, path: str) -> bytes | None:
        with (
            self._archive.request(self._at(path)) as (system, full),
            suppress(FileNotFoundError),
            system.open_input_file(full) as file,
        ):
            return bytes(file.read())
        return None

    def put(self, path: str, data: bytes) -> None:
        if self._local:
            self._archive.write(self._at(draft := _draft()), [data])
            self.place(draft, path)
        else:
            self._archive.write(self._at(path), [data])

    def delete(self, path: str) -> None:
        self._archive.delete(self._at(path))

    def delete_folder(self, folder: str = "") -> None:
        with (
            self._archive.request(self._at(folder).rstrip("/")) as (system, full),
            suppress(FileNotFoundError),
        ):
            system.delete_dir(full)

    def table(self, path: str) -> pa.Table | None:
        """For a file that fits in memory. None if it is gone."""
        if (data := self.get(path)) is None:
            return None
        try:
            return self._opened(pa.BufferReader(data), path).read(use_threads=False)
        except _FAULTS:
            raise DamagedFileError(self._at(path)) from None

    def schema(self, path: str) -> pa.Schema | None:
        """None if the file is gone."""
        with self._reading(path) as opened:
            return opened().schema_arrow
        return None

    def tables(self, path: str, columns: list[str] | None = None) -> Iterator[pa.Table]:
        """A file of any size, in pieces. It has none if it is gone."""
        with self._reading(path) as opened:
            for batch in opened().iter_batches(BATCH_ROWS, columns=columns):
                yield pa.Table.from_batches([batch])

    def put_table(self, path: str, table: pa.Table) -> None:
        sink = pa.BufferOutputStream()
        pq.write_table(table.replace_schema_metadata(_stamp()), sink, **PARQUET)
        self.put(path, sink.getvalue().to_pybytes())

    def put_tables(self, path: str, schema: pa.Schema, tables: Iterable[pa.Table]) -> None:
        """A stream can't be called off once it has begun, so it goes to a draft."""
        draft = _draft()
        try:
            with self._archive.request(self._at(draft)) as (system, full):
                if self._local:
                    os.makedirs(os.path.dirname(full), exist_ok=True)
                with (
                    system.open_output_stream(full, compression=None) as stream,
                    pq.ParquetWriter(stream, schema.with_metadata(_stamp()), **PARQUET) as writer,
                ):
                    for table in tables:
                        writer.write_table(table)
                if self._local:
                    _sync(full)
            self.place(draft, path)
        finally:
            self.delete(draft)

    def place(self, draft: str, path: str) -> None:
        """Put a file at another path too. It is for the caller to delete, and may be gone."""
        with self._archive.request(self._folder) as (system, root):
            source, target = f"{root}/{draft}", f"{root}/{path}"
            if not self._local:
                system.copy_file(source, target)
                return
            os.makedirs(folder := os.path.dirname(target), exist_ok=True)
            os.replace(source, target)
            _sync(folder)

    @contextmanager
    def _reading(self, path: str) -> Iterator[Callable[[], pq.ParquetFile]]:
        """Gives what opens the file. The block ends quietly if that is gone."""
        with (
            self._archive.request(self._at(path)) as (system, full),
            suppress(FileNotFoundError),
            ExitStack() as own,
        ):
            try:
                yield lambda: self._opened(own.enter_context(system.open_input_file(full)), path)
            except _FAULTS:
                with system.open_input_file(full) as file:
                    if self._is_damaged(_Watched(file), path):
                        raise DamagedFileError(self._at(path)) from None
                raise

    def _is_damaged(self, file: _Watched, path: str) -> bool:
        """Parquet raises the same errors for damage as for an outage. So a file that gave one is
        read again, in a slower way that tells them apart.
        """
        try:
            opened = self._opened(pa.PythonFile(file, "r"), path, pre_buffer=False)
            for _ in opened.iter_batches(BATCH_ROWS, use_threads=False):
                pass
        except _FAULTS:
            return not file.failed
        return False

    def _opened(self, file: pa.NativeFile, path: str, pre_buffer: bool = True) -> pq.ParquetFile:
        opened = pq.ParquetFile(file, pre_buffer=pre_buffer, page_checksum_verification=True)
        if (number := int((opened.schema_arrow.metadata or {}).get(FORMAT_KEY, 0))) > FORMAT:
            raise InputError(
                f"the archive's {self._at(path)} is in format {number}, and this release reads "
                f"formats up to {FORMAT}; upgrade hindwatch"
            )
        return opened

    @property
    def _local(self) -> bool:
        with self._archive.request("") as (system, _):
            return isinstance(system, fs.LocalFileSystem)

    def _at(self, path: str) -> str:
        return f"{self._folder}/{path}"


def new_name(folder: str) -> str:
    return f"{folder}/{uuid.uuid4().hex[:20]}.parquet"


def hash_column(ids: Array) -> pa.Array:
    data = pa.py_buffer(np.ascontiguousarray(ids, "<u8").tobytes())
    return pa.Array.from_buffers(pa.binary(16), len(ids), [None, data])


def hashes_in(table: pa.Table) -> Array:
    if not len(column := table[ID_HASH].combine_chunks()):
        return np.zeros((0, 2), np.uint64)
    words = np.frombuffer(column.buffers()[1], "<u8", 2 * len(column), 16 * column.offset)
    return words.reshape(-1, 2)


def times_in(table: pa.Table) -> Array:
    return np.asarray(table["time"].cast(pa.int64()).to_numpy())


def to_column(values: Array) -> pa.Array:
    if values.ndim == 2:
        return pa.FixedSizeListArray.from_arrays(pa.array(values.ravel()), values.shape[1])
    return pa.array(values, pa.string() if values.dtype.hasobject else None)


def from_column(column: pa.ChunkedArray) -> Array:
    if pa.types.is_fixed_size_list(column.type):
        flat = column.combine_chunks().flatten().to_numpy(zero_copy_only=False)
        return np.array(flat).reshape(-1, column.type.list_size)
    if column.type == pa.string():  # each text becomes one object, however many rows have it
        found = pc.dictionary_encode(column.combine_chunks(), null_encoding="encode")
        return np.asarray(found.dictionary.to_numpy(zero_copy_only=False)[found.indices.to_numpy()])
    return np.array(column.to_numpy())


def _draft() -> str:
    return f"{STAGED}/{uuid.uuid4().hex[:20]}.draft"


def _stamp() -> dict[bytes, bytes]:
    return {FORMAT_KEY: str(FORMAT).encode()}


def _sync(path: str) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
