"""Lays cases out as Qdrant points, and makes the calls that the index and the stores share.

qdrant-client takes a second to import, and a replay from a folder does without it, so it is imported on use.
"""

import uuid
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Any

from dsagent.casebank.case import Case

if TYPE_CHECKING:
    from qdrant_client import QdrantClient, models

Payload = dict[str, Any]
Point = tuple[str, list[float], Payload]
"""A point has an id, a vector and a payload."""

BATCH = 1000
"""A request holds this many points. With 384 numbers each, they stay well under a server's limit of 32 MB."""


def point_id(name: str) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_OID, name))


def ids_of(case: Case, passages: int) -> list[str]:
    """A server may also hold the shipped cases of a colleague's other version, so those go by their content."""
    digest = case.digest if case.origin == "shipped" or passages > 1 else ""
    first = point_id(digest if case.origin == "shipped" else case.id)
    return [first, *(point_id(f"{digest}/{number}") for number in range(1, passages))]


def payload_of(case: Case, passage: int) -> Payload:
    """The first point holds the case, and the others name it."""
    whole = case.model_dump(mode="json")
    return {**{key: whole[key] for key in ("format", "id", "origin")}, "passage": passage} if passage else whole


def among(ids: Collection[str] | None) -> "models.Filter | None":
    """Makes our only filter. Qdrant Cloud refuses one on a field of the payload, unless that field has an index."""
    from qdrant_client import models

    return None if ids is None else models.Filter(must=[models.HasIdCondition(has_id=list(ids))])


def collections(client: "QdrantClient", prefix: str) -> list[str]:
    """Lists a bank's collections of cases, of which there is one for each embedder."""
    return sorted(c.name for c in client.get_collections().collections if c.name.startswith(f"{prefix}-"))


def scroll(
    client: "QdrantClient", collection: str, ids: Collection[str] | None = None, at_once: int = BATCH
) -> dict[str, Payload]:
    """Returns the payload of each point, or of each point with one of these ids."""
    if not client.collection_exists(collection):
        return {}
    points, offset = client.scroll(collection, among(ids), limit=at_once)
    while offset is not None:
        more, offset = client.scroll(collection, among(ids), limit=at_once, offset=offset)
        points += more
    return {str(point.id): point.payload or {} for point in points}


def upsert(client: "QdrantClient", collection: str, points: Sequence[Point]) -> None:
    from qdrant_client import models
    from qdrant_client.http.exceptions import UnexpectedResponse

    if points and not client.collection_exists(collection):
        shape = models.VectorParams(size=len(points[0][1]), distance=models.Distance.COSINE)
        try:
            client.create_collection(collection, shape)
        except UnexpectedResponse:
            # A colleague may have made it in the same moment.
            if not client.collection_exists(collection):
                raise
    new = [models.PointStruct(id=point, vector=vector, payload=payload) for point, vector, payload in points]
    for start in range(0, len(new), BATCH):
        client.upsert(collection, new[start : start + BATCH])


def drop(client: "QdrantClient", names: Sequence[str], ids: Collection[str], but: Collection[str] = ()) -> None:
    """Deletes the points of the user's cases with these ids from the named collections."""
    for name in names if ids else ():
        held = scroll(client, name)
        own = {point for point, payload in held.items() if payload["id"] in ids and payload.get("origin") != "shipped"}
        if gone := own - set(but):
            client.delete(name, [*gone])
