"""Qdrant's points: how cases are laid out in them, and the few calls that the index and the server share."""

import uuid
from collections.abc import Collection, Sequence
from typing import Any

from qdrant_client import QdrantClient, models
from qdrant_client.http.exceptions import UnexpectedResponse

from dsagent.casebank.case import Case

BATCH = 1000
"""Points in a request. Of 384 numbers each, they stay well under a server's limit of 32 MB."""


def point_id(name: str) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_OID, name))


def ids_of(case: Case, passages: int) -> list[str]:
    """A server may also hold the shipped cases of a colleague's other version, so those go by their content."""
    digest = case.digest if case.origin == "shipped" or passages > 1 else ""
    first = point_id(digest if case.origin == "shipped" else case.id)
    return [first, *(point_id(f"{digest}/{number}") for number in range(1, passages))]


def payload_of(case: Case, passage: int) -> dict[str, Any]:
    """The first point holds the case, and the others name it."""
    whole = case.model_dump(mode="json")
    return {**{key: whole[key] for key in ("format", "id", "origin")}, "passage": passage} if passage else whole


def among(ids: Collection[str]) -> models.Filter:
    """Our only filter. Qdrant Cloud refuses one on a field of the payload, unless that field has an index."""
    return models.Filter(must=[models.HasIdCondition(has_id=list(ids))])


def scroll(
    client: QdrantClient, collection: str, wanted: models.Filter | None = None, at_once: int = BATCH
) -> dict[str, dict[str, Any]]:
    """The payloads, by point."""
    if not client.collection_exists(collection):
        return {}
    points, offset = client.scroll(collection, wanted, limit=at_once)
    while offset is not None:
        more, offset = client.scroll(collection, wanted, limit=at_once, offset=offset)
        points += more
    return {str(point.id): point.payload or {} for point in points}


def upsert(client: QdrantClient, collection: str, points: Sequence[models.PointStruct], size: int) -> None:
    if not client.collection_exists(collection):
        try:
            client.create_collection(collection, models.VectorParams(size=size, distance=models.Distance.COSINE))
        except UnexpectedResponse:
            # A colleague may have made it in the same moment.
            if not client.collection_exists(collection):
                raise
    for start in range(0, len(points), BATCH):
        client.upsert(collection, list(points[start : start + BATCH]))


def delete(client: QdrantClient, collection: str, ids: Collection[str]) -> None:
    if ids:
        client.delete(collection, models.PointIdsList(points=list(ids)))
