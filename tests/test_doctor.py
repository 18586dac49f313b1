from dsagent import doctor
from support import ScriptedModel, chat_endpoint


def test_the_doctor_tries_all_three_and_names_each_remedy(dsagent, sandbox, dead_url, monkeypatch):
    with chat_endpoint(ScriptedModel()) as url:
        status, shown, _ = dsagent("doctor", "--model", "m", "--base-url", url)
    assert (status, shown.count(" ok: ")) == (0, 3), shown
    monkeypatch.setattr(doctor, "_SCRIPT", doctor._SCRIPT.replace("predict(X)", "predict(X) + 1"))
    with chat_endpoint(ScriptedModel(doctor=["Hello!"])) as url:
        status, shown, _ = dsagent("doctor", "--model", "m", "--base-url", url, "--bank", dead_url)
    assert (status, shown.count(" FAILED: ")) == (1, 3)
    assert all(words in shown for words in ("--sandbox", "Qdrant server", "instruction-tuned"))
