"""The columns of a model's joined rows, as people read them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from monitors.cohorts import OTHER
from monitors.columns import Array
from monitors.events import Predictions
from monitors.fields import RETRACTED, REVISION, Field
from monitors.join.joined import Joined
from monitors.rules import Rules
from streams.archive.files import ID_HASH, TIMES, hash_column, to_column
from streams.config.model import Model
from streams.decoding.carrying import (
    FIELD,
    ID,
    VERSION,
    features_in,
    kept_features,
    kept_out,
    kept_paths,
)
from streams.decoding.decode import number_paths
from streams.decoding.kinds import Kind, Kinds
from streams.decoding.values import read_numbers

PARTITION = "window"  # readers make a column of the folders' names
NAMED_CLASSES = ("observed_class", "decided_class", "rival_class")
TYPES = {  # by reader. The others give floats
    "class": pa.int64(),
    "decision": pa.int64(),
    "flag": pa.bool_(),
    "probabilities": pa.list_(pa.float64()),
} | dict.fromkeys(NAMED_CLASSES, pa.string())
# A column of nulls is read beside files of either kind.
OF_FEATURES: dict[Kind | None, pa.DataType] = {
    "number": pa.float64(),
    "text": pa.string(),
    None: pa.null(),
}


@dataclass(frozen=True)
class _Rows:
    predictions: Predictions
    joined: Joined
    rules: Rules

    def carried(self, name: str) -> pa.Array | None:
        values = self.predictions.payload.get(name)
        return None if values is None else to_column(values)

    def predicted(self, field: Field) -> pa.Array | None:
        if not field.mapped(self.predictions):
            return None
        return self._shown(field, field.of(self.predictions), np.zeros(len(self.joined), bool))

    def said(self, field: Field) -> pa.Array:
        labelled = self.joined.labelled
        if field.name != "label":
            return self._shown(field, field.of(self.joined), ~labelled)
        values = np.where(labelled, field.of(self.joined), 0)
        return self._shown(field, values, ~self.joined.judged(self.predictions, self.rules))

    def label_time(self) -> pa.Array:
        """A label that came in its prediction's row has no time of its own."""
        lacking = ~self.joined.labelled | self.rules.same_row
        return pa.array(self.joined.column("label_time"), TIMES, mask=lacking)

    def _shown(self, field: Field, values: Array, lacking: Array) -> pa.Array:
        if values.ndim == 2:
            return to_column(values)
        if field.reader not in TYPES:
            return pa.array(values.astype(float), mask=lacking | np.isnan(values))
        codes = pa.array(values.astype(np.int64), mask=lacking | (values < 0))
        named = field.reader in NAMED_CLASSES
        return pa.array([*self.rules.classes, OTHER]).take(codes) if named else codes


Source = tuple[pa.DataType, Callable[[_Rows], pa.Array | None]]


def schema_of(model: Model, kinds: Kinds) -> pa.Schema:
    return pa.schema([(name, kind) for name, (kind, _) in _sources(model, kinds).items()])


def names_of(model: Model) -> dict[str, str]:
    """The column of each field that is kept under its path."""
    return _laid_out(model, {})[1]


def kinds_in(schema: pa.Schema, model: Model) -> Kinds:
    """The features' kinds, as a file has them."""
    names, kinds = names_of(model), {each: kind for kind, each in OF_FEATURES.items()}
    types = dict(zip(schema.names, schema.types, strict=True))
    return {p: kind for p in kept_features(model) if (kind := kinds.get(types.get(names[p])))}


def table_of(
    predictions: Predictions, joined: Joined, model: Model, rules: Rules, kinds: Kinds
) -> pa.Table:
    """In order of time."""
    rows = _Rows(predictions, joined, rules)
    columns = {name: make(rows) for name, (_, make) in _sources(model, kinds).items()}
    table = pa.table({name: each for name, each in columns.items() if each is not None})
    order = np.argsort(predictions.time, kind="stable")
    return conformed(table, schema_of(model, kinds)).take(order)


def conformed(table: pa.Table, schema: pa.Schema) -> pa.Table:
    """Rows that were kept under other settings, with the columns of these."""

    def column(field: pa.Field) -> pa.Array | pa.ChunkedArray:
        if field.name not in table.column_names or field.type == pa.null():
            return pa.nulls(len(table), field.type)
        if (found := table[field.name]).type == pa.string() and field.type == pa.float64():
            return pa.array(read_numbers(found.combine_chunks())[0], from_pandas=True)
        return found.cast(field.type)

    return pa.table([column(field) for field in schema], schema=schema)


def kept_fields(model: Model) -> list[Field]:
    """The mapped fields of the predictions, but those that are kept out."""
    omitted = {*model.archive.omit}
    return [each for each, paths in model.mapped("predictions").items() if not omitted & {*paths}]


def _sources(model: Model, kinds: Kinds) -> dict[str, Source]:
    return _laid_out(model, kinds)[0]


def _laid_out(model: Model, kinds: Kinds) -> tuple[dict[str, Source], dict[str, str]]:
    def predicted(field: Field) -> Source:
        return TYPES.get(field.reader, pa.float64()), lambda rows: rows.predicted(field)

    def said(field: Field) -> Source:
        return TYPES.get(field.reader, pa.float64()), lambda rows: rows.said(field)

    def carried(name: str, number: bool = False) -> Source:
        return pa.float64() if number else pa.string(), lambda rows: rows.carried(name)

    def feature(path: str) -> Source:
        kind = kinds.get(path)
        return (
            OF_FEATURES[kind],
            lambda rows: features_in(rows.predictions.payload, [path])[path].as_kind(kind),
        )

    fields = {each.name: each for each in (*model.task.prediction_fields, *model.task.label_fields)}
    found: dict[str, Source] = {
        "id": (pa.string(), lambda _: None) if ID in kept_out(model) else carried(ID),
        "time": (TIMES, lambda rows: pa.array(rows.predictions.time, TIMES)),
        "score": predicted(fields["score"]),
        "label": said(fields["label"]),
        "label_time": (TIMES, _Rows.label_time),
    }
    if model.predictions.fields.version:
        found["version"] = carried(VERSION)
    found |= {each.name: predicted(each) for each in kept_fields(model)}
    for each in model.mapped("labels"):
        if each.name not in ("label", RETRACTED.name, REVISION.name):
            found[f"label_{each.name}"] = said(each)
    numbers, mapped = number_paths(model, "predictions"), model.mapped("predictions")
    shown = {each.name for each, paths in mapped.items() if paths == (each.name,)}
    shown |= {"version"} if model.predictions.fields.version == "version" else set()
    kept = {path: carried(FIELD + path, path in numbers) for path in kept_paths(model)}
    kept |= {p: feature(p) for p in kept_features(model) if p not in kept or p not in numbers}
    names = {path: path for path in kept if path in shown}
    for path in (path for path in kept if path not in shown):
        names[path] = _free(path, found)
        found[names[path]] = kept[path]
    found[ID_HASH] = pa.binary(16), lambda rows: hash_column(rows.predictions.id)
    return found, names


def _free(name: str, found: dict[str, Source]) -> str:
    """DuckDB and Spark ignore case."""
    taken = {each.casefold() for each in (*found, ID_HASH, PARTITION)}
    while name.casefold() in taken:
        name = f"predictions_{name}"
    return name
