"""Takes in the files that are dropped on the page, and hands out those that it has made."""

import os
import re
import shutil
import time
import uuid
from pathlib import Path

from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Route

from dsagent.runtime.errors import InputError
from dsagent.web.launching import DAY
from dsagent.web.routing import FieldError, Routes, Visit, refusal
from dsagent.web.shelf import OWN, Shelf

MOST_MB = 1000
MOST_BYTES = MOST_MB * 10**6
KEPT, PASSING = "uploads", f"{OWN}/files"
"""A run needs its data for as long as it may be resumed or continued. Other files pass after a day."""

routes = Routes()


def new_folder(shelf: Shelf, place: str = PASSING) -> Path:
    for old in shelf.inside(PASSING).glob("*"):
        if old.lstat().st_mtime < time.time() - DAY:
            shutil.rmtree(old, ignore_errors=True)
    (folder := shelf.inside(place, uuid.uuid4().hex[:8])).mkdir(parents=True)
    return folder


def key_of(path: Path) -> str:
    return f"{path.parent.name}/{path.name}"


def find(shelf: Shelf, key: str, place: str = PASSING, field: str = "data") -> Path:
    if not (key and os.path.isfile(path := shelf.inside(place, key))):  # noqa: PTH113 (is_file raises for a long name)
        raise FieldError(field, "The file is no longer there. Drop it again." if key else "Drop a file first.")
    return path


def without_folders(message: str, dropped: Path) -> str:
    """A person knows this file, and those that were dropped beside it, by their names alone."""
    return re.sub(rf"{re.escape(str(dropped.parent.parent))}/\w+/", "", message)


async def upload(request: Request) -> Response:
    """The body is the file itself. The guard holds it to MOST_BYTES."""
    stem, dot, ending = re.sub(r"[^\w.() +-]", "_", request.query_params.get("name", "")).lstrip(". -").partition(".")
    folder = None
    try:
        folder = new_folder(request.app.state.shelf, KEPT if "keep" in request.query_params else PASSING)
        # A folder that holds a file of this name is taken for a run.
        stem = "transcripts" if stem.lower() == "transcript" else stem[:40] or "data"
        with (path := folder / f"{stem}{dot}{ending[-15:]}").open("xb") as file:
            async for piece in request.stream():
                file.write(piece)
        if not path.stat().st_size:
            raise InputError(f"{path.name} is empty. Drop a file that holds a table.")
    except Exception as error:
        if folder:
            shutil.rmtree(folder, ignore_errors=True)
        if isinstance(error, ClientDisconnect):
            raise
        return refusal(error)
    return JSONResponse({"key": key_of(path)})


routes.append(Route("/files", upload, methods=["POST"]))


@routes.view("/files/{key:path}")
def download(visit: Visit) -> Response:
    path = find(visit.shelf, visit.path["key"])
    return FileResponse(path, filename=path.name, media_type="application/octet-stream")
