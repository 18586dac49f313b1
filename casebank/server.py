"""A bank on a Qdrant server, whose points are the only copy of its cases and track records."""

import contextlib
from collections.abc import Collection, Sequence
from typing import Any

from qdrant_client import QdrantClient, models

from dsagent.casebank import points
from dsagent.casebank.case import Case
from dsagent.casebank.index import Index
from dsagent.casebank.parsing import parse_case, parse_track
from dsagent.casebank.stores import Store
from dsagent.casebank.track import TrackRecord
from dsagent.runtime.errors import InputError


class ServerShelf:
    """The first client to store a vector sets the embedder."""

    def __init__(self, store: Store, index: Index) -> None:
        self._store, self._index = store, index
        self._tracks, self._embedders = f"{index.prefix}_tracks", f"{index.prefix}_embedders"

    def locked(self) -> contextlib.AbstractContextManager[object]:
        return contextlib.nullcontext()

    def check_embedder(self) -> None:
        ours = self._index.embedder.name
        with self._store.open() as client:
            collections = self._index.collections(client)
            entries = points.scroll(client, self._embedders).values()
        names = sorted(entry["name"] for entry in entries if entry["collection"] in collections)
        if not names or ours in names:
            return
        theirs = " or ".join(map(repr, names))
        raise InputError(
            f"The case bank at {self._store.location} is embedded with {theirs}, and this client uses {ours!r}. "
            "Pass the bank's embedder with --embedder, or use another --bank."
        )

    def claim(self) -> None:
        """Notes the embedder's exact name, which its collection's name does not keep."""
        self.check_embedder()
        entry = {"collection": self._index.collection, "name": self._index.embedder.name}
        with self._store.open() as client:
            self._put(client, self._embedders, {self._index.collection: entry})

    def records(self, ids: Collection[str] | None = None) -> list[Case]:
        """Any client can read them, whatever its embedder, so that a bank can be exported."""
        cases: dict[str, Case] = {}
        wanted = None if ids is None else points.among([points.point_id(name) for name in ids])
        with self._store.open() as client:
            for collection in self._index.collections(client):
                for payload in points.scroll(client, collection, wanted).values():
                    if "passage" not in payload and payload.get("origin") != "shipped":
                        case = parse_case(payload, f"{payload.get('id')!r} at {self._store.location}")
                        cases.setdefault(case.id, case)
        return [cases[name] for name in sorted(cases)]

    def tracks(self) -> list[TrackRecord]:
        with self._store.open() as client:
            payloads = points.scroll(client, self._tracks).values()
        found = [parse_track(payload, f"{payload.get('id')!r} at {self._store.location}") for payload in payloads]
        return sorted(found, key=lambda track: track.id)

    def write(self, cases: Sequence[Case], tracks: Sequence[TrackRecord]) -> None:
        if cases:
            self.claim()
            self._index.add(cases)
        with self._store.open() as client:
            if cases:
                self._index.drop(client, self._index.collections(client)[1:], [case.id for case in cases])
            if tracks:
                self._put(client, self._tracks, {track.id: track.model_dump(mode="json") for track in tracks})

    def erase(self, ids: Collection[str]) -> None:
        with self._store.open() as client:
            self._index.drop(client, [*self._index.collections(client), self._tracks], ids)

    def _put(self, client: QdrantClient, collection: str, payloads: dict[str, dict[str, Any]]) -> None:
        """These are never searched, so one number stands in for a vector and no embedder is needed."""
        new = [
            models.PointStruct(id=points.point_id(name), vector=[1.0], payload=payload)
            for name, payload in payloads.items()
        ]
        points.upsert(client, collection, new, 1)
