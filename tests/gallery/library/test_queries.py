import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest

from sparseface.errors import InputError, NotFoundError
from sparseface.gallery.library.copying import copy_files, list_source_paths
from tests.support.libraries import find_face, label_cluster, write_photo


def test_search_finds_the_files_that_show_all_people(library):
    label_cluster(library, "Ada", "ada-4")
    label_cluster(library, "Ben", "ada-ben-1", 1)
    assert len(library.search("Ada")) == 8
    stems = {Path(face.file).stem for face in library.search(["Ada", "Ben"])}
    assert stems == {"ada-ben-1", "ada-ben-2", "ada-ben-3"}
    with pytest.raises(NotFoundError, match="did you mean Ada"):
        library.search("ada")


def test_pages_concatenate_to_the_whole_list(library, photos):
    write_photo(photos / "collage.png", *[("Ada", number) for number in (6, 7, 8, 9)])
    library.index()
    label_cluster(library, "Ada", "ada-4")
    label_cluster(library, "Ben", "ada-ben-1", 1)
    for list_items in [
        partial(library.list_clusters, 1),
        library.list_suggestions,
        library.list_people,
        library.list_faces,
        partial(library.list_faces, name="Ada"),
        library.list_files,
        partial(library.list_files, ["Ben", "Ada"]),
    ]:
        items = list(page := list_items(limit=1))
        while page.next_cursor:
            items += (page := list_items(limit=1, after=page.next_cursor))
        assert items == list_items()
        assert len(items) > 1
        for cursor in "{", "[null]", "[1e999]", f"[{2**70}]", '["\\ud800"]':
            with pytest.raises(InputError, match="next_cursor"):
                list_items(after=cursor)


def test_only_unchanged_files_inside_indexed_directories_are_served(library, photos, tmp_path):
    face = find_face(library, "eve")
    path = library.get_file_path(face.file_id)
    assert path == photos / "2021/eve.png"
    path.symlink_to(shutil.move(path, tmp_path / "outside.png"))
    with pytest.raises(NotFoundError, match="outside the indexed"):
        library.get_file_path(face.file_id)
    path.unlink()
    path.write_text("another content")
    with pytest.raises(NotFoundError, match="changed"):
        library.get_file_path(face.file_id)


def test_copies_do_not_collide_or_repeat(tmp_path):
    sources = [write_photo(tmp_path / name / "a.png", (name, 1)) for name in ("Ada", "Ben")]
    for _ in range(2):
        copies = copy_files(sources, tmp_path / "output")
        assert [path.name for path in copies] == ["a.png", "a (2).png"]
    assert [path.read_bytes() for path in copies] == [path.read_bytes() for path in sources]


def test_missing_duplicate_is_not_a_source(library, photos):
    face = find_face(library, "eve")
    assert list_source_paths([replace(face, file=str(photos / "offline.png")), face]) == [face.file]
