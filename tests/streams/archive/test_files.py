"""A damaged file is not taken for an outage, nor an outage for damage."""

import io
from types import SimpleNamespace

import pyarrow as pa
import pytest

from streams.archive.files import DamagedFileError, Files
from streams.errors import UnavailableError
from tests.rig import Rig
from tests.streams.archive.kept import damage


@pytest.fixture
def state(tmp_path):
    state = Rig(archive=tmp_path).state
    Files(state).put_table("rows.parquet", pa.table({"n": range(500)}))
    return state


@pytest.mark.parametrize("where", ["page", "footer"])
def test_damaged_file_is_named(state, tmp_path, where):
    damage(tmp_path / "hindwatch/model/rows.parquet", where)
    with pytest.raises(DamagedFileError, match=r"model/rows\.parquet"):
        list(Files(state).tables("rows.parquet"))


@pytest.mark.parametrize("failures", [1, 9])
def test_read_that_fails_is_an_outage(state, failures):
    files, errors = Files(state), [OSError("connection reset")] * failures
    data = files.get("rows.parquet")

    class Flaky(io.BytesIO):
        def read(self, size):
            if errors:
                raise errors.pop()
            return super().read(size)

    system = SimpleNamespace(open_input_file=lambda _: pa.PythonFile(Flaky(data), "r"))
    state.archive._root = system, ""
    with pytest.raises(UnavailableError, match="connection reset"):
        files.schema("rows.parquet")
