import json
import shutil
from dataclasses import dataclass

import pytest

from sparseface.cli import main


@dataclass
class CommandResult:
    exit_code: int
    stdout: str
    stderr: str

    @property
    def json(self):
        assert self.exit_code == 0, self.stderr
        return json.loads(self.stdout)


@pytest.fixture
def run_command(capsys):
    def run_command(*arguments):
        with pytest.raises(SystemExit) as exit_info:
            main(list(map(str, arguments)))
        return CommandResult(exit_info.value.code, *capsys.readouterr())

    return run_command


@pytest.fixture
def models_environment(models_directory, monkeypatch):
    monkeypatch.setenv("SPARSEFACE_MODELS", str(models_directory))


@pytest.fixture
def gallery_path(aligned_gallery_path, tmp_path):
    return shutil.copy(aligned_gallery_path, tmp_path)
