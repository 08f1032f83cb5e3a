import os
import shutil
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from sparseface import Gallery
from sparseface.errors import InputError, NotFoundError, StoreError
from sparseface.gallery.library import scan_cache, updating
from sparseface.gallery.library.missing_files import find_deleted_paths
from sparseface.gallery.library.scan_cache import CachedPath
from sparseface.gallery.storage.connection import open_connection
from sparseface.reasons import Reason
from tests.support.dask_cluster import start_local_cluster
from tests.support.libraries import find_face, get_names, label_cluster, write_photo
from tests.support.media_files import encode_video
from tests.support.orl_faces import compose_people, create_people_directory

EXPECTED_CLUSTERS = [
    ["ada-4", "ada-5", "ada-ben-1", "ada-ben-2", "ada-ben-3"],
    ["ada-ben-1", "ada-ben-2", "ada-ben-3"],
    ["cy-1", "cy-2"],
]
KILLED_INDEX = """
import os, signal, sys
from sparseface import Gallery
from sparseface.gallery.library import indexer, updating

function, calls = {function}, []

def call_and_kill(*arguments):
    calls.append(function(*arguments))
    if len(calls) == {call_count}:
        os.kill(os.getpid(), signal.SIGKILL)

{function} = call_and_kill
Gallery(sys.argv[1], models=sys.argv[3]).library.index(sys.argv[2])
"""


def list_cluster_files(library):
    return [
        sorted(Path(face.file).stem for face in library.list_faces(cluster=cluster.id))
        for cluster in library.list_clusters()
    ]


def test_index_clusters_faces_in_an_empty_gallery(library, photos):
    assert list_cluster_files(library) == EXPECTED_CLUSTERS
    assert find_face(library, "eve").cluster is None
    assert len(library.list_clusters(1)) == 4
    summary = library.get_summary()
    assert (summary.directories, summary.file_count) == ((str(photos),), 8)
    assert (summary.face_count, summary.cluster_count) == (11, 3)


def test_clusters_do_not_depend_on_indexing_order(photos, tmp_path, models_directory):
    library = Gallery(tmp_path / "other.gallery", models=models_directory).library
    library.index(photos / "2021")
    library.index(photos / "2020")
    assert list_cluster_files(library) == EXPECTED_CLUSTERS


def test_moved_directory_keeps_names_without_a_scan(
    indexed_gallery, library, photos, scanned_files
):
    label_cluster(library, "Ada", "ada-4")
    expected, moved = get_names(library), photos.rename(photos.with_name("moved"))
    report = library.index(moved)
    assert (scanned_files, report.removed_count, get_names(library)) == ([], 0, expected)
    assert report.summary.directories == (str(moved),)
    assert all(Path(face.file).exists() for face in indexed_gallery.faces())


def test_duplicate_is_listed_twice_and_counted_once(library, photos, scanned_files):
    shutil.copy(photos / "2021/eve.png", photos / "copy.png")
    assert library.index().summary.face_count == 11
    assert find_face(library, "copy").id == find_face(library, "eve").id
    assert find_face(library, "copy").cluster is None
    assert not scanned_files


def test_swapped_files_of_equal_size_and_time_do_not_swap_names(library, photos):
    first, second = photos / "2021/ada-4.png", photos / "2021/cy-1.png"
    size = max(first.stat().st_size, second.stat().st_size)
    for path in first, second:
        path.write_bytes(path.read_bytes().ljust(size, b"\0"))
        os.utime(path, (1, 1))
    library.index()
    label_cluster(library, "Ada", "ada-4")
    temporary = first.rename(photos / "temporary")
    second.rename(first)
    temporary.rename(second)
    assert library.index().scanned_count == 0
    assert (get_names(library)["ada-4"], get_names(library)["cy-1"]) == ([None], ["Ada"])


@pytest.mark.parametrize("is_deleted", [True, False])
def test_deleted_or_unreadable_file_leaves_no_crop(indexed_gallery, library, photos, is_deleted):
    face = find_face(library, "eve")
    library.label("Eve", detections=face.id)
    crops = [library.get_crop(face.id), indexed_gallery.crop(indexed_gallery.faces("Eve")[0].id)]
    assert any(crop[-600:-400] in indexed_gallery.path.read_bytes() for crop in crops)
    path = photos / "2021/eve.png"
    content = path.read_bytes()
    path.unlink() if is_deleted else path.write_bytes(b"damaged")
    report = library.index()
    assert report.removed_count == 1
    assert report.skipped_counts == ({} if is_deleted else {Reason.UNREADABLE: 1})
    assert not any(crop[-600:-400] in indexed_gallery.path.read_bytes() for crop in crops)
    path.write_bytes(content)
    library.index()
    assert get_names(library)["eve"] == ["Eve"]


@pytest.mark.parametrize("has_mount_point", [True, False])
def test_unmounted_drive_is_not_a_deletion(library, photos, has_mount_point):
    photos.rename(photos.with_name("unmounted"))
    if has_mount_point:
        photos.mkdir()
    report = library.index()
    assert (report.offline_directories, report.removed_count) == ((str(photos),), 0)
    assert len(library.search()) == 11


def test_files_of_an_unmounted_nested_device_are_kept(tmp_path):
    (tmp_path / "usb").mkdir()
    paths = [os.fsencode(tmp_path / name) for name in ("deleted.jpg", "usb/photo.jpg")]
    devices = [str(tmp_path.stat().st_dev), "other"]
    cached = {
        path: CachedPath("", device, None, b"", True)
        for path, device in zip(paths, devices, strict=True)
    }
    assert find_deleted_paths(tmp_path, set(), cached) == (paths[:1], True)


def test_remove_directory_forgets_its_files(library, photos):
    library.remove_directory(photos)
    assert (library.search(), library.list_clusters(1)) == ([], [])
    with pytest.raises(InputError, match="no directory has been indexed"):
        library.index()
    with pytest.raises(NotFoundError, match="no such directory"):
        library.index(photos / "missing")


def test_cancel_keeps_scanned_files(photos, tmp_path, models_directory):
    def cancel(completed_count, _):
        if completed_count:
            raise KeyboardInterrupt

    library = Gallery(tmp_path / "other.gallery", models=models_directory).library
    with pytest.raises(KeyboardInterrupt):
        library.index(photos, progress=cancel)
    library.refresh()
    assert list_cluster_files(library)[1] == EXPECTED_CLUSTERS[1]
    assert library.index().scanned_count == 4


@pytest.mark.skipif(sys.platform == "win32", reason="uses SIGKILL")
@pytest.mark.parametrize(
    ("function", "call_count", "remaining_count"),
    [("indexer.attach_decisions", 6, 4), ("updating.store_clustering", 1, 0)],
)
def test_index_resumes_after_a_kill_inside_a_transaction(
    library, indexed_gallery, photos, models_directory, function, call_count, remaining_count
):
    library.remove_directory(photos)
    script = KILLED_INDEX.format(function=function, call_count=call_count)
    arguments = [indexed_gallery.path, photos, models_directory]
    assert subprocess.run([sys.executable, "-c", script, *arguments]).returncode == -signal.SIGKILL
    assert library.index().scanned_count == remaining_count
    assert list_cluster_files(library) == EXPECTED_CLUSTERS


def test_incremental_update_extends_clusters_and_keeps_their_ids(library, photos, monkeypatch):
    parameters = replace(updating.LIBRARY, max_full_update_size=0, full_update_growth=0.5)
    monkeypatch.setattr(updating, "LIBRARY", parameters)
    label_cluster(library, "Ben", "ada-ben-1", 1)
    cluster = find_face(library, "ada-4").cluster
    write_photo(photos / "new.png", ("Ben", 5), ("Ada", 6))
    library.index()
    assert find_face(library, "new", 0).name == "Ben"
    assert find_face(library, "new", 1).cluster == cluster


def test_decisions_survive_a_rescan(library, monkeypatch):
    label_cluster(library, "Ada", "ada-4")
    library.ignore(detections=find_face(library, "eve").id)
    library.add_face(find_face(library, "cy-1").file_id, (0, 0, 25, 25), "Cat")
    expected = get_names(library)
    monkeypatch.setattr(scan_cache, "SCAN_VERSION", scan_cache.SCAN_VERSION + 1)
    assert library.index().scanned_count == 8
    assert get_names(library) == expected


def test_decisions_survive_a_change_of_features(indexed_gallery, library):
    label_cluster(library, "Ada", "ada-4")
    indexed_gallery.rebuild("gradients")
    assert len(library.list_faces(name="Ada")) == 5
    assert library.index().scanned_count == 8
    assert [face.label_source for face in library.list_faces(name="Ada")] == ["user"] * 5


def test_label_survives_an_edit_of_the_metadata(library, photos):
    library.label("Eve", detections=find_face(library, "eve").id)
    with (photos / "2021/eve.png").open("ab") as file:
        file.write(b"metadata")
    library.index()
    face = find_face(library, "eve")
    assert (face.name, face.label_source) == ("Eve", "user")


def test_video_tracks_are_indexed_with_their_intervals(library, photos):
    frame = compose_people(("Ada", 6), ("Ben", 6))[..., None].repeat(3, axis=2)
    (photos / "video.mp4").write_bytes(encode_video([frame] * 6))
    label_cluster(library, "Ada", "ada-4")
    library.index()
    track = find_face(library, "video")
    assert (get_names(library)["video"], track.start) == (["Ada", None], 0)
    assert library.add_face(track.file_id, track.box, "Ada", time=track.time).id == track.id


def test_aligned_gallery_indexes_on_dask(gallery, tmp_path):
    archive = create_people_directory(tmp_path / "archive", ["Ada", "Ben", "Eve"], [5, 6, 7])
    with start_local_cluster() as cluster:
        gallery.library.index(archive, scheduler=cluster.scheduler_address)
    names = {(Path(face.file).parent.name, face.name) for face in gallery.library.search()}
    assert names == {("Ada", "Ada"), ("Ben", "Ben"), ("Eve", None)}


@pytest.mark.parametrize(
    ("table", "column"), [("library_clusters", "template"), ("scan_faces", "box")]
)
def test_damaged_derived_row_is_rebuilt(indexed_gallery, library, table, column):
    label_cluster(library, "Ada", "ada-4")
    expected = get_names(library)
    with open_connection(str(indexed_gallery.path)) as connection:
        query = f"SELECT CAST({column} AS BLOB) FROM {table} ORDER BY id DESC"
        (value,) = connection.execute(query).fetchone()
    content = indexed_gallery.path.read_bytes()
    indexed_gallery.path.write_bytes(content.replace(value, b"?" + value[1:]))
    if table == "scan_faces":
        with pytest.raises(StoreError, match="index again"):
            library.search()
        assert library.index().scanned_count == 1
    assert get_names(library) == expected
