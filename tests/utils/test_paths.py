from pathlib import Path

from sparseface.utils.paths import expand_path


def test_only_known_home_directory_is_expanded():
    assert expand_path("~/photos") == Path.home() / "photos"
    assert expand_path("~no-such-user.gallery") == Path("~no-such-user.gallery")
