"""Reads the result of a run from its folder, whether the run is finished, live or stopped."""

import json
from pathlib import Path

from dsagent.agents.messages import Finished
from dsagent.orchestration.runs.result import RESULT_FORMAT, Result, summarise_run
from dsagent.orchestration.runs.transcript import LOCK, is_live, read_run, refuse_links
from dsagent.runtime.errors import InputError


def read_result(run: Path) -> Result:
    """A run whose process has gone without a word is reported as interrupted."""
    refuse_links(run, (run / "result.json", run / LOCK))
    result = _as_written(run)
    if result.status == "running" and not ((run / "result.json").exists() and is_live(run)):
        # The run may have ended well since its result was read.
        result = _as_written(run)
        if result.status == "running":
            return result.model_copy(update={"status": "interrupted"})
    return result


def _as_written(run: Path) -> Result:
    try:
        values = json.loads((run / "result.json").read_bytes())
        if values["format"] > RESULT_FORMAT:
            raise InputError(f"{run} was written by a newer dsagent. Upgrade to read it.")
        return Result.model_validate(values)
    except (OSError, ValueError, LookupError, TypeError):
        history = read_run(run)
        return summarise_run(history, "completed" if history.all(Finished) else "running")
