"""A `sparseface serve` subprocess, and an HTTP client with minimal overhead."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from secrets import token_urlsafe
from typing import Any
from urllib.parse import urlsplit

import httpx2

from sparseface.gallery import Upload

SPARSEFACE_COMMAND = [sys.executable, "-c", "from sparseface.cli import main; main()"]


class ApiClient:
    """One keep-alive connection to a server."""

    def __init__(self, address: str, token: str) -> None:
        self._connection = HTTPConnection(address)
        self._headers = {"authorization": f"Bearer {token}"}

    def send_request(
        self, method: str, path: str, body: bytes | None = None, content_type: str = "text/plain"
    ) -> tuple[int, bytes]:
        """Return the status code and the body of the response."""
        self._connection.request(method, path, body, self._headers | {"content-type": content_type})
        response = self._connection.getresponse()
        return response.status, response.read()

    def request_json(self, method: str, path: str, *body: Any) -> Any:
        """Return the parsed response, or raise if its status code is not 200."""
        status_code, content = self.send_request(method, path, *body)
        if status_code != 200:
            raise RuntimeError(f"{method} {path}: {status_code} {content[:200]!r}")
        return json.loads(content)

    def close(self) -> None:
        self._connection.close()


@dataclass(frozen=True)
class ServerProcess:
    address: str
    token: str
    pid: int

    def connect(self) -> closing[ApiClient]:
        return closing(ApiClient(self.address, self.token))


@contextmanager
def run_server(gallery_path: Path) -> Iterator[ServerProcess]:
    """Serve `gallery_path` on a free loopback port."""
    command = [*SPARSEFACE_COMMAND, "serve", str(gallery_path), "--port", "0"]
    token = token_urlsafe()
    environment = os.environ | {"SPARSEFACE_TOKEN": token}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as process:
        try:
            address = urlsplit(process.stdout.readline().split()[1]).netloc
            yield ServerProcess(address, token, process.pid)
        finally:
            process.terminate()


def read_uploads(paths: Sequence[Path]) -> list[Upload]:
    return [Upload(path.name, path.read_bytes()) for path in paths]


def encode_multipart(uploads: Sequence[Upload]) -> tuple[bytes, str]:
    """Return the body and the content type of a request that uploads these files."""
    fields = [("files", (upload.name, upload.data)) for upload in uploads]
    request = httpx2.Request("POST", "/", files=fields)
    return request.read(), request.headers["content-type"]
