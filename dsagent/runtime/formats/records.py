"""From Parquet and JSON to cells. These name their own columns, and have no titles or footers."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ..errors import InputError, one_line
from .dialect import Line
from .packing import check_size

Records = tuple[list[str], Iterator[Line]]
_CELLS_AT_ONCE = 200_000


def parquet_records(file: Path, path: Path, whole: bool) -> Records:
    def refusal(error: Exception) -> InputError:
        return InputError(f"{path} cannot be read as Parquet ({one_line(error, 120)}). Write it again.")

    try:
        with pq.ParquetFile(file) as source:
            about, names = source.metadata, _flat(source.schema_arrow.empty_table()).column_names
    except (OSError, pa.ArrowException) as error:
        raise refusal(error) from None
    if whole:
        sizes = sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups))
        check_size(max(sizes, about.num_rows * len(names)), path)

    def rows() -> Iterator[list[str]]:
        try:
            with pq.ParquetFile(file) as source:
                for batch in source.iter_batches(max(100, _CELLS_AT_ONCE // max(1, len(names)))):
                    columns = map(_texts, _flat(pa.Table.from_batches([batch])).columns)
                    yield from map(list, zip(*columns, strict=True))
        except (OSError, pa.ArrowException) as error:
            raise refusal(error) from None

    return names, enumerate(rows(), 1)


def _flat(table: Any) -> Any:
    """Without the row labels that pandas stores, and with a column for each field of a struct."""
    table = table.drop_columns([name for name in table.column_names if name.startswith("__index_level_")])
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    return table


def _texts(column: Any) -> list[str]:
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if pa.types.is_nested(column.type) or pa.types.is_boolean(column.type):
        return list(map(_text, column.to_pylist()))
    texts = column.cast(pa.large_string())
    if pa.types.is_timestamp(column.type):
        texts = pc.replace_substring_regex(texts, r"( 00:00:00)?(\.0+)?$", "")
    if pa.types.is_floating(column.type):
        texts = pc.if_else(pc.is_nan(column), None, texts)
    return list(pc.utf8_trim_whitespace(texts).fill_null("").to_pylist())


def is_json(opening: str) -> bool:
    """Also under a comment or a Markdown fence, so that the error is about that line."""
    start = re.sub(r"\A(?:#|//|```).*", "", opening[:500])
    return "".join(start.split()).startswith(('{"', '[{"'))


def json_records(lines: Callable[[], Iterable[str]], path: Path) -> Records:
    """An object a line, or one array of them. It is read twice, since any row may bring a new key."""
    names = list({name: None for _, record in _objects(lines(), path) for name in record})
    return names, ((n, [_text(record.get(name)) for name in names]) for n, record in _objects(lines(), path))


def _objects(lines: Iterable[str], path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    # Numbers stay as they were written, so that a long id keeps its digits.
    decode = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=lambda _: None).decode
    rest, is_first = iter(lines), True
    for number, line in enumerate(rest, 1):
        if not line.strip():
            continue
        is_array, is_first = is_first and line.lstrip().startswith("["), False
        try:
            values = enumerate(decode(line + "".join(rest)), 1) if is_array else [(number, decode(line))]
            for place, value in values:
                if not isinstance(value, dict):
                    raise InputError(f'{path}, line {place}: this is no object. Write a row as {{"column": value}}.')
                yield place, dict(_fields(value))
        except (json.JSONDecodeError, RecursionError) as error:
            where = number + (getattr(error, "lineno", 1) - 1) * is_array
            why = getattr(error, "msg", "too deeply nested")
            raise InputError(f"{path}, line {where}: not valid JSON ({why}). Write one whole object a line.") from None


def _fields(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in record.items():
        if isinstance(value, dict):
            yield from _fields(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def _text(value: object) -> str:
    """A list becomes tags, with bars between them."""
    if isinstance(value, list):
        return "|".join(map(_text, value))
    # JSON can spell half a character, which no file can hold.
    return "" if value is None else str(value).strip().encode(errors="replace").decode()
