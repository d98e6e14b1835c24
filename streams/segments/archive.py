"""The archive: a folder, or a prefix in S3, GCS or Azure."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from itertools import repeat
from urllib.parse import urlsplit

import pyarrow as pa
from pyarrow import fs
from xxhash import xxh3_64_hexdigest

from streams.errors import UnavailableError

SERVICE = "The archive"
LONGEST_PART = 120  # characters of a path's part. File systems allow 255
PLAIN = b"abcdefghijklmnopqrstuvwxyz0123456789-_"
READERS = 24  # requests at once. Arrow's S3 client has 25 connections
Range = tuple[str, int, int]  # a path, a start and a size


def path_part(name: str) -> str:
    """A user's name as one part of a path, which leads nowhere else and is no other name's, even
    where case is ignored. Its escape is `~`, since readers of a URL would decode a `%`.

    >>> path_part("card-fraud"), path_part("../Up")
    ('card-fraud', '~2E~2E~2F~55p')
    """
    part = "".join(chr(each) if each in PLAIN else f"~{each:02X}" for each in name.encode())
    if not 0 < len(part) <= LONGEST_PART:
        return f"{part[: LONGEST_PART - 18]}~~{xxh3_64_hexdigest(name.encode())}"
    return part


class Archive:
    """Paths are relative to the deployment's own folder in it. It connects when first used."""

    def __init__(self, location: str, deployment: str) -> None:
        self._location, self._deployment = location, path_part(deployment)

    def write(self, path: str, blocks: list[bytes]) -> None:
        """It returns once the file would outlast a power cut."""
        with self.request(path) as (system, full):
            if not isinstance(system, fs.LocalFileSystem):
                with system.open_output_stream(full, compression=None) as stream:
                    stream.writelines(blocks)
                return
            os.makedirs(folder := os.path.dirname(full), exist_ok=True)
            try:
                with open(full, "wb") as file:
                    file.writelines(blocks)
                    file.flush()
                    os.fsync(file.fileno())
            except OSError:  # or each try would fill a full disk further
                with suppress(OSError):
                    os.unlink(full)
                raise
            descriptor = os.open(folder, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)

    def read(self, wanted: Sequence[Range], opened: dict[str, pa.NativeFile]) -> list[bytes]:
        """As much of each range as exists. An object store is asked for many at once. Opening a
        file there is a request too, so those files stay in `opened`, and hold no connection.
        """
        if "://" not in self._location or self._location.startswith("file:"):
            return [self._read(each, None) for each in wanted]
        with self.request(""):  # so that the threads share one client
            return list(self._readers.map(self._read, wanted, repeat(opened)))

    def exists(self, path: str) -> bool:
        with self.request(path) as (system, full):
            return bool(system.get_file_info(full).type != fs.FileType.NotFound)

    def names(self, folder: str) -> list[str]:
        with self.request(folder) as (system, full):
            found = system.get_file_info(fs.FileSelector(full, allow_not_found=True))
            return [each.base_name for each in found if each.is_file]

    def delete(self, path: str) -> None:
        with self.request(path) as (system, full), suppress(FileNotFoundError):
            system.delete_file(full)

    def address(self, path: str) -> str:
        """For other programs, so with no key or option."""
        if "://" not in self._location:
            return f"{os.path.abspath(self._location)}/{self._deployment}/{path}"
        url = urlsplit(self._location)
        place = url.netloc.rpartition("@")[2] if url.password else url.netloc
        return f"{url.scheme}://{place}{url.path.rstrip('/')}/{self._deployment}/{path}"

    def _read(self, wanted: Range, opened: dict[str, pa.NativeFile] | None) -> bytes:
        path, start, size = wanted
        with self.request(path) as (system, full), suppress(FileNotFoundError), ExitStack() as own:
            if opened is None:
                file = own.enter_context(system.open_input_file(full))
            elif (file := opened.get(path)) is None:
                file = opened[path] = system.open_input_file(full)
            return bytes(file.read_at(size, start)) if start < file.size() else b""
        return b""

    @cached_property
    def _readers(self) -> ThreadPoolExecutor:
        return ThreadPoolExecutor(READERS)

    @cached_property
    def _root(self) -> tuple[fs.FileSystem, str]:
        if "://" in self._location:
            system, root = fs.FileSystem.from_uri(self._location)
            return system, root.rstrip("/")
        return fs.LocalFileSystem(), os.path.abspath(self._location)

    @contextmanager
    def request(self, path: str) -> Iterator[tuple[fs.FileSystem, str]]:
        try:
            system, root = self._root
            yield system, f"{root}/{self._deployment}/{path}"
        except (OSError, pa.ArrowException) as error:  # the location may hold a key
            cause = str(error).replace(self._location, "the archive")
            raise UnavailableError(SERVICE, cause) from None
