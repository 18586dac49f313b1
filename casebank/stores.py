"""A bank lives in a store: a folder of this machine, or a Qdrant server."""

import fnmatch
import json
import os
import shutil
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock, Timeout

from dsagent.casebank import points
from dsagent.casebank.case import Case
from dsagent.casebank.parsing import R, is_safe_id, parse_case, parse_track
from dsagent.casebank.track import TrackRecord
from dsagent.runtime.errors import DsagentError, InputError, one_line, without_secrets
from dsagent.runtime.formats.files import write_atomically

if TYPE_CHECKING:
    from qdrant_client import QdrantClient

LOCK_SECONDS = 120
PREFIX = "dsagent"


class IndexDamaged(DsagentError):
    """The index was damaged and has been removed. The same call will build it again."""


class Store(ABC):
    """Holds the user's cases and track records, and the Qdrant collections in which cases are searched."""

    location: str
    prefix = PREFIX
    index_is_cache = False
    """Whether the points can be rebuilt from files. If not, a case is stored by adding it to the index."""

    @abstractmethod
    def open(self) -> AbstractContextManager["QdrantClient"]: ...

    @abstractmethod
    def records(self, ids: Collection[str] | None = None) -> list[Case]:
        """Returns all the user's cases, or those with these ids."""

    @abstractmethod
    def tracks(self) -> list[TrackRecord]: ...

    @abstractmethod
    def write(self, cases: Sequence[Case], tracks: Sequence[TrackRecord]) -> None: ...

    @abstractmethod
    def erase(self, ids: Collection[str]) -> None: ...

    def locked(self) -> AbstractContextManager[object]:
        """Keeps other processes from writing, where the store can."""
        return nullcontext()

    def admit(self, embedder: str, collection: str | None = None) -> None:  # noqa: B027
        """Raises if the store is tied to another embedder. Given a collection, it may tie itself to this one."""


class FolderStore(Store):
    """Keeps a bank in a folder, where embedded Qdrant is only an index.

    It stores pickles that another client version may not open, so each case is also a plain JSON
    file, from which the index is rebuilt. It admits one process, so it is open only for a moment.
    """

    index_is_cache = True

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.location = str(folder)
        self._parsed: dict[str, tuple[bytes, Any]] = {}
        """Caches each parsed file with the bytes that it had, because a run lists the cases many times."""

    @contextmanager
    def locked(self) -> Iterator[None]:
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            with FileLock(self._folder / "lock", timeout=LOCK_SECONDS):
                yield
        except Timeout:
            raise DsagentError(f"Another process keeps the case bank in {self._folder} locked. End it.") from None
        except OSError as error:
            raise InputError(
                f"Cannot use the case bank in {self._folder}: {error.strerror}. "
                "Set DSAGENT_HOME to another folder, or pass --bank."
            ) from None

    @contextmanager
    def open(self) -> Iterator["QdrantClient"]:
        from qdrant_client import QdrantClient

        index = self._folder / "index"
        with self.locked():
            try:
                with closing(QdrantClient(path=str(index))) as client:
                    yield client
            except DsagentError:
                raise
            except Exception as error:
                # Damage shows as any error of JSON, SQLite, pickle or NumPy, on opening or only on use.
                shutil.rmtree(index) if index.is_dir() else index.unlink(missing_ok=True)
                raise IndexDamaged(
                    f"The index in {self._folder} cannot be used ({one_line(error, 100)}). Check the disk. "
                    "No case is lost."
                ) from None

    def records(self, ids: Collection[str] | None = None) -> list[Case]:
        return list(self._read("cases", parse_case, ids).values())

    def tracks(self) -> list[TrackRecord]:
        return list(self._read("tracks", parse_track).values())

    def write(self, cases: Sequence[Case], tracks: Sequence[TrackRecord]) -> None:
        """Writes all the files or, if the disk fills, none: each is written beside its place before any is moved."""
        files = {self._path("cases", case.id): case.model_dump_json(indent=2) for case in cases}
        files |= {self._path("tracks", track.id): track.model_dump_json(indent=2) for track in tracks}
        try:
            for path, text in files.items():
                write_atomically(path.with_suffix(".new"), text)
            for path in files:
                path.with_suffix(".new").replace(path)
        finally:
            for path in files:
                if path.parent.is_dir():
                    path.with_suffix(".new").unlink(missing_ok=True)

    def erase(self, ids: Collection[str]) -> None:
        names = {path: case.id for path, case in self._read("cases", parse_case).items()}
        names |= {path: track.id for path, track in self._read("tracks", parse_track).items()}
        with self.locked():
            for path, name in names.items():
                if name in ids:
                    Path(path).unlink()
        # The index holds the text too.
        with suppress(IndexDamaged), self.open() as client:
            points.drop(client, points.collections(client, self.prefix), ids)

    def _path(self, part: str, name: str) -> Path:
        if not is_safe_id(name):
            raise InputError(f"The id {name!r} cannot name a file. Use letters, digits and hyphens.")
        return self._folder / part / f"{name}.json"

    def _read(self, part: str, parse: Callable[[Any, str], R], ids: Collection[str] | None = None) -> dict[str, R]:
        folder, found = self._folder / part, {}
        names = _json_files(folder) if ids is None else [self._path(part, name).name for name in ids]
        for name in sorted(names):
            # Plain strings: with thousands of files, making a Path for each takes longer than reading it.
            file = f"{folder}{os.sep}{name}"
            try:
                with open(file, "rb", buffering=0) as opened:  # noqa: PTH123
                    content = opened.read()
            except FileNotFoundError:
                continue
            if file not in self._parsed or self._parsed[file][0] != content:
                self._parsed[file] = content, parse(_json_or_none(content), file)
            found[file] = self._parsed[file][1]
        return found


def _json_files(folder: Path) -> list[str]:
    return fnmatch.filter(os.listdir(folder), "*.json") if folder.is_dir() else []  # noqa: PTH208


def _json_or_none(content: bytes) -> Any:
    try:
        return json.loads(content)
    except ValueError:
        return None


class ServerStore(Store):
    """Keeps a bank on a Qdrant server, whose points are the only copy of its cases and track records."""

    def __init__(self, url: str, api_key: str | None, prefix: str = PREFIX) -> None:
        """Every collection of the bank has a name that starts with `prefix`."""
        self._url, self._api_key, self.prefix = url, api_key, prefix
        self.location = without_secrets(url)
        self._tracks, self._embedders = f"{prefix}_tracks", f"{prefix}_embedders"

    @contextmanager
    def open(self) -> Iterator["QdrantClient"]:
        from qdrant_client import QdrantClient
        from qdrant_client.http.exceptions import ApiException, UnexpectedResponse

        try:
            # It warns of a key sent over plain HTTP, which is how compose reaches its own server.
            with warnings.catch_warnings(action="ignore"):
                # This is the port of a URL that names none. The client would take 6333 for HTTPS too.
                port = 443 if self._url.lower().startswith("https:") else 6333
                client = QdrantClient(
                    url=self._url, port=port, api_key=self._api_key, timeout=30, check_compatibility=False
                )
        except ValueError:
            raise InputError(
                f"--bank or QDRANT_URL is not a URL: {self.location!r}. Write http://localhost:6333."
            ) from None
        try:
            with closing(client):
                yield client
        except (ApiException, json.JSONDecodeError) as error:
            if isinstance(error, UnexpectedResponse) and error.status_code in (401, 403):
                raise InputError(f"The Qdrant server at {self.location} refused the key. Set QDRANT_API_KEY.") from None
            raise InputError(
                f"Cannot use the Qdrant server at {self.location} ({one_line(error, 120)}). "
                "Start it, or leave out --bank and unset QDRANT_URL to use the embedded bank."
            ) from None

    def admit(self, embedder: str, collection: str | None = None) -> None:
        """The first client to store a vector sets the embedder, whose exact name a collection's name does not keep."""
        with self.open() as client:
            collections, entries = points.collections(client, self.prefix), points.scroll(client, self._embedders)
            names = sorted(entry["name"] for entry in entries.values() if entry["collection"] in collections)
            if names and embedder not in names:
                raise InputError(
                    f"The case bank at {self.location} is embedded with {' or '.join(map(repr, names))}, and this "
                    f"client uses {embedder!r}. Pass the bank's embedder with --embedder, or use another --bank."
                )
        if collection:
            self._put(self._embedders, {collection: {"collection": collection, "name": embedder}})

    def records(self, ids: Collection[str] | None = None) -> list[Case]:
        """Any client can read the cases, whatever its embedder, so that a bank can be exported."""
        cases: dict[str, Case] = {}
        wanted = None if ids is None else [points.point_id(name) for name in ids]
        with self.open() as client:
            for collection in points.collections(client, self.prefix):
                for payload in points.scroll(client, collection, wanted).values():
                    if "passage" not in payload and payload.get("origin") != "shipped":
                        case = parse_case(payload, f"{payload.get('id')!r} at {self.location}")
                        cases.setdefault(case.id, case)
        return [cases[name] for name in sorted(cases)]

    def tracks(self) -> list[TrackRecord]:
        with self.open() as client:
            payloads = points.scroll(client, self._tracks).values()
        found = [parse_track(payload, f"{payload.get('id')!r} at {self.location}") for payload in payloads]
        return sorted(found, key=lambda track: track.id)

    def write(self, cases: Sequence[Case], tracks: Sequence[TrackRecord]) -> None:
        """Only the track records are left to write, because the index has stored the cases."""
        self._put(self._tracks, {track.id: track.model_dump(mode="json") for track in tracks})

    def erase(self, ids: Collection[str]) -> None:
        with self.open() as client:
            points.drop(client, [*points.collections(client, self.prefix), self._tracks], ids)

    def _put(self, collection: str, payloads: dict[str, points.Payload]) -> None:
        """These points are never searched, so one number stands in for a vector and no embedder is needed."""
        with self.open() as client:
            points.upsert(client, collection, [(points.point_id(name), [1.0], p) for name, p in payloads.items()])
