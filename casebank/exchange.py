"""Reads and writes a bank as JSON Lines. Each line is a case or a track record, with its `type` and `format`."""

import hashlib
import json
import math
from collections.abc import Collection, Sequence
from pathlib import Path

from dsagent.casebank.case import Case
from dsagent.casebank.documents import read_plain
from dsagent.casebank.parsing import is_safe_id, parse_case, parse_track
from dsagent.casebank.track import TrackRecord
from dsagent.runtime.errors import InputError, one_line, suggest
from dsagent.runtime.formats.files import write_atomically
from dsagent.tasks.summary import KINDS, TRAITS


def to_lines(cases: Sequence[Case], records: Sequence[TrackRecord]) -> str:
    """The lines are ASCII, so that no reader takes a Unicode line separator in a case for the end of a line."""
    lines = [{"type": "case", **case.model_dump(mode="json")} for case in cases]
    lines += [{"type": "track", **record.model_dump(mode="json")} for record in records]
    return "".join(json.dumps(line) + "\n" for line in lines)


def keep_copy(cases: Sequence[Case], records: Sequence[TrackRecord], folder: Path) -> Path:
    """The file is named by its content, so one copy never replaces another."""
    text = to_lines(cases, records)
    path = folder / f"{hashlib.sha256(text.encode()).hexdigest()[:12]}.jsonl"
    try:
        write_atomically(path, text)
    except OSError as error:
        raise InputError(
            f"Nothing was imported, because no copy of what it would replace can be kept in {folder}: "
            f"{error.strerror}. Set DSAGENT_HOME to another folder."
        ) from None
    return path


def read_lines(path: Path, shipped: Collection[str]) -> tuple[list[Case], list[TrackRecord]]:
    """Reads the whole file, or raises an error that names its first bad line. It must not take a `shipped` id."""
    found: dict[str, tuple[int, Case | TrackRecord]] = {}
    for number, line in enumerate(read_plain(path).split("\n"), 1):
        # Files that were joined end to end may each bring a byte order mark.
        if not (line := line.removeprefix("\ufeff").strip()):
            continue
        where = f"{path}, line {number},"
        entry = _parse(line, where)
        if fault := _fault(entry, shipped):
            raise InputError(f"{where} {fault}")
        # Some file systems do not tell capitals from small letters.
        first, earlier = found.setdefault(entry.id.casefold(), (number, entry))
        if earlier != entry:
            raise InputError(f"{where} has the id {entry.id!r} of line {first}, but differs from it. Keep one.")
    entries = [entry for _, entry in found.values()]
    return [e for e in entries if isinstance(e, Case)], [e for e in entries if isinstance(e, TrackRecord)]


def _parse(line: str, where: str) -> Case | TrackRecord:
    try:
        values = json.loads(line)
        json.dumps(values, ensure_ascii=False).encode()
    except (ValueError, RecursionError) as error:
        reason = error.msg if isinstance(error, json.JSONDecodeError) else one_line(error, 80)
        raise InputError(f"{where} is not JSON ({reason}). Give a file from `dsagent cases export`.") from None
    sort = values.get("type", "case") if isinstance(values, dict) else "case"
    if sort not in ("case", "track"):
        raise InputError(f"{where} has the type {sort!r}, which may be from a newer dsagent. Upgrade, or remove it.")
    return parse_case(values, where) if sort == "case" else parse_track(values, where)


def _fault(entry: Case | TrackRecord, shipped: Collection[str]) -> str | None:
    if not is_safe_id(entry.id):
        return f"has the id {entry.id!r}. Use up to 100 letters, digits and hyphens."
    kinds = entry.kinds if isinstance(entry, Case) else (entry.profile.kind,)
    for kind in kinds or [""]:
        if kind not in KINDS:
            return f"is for the unknown kind {kind!r}. {suggest(kind, KINDS)}"
    if isinstance(entry, TrackRecord):
        return None
    if entry.origin == "shipped" or entry.id in shipped:
        return f"would pass {entry.id!r} off as a shipped case. Give it an id of its own and the origin 'added'."
    for trait in entry.needs:
        if trait not in TRAITS:
            return f"needs the unknown trait {trait!r}. {suggest(trait, TRAITS)}"
    if not entry.banks or not entry.text.strip():
        return "has no text or is in no bank. Correct or remove it."
    if "solution" in entry.banks and (lacking := [kind for kind in kinds if not entry.code.get(kind)]):
        return f"is a solution without code for {lacking[0]}. Correct or remove it."
    if not (0 <= entry.prior <= 1 and 0 < entry.cost < math.inf and math.isfinite(entry.score or 0)):
        return "has a number out of range: prior is from 0 to 1, cost is positive and score is finite."
    return None
