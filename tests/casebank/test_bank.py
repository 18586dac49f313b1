"""One contract for every store: the embedded one, a stand-in for the REST API, and a real server at QDRANT_URL."""

import shutil
import subprocess
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from dsagent.casebank import index, stores
from dsagent.casebank.bank import CaseBank
from dsagent.casebank.case import Case
from dsagent.casebank.embedding import SentenceEmbedder, identify
from dsagent.casebank.passages import excerpt
from dsagent.casebank.stores import FolderStore, ServerStore
from dsagent.runtime.errors import InputError
from dsagent.runtime.formats.files import write_atomically
from support import WordEmbedder, rest_api, track


def case(name, text, origin="shipped", banks=("insight",), kinds=("tabular_regression",), **more):
    return Case(id=name, title=name, text=text, banks=banks, kinds=kinds, origin=origin, author="test", **more)


SHIPPED = [
    case("trees", "boosted trees for house prices", banks=("solution",)),
    case("logs", "skewed house prices", needs=("skewed",)),
    case("weights", "rare fraud class", kinds=("tabular_classification",)),
]


@pytest.fixture(params=["embedded", "stand-in", "server"])
def store(request, tmp_path, qdrant_settings):
    if request.param == "embedded":
        yield FolderStore(tmp_path)
    elif request.param == "stand-in":
        with rest_api("key") as url:
            yield ServerStore(url, "key")
    else:
        if not qdrant_settings["QDRANT_URL"]:
            pytest.skip("no Qdrant server: QDRANT_URL is not set")
        server = ServerStore(*qdrant_settings.values(), prefix=f"test{uuid.uuid4().hex}")
        yield server
        with server.open() as client:
            for collection in client.get_collections().collections:
                if collection.name.startswith(server.prefix):
                    client.delete_collection(collection.name)


@pytest.fixture
def open_bank(store):
    """Opens the same bank afresh at each call."""
    return lambda shipped=SHIPPED, embedder="words": CaseBank(store, WordEmbedder(embedder), shipped)


def found(bank, query="house prices", **filters):
    return [hit.case.id for hit in bank.search(query, **filters)]


def test_search_orders_by_cosine_and_filters(open_bank):
    bank = open_bank()
    hits = bank.search("logs skewed house prices")
    assert [hit.case.id for hit in hits] == ["logs", "trees", "weights"]
    assert hits[0].similarity == pytest.approx(1, abs=1e-4)
    assert found(bank, kind="tabular_classification") == ["weights"]
    assert found(bank, traits=["small"]) == ["trees", "weights"]
    assert found(bank, traits=["skewed"], without=["trees"], limit=1) == ["logs"]
    assert [hit.case.id for hit in bank.search("prices", bank="solution")] == ["trees"]


def test_a_retained_case_is_in_both_banks_for_later_runs(open_bank):
    own = case("own", "wine quality", "retained", banks=("insight", "solution"))
    open_bank().put(own)
    later = open_bank()
    assert later.get("own") == own
    for name in ("insight", "solution"):
        assert later.search("wine quality", bank=name)[0].case == own


def test_putting_again_leaves_one_case(open_bank):
    bank = open_bank()
    assert bank.put(case("own", "first", "retained"))
    assert bank.put(case("own", "second", "retained"))
    assert not bank.put(case("own", "third", "retained"), replaces=lambda earlier: earlier.text != "second")
    assert [c.text for c in bank.cases() if c.id == "own"] == ["second"]
    assert found(bank).count("own") == 1


def test_a_new_release_sees_only_its_own_shipped_cases(open_bank):
    open_bank().prepare()
    hits = open_bank([case("trees", "reworded")]).search("trees")
    assert [hit.case.text for hit in hits] == ["reworded"]


def test_a_search_embeds_only_the_cases_that_it_could_find(open_bank):
    bank = open_bank()
    assert found(bank, kind="text_regression") == []
    assert bank.embedder.seen == []
    found(bank, "fraud", kind="tabular_classification")
    assert bank.embedder.seen == ["fraud", "weights. rare fraud class"]


def test_a_long_case_is_found_once_by_its_best_passage(open_bank):
    filler = "\n\n".join(f"Paragraph {n} goes on. " * 30 for n in range(12))
    long = case("long", f"{filler}\n\n# Trick\n\n{'adversarial validation ' * 20}\n\n{filler}", "added")
    open_bank().put(long)
    bank = open_bank()
    hits = bank.search("adversarial validation", limit=3)
    assert (hits[0].case, len({hit.case.id for hit in hits})) == (long, 3)
    assert hits[0].similarity > 0.9
    assert excerpt(hits[0], 1500).startswith("# Trick")
    assert len(excerpt(hits[0], 1500)) <= 1500
    assert bank.cases() == [*SHIPPED, long]

    bank.put(case("long", "cut short", "added"))
    assert all(hit.similarity < 0.1 for hit in bank.search("adversarial validation"))


def test_removing_leaves_no_copy_and_is_all_or_nothing(open_bank, store):
    bank = open_bank()
    bank.put(case("own", "secret sauce\n\n" * 200, "added"))
    bank.remember(track("task-1", trees=1.0))
    bank.prepare()
    for ids, words in ((["own", "onw"], "Did you mean 'own'"), (["own", "trees"], "--no-shipped-cases")):
        with pytest.raises(InputError, match=words):
            bank.remove(ids)
    assert "own" in found(bank)
    bank.remove(["own", "task-1"])
    assert (open_bank().cases(), open_bank().track_records()) == (SHIPPED, [])
    with store.open() as client:
        name = f"{getattr(store, 'prefix', 'dsagent')}-words"
        assert sorted(point.payload["id"] for point in client.scroll(name)[0]) == ["logs", "trees", "weights"]


def test_a_task_has_one_track_record_which_needs_no_embedder(open_bank):
    bank = open_bank()
    bank.remember(track("task-1", updated="1", trees=1.0, linear=1.2))
    bank.remember(track("task-1", updated="2", trees=1.1, forest=1.0))
    (record,) = open_bank().track_records()
    assert {o.case: o.error for o in record.solutions} == {"trees": 1.1, "linear": 1.32, "forest": 1.0}
    assert bank.embedder.seen == []
    assert bank.cases() == SHIPPED


def test_a_server_refuses_another_embedder_and_a_folder_takes_any(open_bank, store):
    own = case("own", "wine", "retained")
    open_bank(embedder="team/words").put(own)
    for name in ("other/words", "team-words"):
        other = open_bank(embedder=name)
        if isinstance(store, FolderStore):
            assert found(other, "wine")[0] == "own"
            continue
        for use in (CaseBank.check, found, lambda bank: bank.put(case("new", "beer", "retained"))):
            with pytest.raises(InputError, match=f"embedded with 'team/words', and this client uses '{name}'"):
                use(other)
    assert open_bank(embedder="team/words").cases() == [*SHIPPED, own]


def test_a_folder_gets_all_of_a_batch_or_none(tmp_path, monkeypatch):
    def fill_up(path, text):
        if "second" in text:
            raise OSError(28, "No space left on device")
        write_atomically(path, text)

    monkeypatch.setattr(stores, "write_atomically", fill_up)
    bank = CaseBank(FolderStore(tmp_path), WordEmbedder(), [])
    with pytest.raises(InputError, match="No space left"):
        bank.put_all([case("a", "first", "added"), case("b", "second", "added")], [], lambda *_: True)
    with pytest.raises(InputError, match="cannot name a file"):
        bank.put(case("../a", "first", "added"))
    assert not list(tmp_path.rglob("a.*"))


def test_an_embedder_in_a_folder_is_known_by_its_weights(tmp_path):
    for name, weights in (("here", b"1"), ("there", b"1"), ("tuned", b"2")):
        (tmp_path / name).mkdir()
        (tmp_path / name / "model.safetensors").write_bytes(weights)
    here, there, tuned = (identify(str(tmp_path / name))[0] for name in ("here", "there", "tuned"))
    assert here == there != tuned


def test_cases_are_embedded_once(tmp_path):
    CaseBank(FolderStore(tmp_path), WordEmbedder(), SHIPPED).prepare()
    embedder = WordEmbedder()
    CaseBank(FolderStore(tmp_path), embedder, SHIPPED).search("query")
    assert embedder.seen == ["query"]


def test_a_lost_index_is_rebuilt_from_the_records(tmp_path):
    bank = CaseBank(FolderStore(tmp_path), WordEmbedder(), [])
    bank.put(case("own", "wine", "retained"))
    bank.prepare()
    shutil.rmtree(tmp_path / "index")
    assert found(CaseBank(FolderStore(tmp_path), WordEmbedder(), [])) == ["own"]
    (tmp_path / "cases" / "own.json").unlink()
    assert found(CaseBank(FolderStore(tmp_path), WordEmbedder(), [])) == []


@pytest.mark.parametrize("pattern", ["meta.json", "storage.sqlite"])
@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_damaged_index_is_rebuilt_with_every_case(tmp_path, pattern, kept):
    bank = CaseBank(FolderStore(tmp_path), WordEmbedder(), SHIPPED)
    bank.put(case("own", "wine", "retained"))
    bank.prepare()
    (file,) = tmp_path.rglob(pattern)
    data = file.read_bytes()
    file.write_bytes(data[: int(kept * len(data))] + b"damage")
    assert set(found(CaseBank(FolderStore(tmp_path), WordEmbedder(), SHIPPED))) == {"own", "trees", "logs", "weights"}


def test_an_embedder_whose_vectors_change_length_is_indexed_anew(tmp_path):
    bank = CaseBank(FolderStore(tmp_path), WordEmbedder(), [])
    bank.put(case("own", "wine", "retained"))
    bank.prepare()
    shorter = WordEmbedder()
    shorter.embed = lambda texts: [vector[:64] for vector in WordEmbedder().embed(texts)]
    assert found(CaseBank(FolderStore(tmp_path), shorter, [])) == ["own"]


def test_runs_can_share_the_embedded_bank(tmp_path):
    program = f"""
import sys
from pathlib import Path
from dsagent.casebank.case import Case
from support import CaseBank, FolderStore, WordEmbedder
bank = CaseBank(FolderStore(Path({str(tmp_path)!r})), WordEmbedder(), [])
print(flush=True)
input()
for number in range(8):
    name = sys.argv[1] + str(number)
    bank.put(Case.model_validate_json({case("own", "wine", "retained").model_dump_json()!r}.replace("own", name)))
    assert name in [hit.case.id for hit in bank.search("wine", 50)]
"""
    options = {"cwd": Path(__file__).parents[1], "stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    runs = [subprocess.Popen([sys.executable, "-c", program, name], **options) for name in "ab"]
    for run in runs:
        run.stdout.readline()
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda run: run.communicate(b"\n"), runs))
    assert [run.returncode for run in runs] == [0, 0]
    assert len(found(CaseBank(FolderStore(tmp_path), WordEmbedder(), []), limit=50)) == 16


@pytest.mark.parametrize(
    ("content", "words"), [('{"format": 99}', "newer dsagent"), ("{", "own.json is not a valid case")]
)
def test_a_record_that_cannot_be_read_is_named(tmp_path, content, words):
    (tmp_path / "cases").mkdir()
    (tmp_path / "cases" / "own.json").write_text(content)
    with pytest.raises(InputError, match=words):
        CaseBank(FolderStore(tmp_path), WordEmbedder()).cases()


def test_a_server_that_is_down_or_refuses_the_key(dead_url):
    with pytest.raises(InputError, match="unset QDRANT_URL"):
        CaseBank(ServerStore(dead_url, None), WordEmbedder()).cases()
    with rest_api("key") as url, pytest.raises(InputError, match="QDRANT_API_KEY"):
        CaseBank(ServerStore(url, "wrong"), WordEmbedder()).cases()


def test_the_real_embedder_finds_cases_by_meaning(tmp_path):
    cases = [case("gaps", "Flag the missing values."), case("calendar", "Add the weekday and month of each date.")]
    bank = CaseBank(FolderStore(tmp_path), SentenceEmbedder(print), [*SHIPPED, *cases])
    assert found(bank, "lots of empty cells and NaNs")[0] == "gaps"
    assert found(bank, "timestamps with a holiday pattern")[0] == "calendar"


def test_a_search_among_very_many_cases_finds_the_same_in_one_visit(tmp_path, monkeypatch):
    store, visits = FolderStore(tmp_path), []
    bank = CaseBank(store, WordEmbedder(), SHIPPED)
    bank.put(case("long", "\n\n".join(["house " * 140, "prices " * 120, "fraud " * 140]), origin="added"))
    bank.prepare()
    filtered = bank.search("skewed house prices", 2, without=["logs"])
    assert {hit.case.id for hit in filtered} == {"trees", "long"}
    monkeypatch.setattr(index, "LONGEST_FILTER", 0)
    monkeypatch.setattr(store, "open", lambda really=store.open: visits.append(1) or really())
    assert (bank.search("skewed house prices", 2, without=["logs"]), len(visits)) == (filtered, 1)


def test_an_open_bank_sees_a_file_that_was_edited_since(tmp_path):
    bank = CaseBank(FolderStore(tmp_path), WordEmbedder(), SHIPPED)
    bank.put(case("own", "rare house", origin="retained"))
    file = tmp_path / "cases/own.json"
    assert bank.search("own rare fraud", origin="retained")[0].case.text == "rare house"
    file.write_text(file.read_text().replace("house", "fraud"))
    (hit,) = bank.search("own rare fraud", origin="retained")
    assert (hit.case.text, hit.similarity) == ("rare fraud", pytest.approx(1))
