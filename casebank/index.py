"""One embedder's vectors of the cases, in a Qdrant collection. A case is embedded when it is first wanted."""

import re
import sys
import threading
from collections.abc import Callable, Collection, Sequence

from qdrant_client import QdrantClient, models

from dsagent.casebank import passages, points
from dsagent.casebank.case import Case, Hit
from dsagent.casebank.embedding import Embedder
from dsagent.casebank.stores import PREFIX, FolderStore, ServerStore, Store

TEXTS_AT_ONCE = 32
LONGEST_FILTER = 300

Places = dict[str, tuple[Case, int]]
"""By point, its case and the number of its passage."""


class Index:
    def __init__(self, store: Store, embedder: Embedder) -> None:
        self._store, self.embedder = store, embedder
        self.prefix = store.prefix if isinstance(store, ServerStore) else PREFIX
        # Vectors of two embedders cannot be compared, so each has its own collection.
        self.collection = f"{self.prefix}-" + re.sub(r"\W+", "-", embedder.name)
        self._embedding = threading.Lock()

    def collections(self, client: QdrantClient) -> list[str]:
        """Of every embedder, this one's first."""
        names = [c.name for c in client.get_collections().collections if c.name.startswith(f"{self.prefix}-")]
        return sorted(names, key=lambda name: (name != self.collection, name))

    def embed(self, texts: list[str], progress: Callable[[str], None] = lambda text: None) -> list[list[float]]:
        vectors: list[list[float]] = []
        for start in range(0, len(texts), TEXTS_AT_ONCE):
            progress(f"embedding cases, {start} of {len(texts)} passages")
            with self._embedding:
                vectors += self.embedder.embed(texts[start : start + TEXTS_AT_ONCE])
        return vectors

    def lacking(self, cases: Sequence[Case], is_copy: bool) -> list[Case]:
        """Those to embed. A point that differs from its case is stale only where the index is a mere copy."""
        with self._store.open() as client:
            return self._lacking(client, _places(cases), is_copy)

    def _lacking(self, client: QdrantClient, places: Places, is_copy: bool) -> list[Case]:
        # The embedded client sorts all its points for each page.
        held = points.scroll(client, self.collection, at_once=sys.maxsize if is_copy else points.BATCH)
        lacking = {
            id(case): case
            for point, (case, number) in places.items()
            if point not in held or (is_copy and not number and held[point] != points.payload_of(case, 0))
        }
        return list(lacking.values())

    def add(self, cases: Sequence[Case], progress: Callable[[str], None] = lambda text: None) -> None:
        if not cases:
            return
        places, texts = list[tuple[str, Case, int]](), list[str]()
        for case in cases:
            texts += (keys := passages.keys(case))
            places += [(point, case, number) for number, point in enumerate(points.ids_of(case, len(keys)))]
        # Embedding is slow, so the store is not held meanwhile.
        vectors = self.embed(texts, progress)
        new = [
            models.PointStruct(id=point, vector=vector, payload=points.payload_of(case, number))
            for (point, case, number), vector in zip(places, vectors, strict=True)
        ]
        with self._store.open() as client:
            points.upsert(client, self.collection, new, len(vectors[0]))
            own = {case.id for case in cases if case.origin != "shipped"}
            self.drop(client, [self.collection], own, but={point for point, _, _ in places})

    def drop(
        self, client: QdrantClient, collections: list[str], ids: Collection[str], but: Collection[str] = ()
    ) -> None:
        """Deletes the points of these cases of the user's."""
        for name in collections if ids else []:
            held = points.scroll(client, name)
            own = {
                point for point, payload in held.items() if payload["id"] in ids and payload.get("origin") != "shipped"
            }
            points.delete(client, name, own - set(but))

    def prune(self, shipped: Sequence[Case], own: Callable[[], Sequence[Case]]) -> None:
        """Deletes from a folder's index what no file backs, and the shipped cases of other versions."""
        with self._store.open() as client:
            names = {case.id for case in own()}
            current = {points.ids_of(case, 1)[0] for case in shipped}
            gone = [
                point
                for point, payload in points.scroll(client, self.collection).items()
                if (current and point not in current if payload["origin"] == "shipped" else payload["id"] not in names)
            ]
            points.delete(client, self.collection, gone)

    def nearest(
        self, query: str, cases: Sequence[Case], limit: int, complete: Callable[[], None] | None = None
    ) -> list[Hit]:
        """A case is as near as its nearest passage. `complete` is called if any of the cases is lacking."""
        (vector,), places = self.embed([query]), _places(cases)
        # Opening a large folder's index takes seconds, so one visit does when it is up to date.
        with self._store.open() as client:
            if not (complete and self._lacking(client, places, is_copy=isinstance(self._store, FolderStore))):
                return self._nearest(client, vector, places, limit)
        complete()
        with self._store.open() as client:
            return self._nearest(client, vector, places, limit)

    def _nearest(self, client: QdrantClient, vector: list[float], places: Places, limit: int) -> list[Hit]:
        # The embedded client goes through a filter's ids for each point, so a long filter is applied here.
        is_filtered = len(places) <= LONGEST_FILTER or isinstance(self._store, ServerStore)
        wanted = points.among(places) if is_filtered else None
        later_passages = sum(number > 0 for _, number in places.values())
        most = limit + later_passages + (0 if is_filtered else client.count(self.collection).count - len(places))
        found = client.query_points(self.collection, vector, query_filter=wanted, limit=most, with_payload=False)
        hits: dict[str, tuple[Case, float, list[int]]] = {}
        for point in found.points:
            if place := places.get(str(point.id)):
                hits.setdefault(place[0].id, (place[0], point.score, []))[2].append(place[1])
        return [Hit(case=case, similarity=score, passages=tuple(order)) for case, score, order in hits.values()][:limit]


def _places(cases: Sequence[Case]) -> Places:
    return {
        point: (case, number)
        for case in cases
        for number, point in enumerate(points.ids_of(case, len(passages.keys(case))))
    }
