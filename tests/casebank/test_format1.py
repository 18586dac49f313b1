"""What version 0.1 wrote, in format1/, must open whole."""

import json
import shutil
from pathlib import Path

from qdrant_client import QdrantClient, models

from dsagent.agents.history import History
from dsagent.casebank.bank import CaseBank
from dsagent.casebank.case import CASE_FORMAT
from dsagent.casebank.stores import FolderStore, ServerStore
from dsagent.orchestration.flow import next_speaker
from dsagent.orchestration.runs.result import Result, summarise_run
from dsagent.orchestration.runs.run_folder import RunFolder
from support import WordEmbedder, holds, rest_api

OLD = Path(__file__).parent / "format1"
RETAINED = "retained-77cefb35e2"
WRITTEN = json.loads((OLD / f"bank/cases/{RETAINED}.json").read_text())


def test_a_folder(tmp_path):
    bank = CaseBank(FolderStore(shutil.copytree(OLD / "bank", tmp_path / "old")), WordEmbedder(), [])
    (hit,) = bank.search("regression")
    assert holds(hit.case.model_dump(mode="json"), WRITTEN)
    assert bank.track_records() == []


def test_a_transcript_and_its_result():
    history = RunFolder(OLD / "run").history()
    lines = [json.loads(line) for line in (OLD / "run/transcript.jsonl").read_text().splitlines()]
    assert holds([message.model_dump(mode="json") for message in history.messages], lines)
    speakers = [next_speaker(History(history.messages[:n])) for n in range(1, len(lines))]
    assert speakers == [line["source"] for line in lines[1:]]
    assert summarise_run(history, "completed") == Result.model_validate_json((OLD / "run/result.json").read_text())


def test_a_server_gives_its_cases_in_the_current_format():
    local, written = QdrantClient(":memory:"), json.loads((OLD / "server.json").read_text())
    name = "dsagent-other-words"
    local.create_collection(name, models.VectorParams(size=256, distance=models.Distance.COSINE))
    local.upsert(name, [models.PointStruct(**point) for point in written[name]])
    with rest_api("key", local) as url:
        bank = CaseBank(ServerStore(url, "key"), WordEmbedder("other/words"), [])
        bank.check()
        assert RETAINED in [hit.case.id for hit in bank.search("regression")]
        assert holds(bank.get(RETAINED).model_dump(mode="json"), WRITTEN)
        assert (WRITTEN["format"], bank.get(RETAINED).format) == (1, CASE_FORMAT)
