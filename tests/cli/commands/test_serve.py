import json
import signal
import socket
import subprocess
import sys
from types import SimpleNamespace

import httpx2
import pytest

from sparseface.cli import main
from sparseface.web import server
from tests.support.orl_faces import get_image_paths
from tests.web.clients import connect_to, post_images

SPARSEFACE_COMMAND = [sys.executable, "-c", "from sparseface.cli import main; main()"]


def run_command(*arguments):
    with pytest.raises(SystemExit) as exit_info:
        main(list(map(str, arguments)))
    return exit_info.value.code


@pytest.fixture
def start_serve(tmp_path, monkeypatch, capsys):
    """A function that runs `serve` on an idle loopback socket, and returns its host and token."""
    create_listener, hosts = server._create_listener, []

    def create_loopback_listener(host, port):
        hosts.append(host)
        return create_listener("127.0.0.1", 0)

    def run_serve(*options):
        assert run_command("serve", tmp_path / "g", "--json", *options) == 0
        return hosts[-1], json.loads(capsys.readouterr().out)["token"]

    monkeypatch.delenv("SPARSEFACE_TOKEN", raising=False)
    monkeypatch.setattr(server, "_create_listener", create_loopback_listener)
    monkeypatch.setattr(server.Server, "run", lambda self: self._socket.close())
    return run_serve


def test_default_host_is_loopback(start_serve):
    host, _ = start_serve()
    assert host == "127.0.0.1"


@pytest.mark.parametrize("options", [(), ("--token", ""), ("--host", "desk.test")])
def test_every_start_gets_a_new_random_token(start_serve, options):
    tokens = {start_serve(*options)[1] for _ in range(2)}
    assert len(tokens) == 2
    assert min(map(len, tokens)) >= 32


def test_token_is_read_from_the_environment(start_serve, monkeypatch):
    monkeypatch.setenv("SPARSEFACE_TOKEN", "secret")
    assert start_serve()[1] == "secret"


def test_port_in_use_is_reported(tmp_path, capsys):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        assert run_command("serve", tmp_path / "g", "--port", port) == 1
    assert f"port {port}" in capsys.readouterr().err


def test_server_sees_external_changes_and_logs_no_names(tmp_path):
    path = tmp_path / "new.gallery"
    command = [*SPARSEFACE_COMMAND, "serve", path, "--aligned", "--port", "0"]

    def get_candidate_names():
        answer = post_images(client, "/api/identify", "Ada", 5).json()
        return [candidate["name"] for candidate in answer["candidates"]]

    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        try:
            url, token = process.stdout.readline().split()[1].decode().split("/#token=")
            assert httpx2.get(f"{url}/api/people", trust_env=False).status_code == 401
            with connect_to(SimpleNamespace(url=url, token=token)) as client:
                assert get_candidate_names() == []
                run_command("enroll", path, "--name", "Ada", *get_image_paths("Ada", 1, 2))
                assert get_candidate_names() == ["Ada"]
                run_command("rename", path, "Ada", "Grace")
                assert get_candidate_names() == ["Grace"]
                run_command("remove", path, "Grace", "--yes")
                assert get_candidate_names() == []
                assert client.get("/api/people/Grace").status_code == 404
        finally:
            process.send_signal(signal.SIGINT)
        output = process.stdout.read()
    # On a busy machine, the interrupt watchdog may end the process first, with status 130.
    assert process.returncode in (0, 130)
    assert b"Grace" not in output
    assert b"Traceback" not in output
