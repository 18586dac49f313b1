"""Spells typed values as text, in one way whatever they were stored in."""

from datetime import datetime, timedelta
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

TEXT = pd.StringDtype("pyarrow")
_STRINGS = (pa.string(), pa.large_string(), pa.string_view())


def as_text(cells: "pd.Series[Any]") -> "pd.Series[str]":
    if cells.dtype == TEXT:
        return cells
    return pd.Series(pd.array(spelt(pa.array(cells)), TEXT), cells.index, name=cells.name)


def spelt(values: Any) -> Any:
    """Turns an Arrow array into stripped text, with "" for a null. 1.0 is `1`, and a midnight is its date."""
    kind = values.type
    if pa.types.is_floating(kind):
        is_whole = pc.and_(pc.equal(pc.floor(values), values), pc.less(pc.abs(values), 2.0**63))
        whole = pc.if_else(is_whole, values, None).cast(pa.int64(), safe=False)
        values = pc.coalesce(whole.cast(pa.string()), pc.if_else(pc.is_nan(values), None, values).cast(pa.string()))
    elif pa.types.is_boolean(kind):
        values = pc.if_else(values, "True", "False")
    elif pa.types.is_timestamp(kind):
        values = pc.replace_substring_regex(values.cast(pa.string()), r"( 00:00:00)?(\.0+)?$", "")
        values = pc.replace_substring_regex(values, r"\.0+(Z|[-+]\d+)$", r"\1")
    elif pa.types.is_time(kind):
        values = pc.replace_substring_regex(values.cast(pa.string()), r"\.0+$", "")
    elif not (pa.types.is_integer(kind) or pa.types.is_date(kind) or kind in _STRINGS):
        values = pa.array(map(spelt_value, values.to_pylist()), pa.large_string())
    return pc.utf8_trim_whitespace(values.cast(pa.large_string())).fill_null("")


def spelt_value(value: object) -> str:
    """Spells one value of a column whose values have no common type. A list becomes tags, with bars between them."""
    match value:
        case str():
            # JSON can spell half a character, which no file can hold.
            return value.strip().replace("\r\n", "\n").replace("\r", "\n").encode(errors="replace").decode()
        case list() | tuple() | np.ndarray():
            return "|".join(map(spelt_value, value))
        case bytes():
            text = value.decode(errors="surrogateescape")
            return text.strip() if "".join(text.split()).isprintable() else value.hex()
        case _ if pd.isna(value):  # type: ignore[call-overload]
            return ""
        case float() if value.is_integer() and abs(value) < 2**63:
            return str(int(value))
        case datetime():
            return str(value).removesuffix(" 00:00:00")
        case timedelta():
            minutes, seconds = divmod(abs(value.total_seconds()), 60)
            clock = f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}".rstrip("0").removesuffix(".")
            return "-" * (value < timedelta()) + clock
    return str(value)
