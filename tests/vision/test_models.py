import hashlib
from dataclasses import dataclass, field, replace

import httpx2
import huggingface_hub
import pytest

from sparseface.errors import ModelError
from sparseface.vision.models import DETECTOR, EMBEDDER, find_cached_files, read_model

WEIGHTS = b"weights"
MODEL = replace(EMBEDDER, sha256=hashlib.sha256(WEIGHTS).hexdigest())


@dataclass
class MockHub:
    """Answers the hub client's requests in memory."""

    content: bytes = WEIGHTS
    revision: str = MODEL.revision
    error: Exception | None = None
    requests: list = field(default_factory=list)

    def handle_request(self, request):
        self.requests.append(request)
        if self.error:
            raise self.error
        if not request.url.path.endswith(f"/resolve/{self.revision}/{MODEL.file_name}"):
            return httpx2.Response(404, headers={"X-Error-Code": "RevisionNotFound"})
        headers = {"X-Repo-Commit": MODEL.revision, "ETag": MODEL.sha256}
        return httpx2.Response(200, headers=headers, content=self.content)


@pytest.fixture
def hub(monkeypatch, tmp_path):
    hub = MockHub()
    monkeypatch.setenv("HF_TOKEN", "hf_secret")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
    monkeypatch.setattr("time.sleep", lambda seconds: None)  # Between the client's retries.
    huggingface_hub.close_session()
    monkeypatch.setattr(
        "huggingface_hub.utils._http._GLOBAL_CLIENT_FACTORY",
        lambda: httpx2.Client(transport=httpx2.MockTransport(hub.handle_request)),
    )
    yield hub
    huggingface_hub.close_session()


def test_pinned_revision_is_downloaded_once_without_a_token(hub):
    assert read_model(MODEL, None) == WEIGHTS
    assert hub.requests
    assert not any("authorization" in request.headers for request in hub.requests)
    hub.requests.clear()
    assert read_model(MODEL, None) == WEIGHTS
    assert not hub.requests


def test_mirror_without_the_pinned_revision_is_accepted_by_checksum(hub):
    hub.revision = "main"
    assert read_model(MODEL, None) == WEIGHTS


def test_corrupt_cached_file_is_replaced(hub):
    read_model(MODEL, None)
    cached_path = next(find_cached_files(MODEL))
    cached_path.resolve().chmod(0o600)
    cached_path.write_bytes(b"weigh")
    assert read_model(MODEL, None) == cached_path.read_bytes() == WEIGHTS


def test_download_with_wrong_checksum_is_rejected(hub):
    hub.content = b"a login page"
    with pytest.raises(ModelError, match="does not have the SHA-256 of the published SFace"):
        read_model(MODEL, None)


def test_download_error_names_the_cause_and_the_offline_option(hub):
    hub.error = httpx2.ConnectError("certificate verify failed")
    with pytest.raises(ModelError, match=r"SFace: .*certificate verify failed.*SPARSEFACE_MODELS"):
        read_model(MODEL, None)


def test_download_shows_progress(hub, monkeypatch, capsys):
    monkeypatch.setattr("sys.stderr.isatty", lambda: True, raising=False)
    read_model(MODEL, None)
    assert "100%" in capsys.readouterr().err


def test_models_directory_has_no_fallback_to_the_hub(hub, tmp_path):
    with pytest.raises(ModelError, match=f"{DETECTOR.file_name}: No such file"):
        read_model(DETECTOR, tmp_path)
    assert not hub.requests
