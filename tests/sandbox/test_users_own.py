"""A sandbox neither changes the user's files nor trips over their Docker configuration."""

import base64
import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import docker
import pytest

from dsagent.sandbox import images, weights

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="it needs file modes and shell scripts")


@pytest.mark.parametrize("mode", [0o600, 0o400, 0o640, 0o444, 0o664, 0o755])
def test_sharing_a_model_leaves_its_files_as_they_were(monkeypatch, tmp_path, mode):
    monkeypatch.setattr(weights, "folder", lambda: tmp_path / "pretrained")
    (own := tmp_path / "mine/model.safetensors").parent.mkdir()
    own.write_text("weights")
    own.chmod(mode)
    weights.add("our/model", own.parent)
    (shared,) = weights.place_of("our/model").rglob(own.name)
    assert own.stat().st_mode & 0o777 == mode
    assert (shared.read_text(), shared.stat().st_mode & 0o444) == ("weights", 0o444)


class Engine(BaseHTTPRequestHandler):
    """It has no image, and builds whatever it is sent."""

    def do_GET(self):
        self.send_error(404, explain="No such image")

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.server.logins = json.loads(base64.urlsafe_b64decode(self.headers["X-Registry-Config"]))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b'{"stream": "Successfully built"}')

    def log_message(self, *_):
        pass


@pytest.mark.filterwarnings("ignore:docker-credential")
@pytest.mark.parametrize("config", [{"credsStore": "stale"}, {"credHelpers": {"registry.invalid": "stale"}}])
@pytest.mark.parametrize("helper", [None, "exit 1", "echo not JSON"])
def test_a_broken_credential_helper_does_not_stop_the_build(monkeypatch, tmp_path, config, helper):
    login = {"auth": base64.b64encode(b"ada:made-up").decode()}
    (tmp_path / "config.json").write_text(json.dumps(config | {"auths": {"mirror.invalid": login}}))
    if helper:
        (tmp_path / "docker-credential-stale").write_text(f"#!/bin/sh\n{helper}\n")
        (tmp_path / "docker-credential-stale").chmod(0o755)
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path))
    with HTTPServer(("127.0.0.1", 0), Engine) as engine:
        threading.Thread(target=engine.serve_forever, args=(0.01,), daemon=True).start()
        try:
            images.built_image(docker.DockerClient(f"tcp://127.0.0.1:{engine.server_port}", version="1.41"), print)
        finally:
            engine.shutdown()
    assert engine.logins["mirror.invalid"]["username"] == "ada"
