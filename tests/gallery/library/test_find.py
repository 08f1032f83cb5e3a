import shutil
import stat
from dataclasses import replace
from itertools import islice

import pytest
from PIL import Image

from sparseface import Gallery
from sparseface.errors import ConflictError, StoreError
from sparseface.gallery.acquisition import reader
from sparseface.gallery.library import scan_cache, scanner
from sparseface.reasons import Reason
from tests.support.byte_flips import Outcome, run_byte_flips
from tests.support.dask_cluster import start_local_cluster
from tests.support.orl_faces import create_people_directory, get_image_paths, make_group_photo


@pytest.fixture
def archive(tmp_path):
    return create_people_directory(tmp_path / "archive", ["Ada", "Ben", "Eve"], [5, 6, 7])


def test_find_uses_lower_fpir_than_identify_and_reports_unreadable_files(gallery, archive):
    (archive / "broken.jpg").write_text("invalid")
    answers = list(gallery.find(archive))
    expected = gallery.identify_each(archive, false_accept_rate=0.001)
    assert [(answer.file, answer.name) for answer in answers] == [
        (answer.file, answer.name) for answer in expected
    ]
    assert answers[0].threshold < gallery.identify_each(archive)[0].threshold
    assert {answer.name for answer in answers if "Ben" in answer.file} - {None} == {"Ben"}
    assert answers[-1].reason is Reason.UNREADABLE
    assert answers[-1].views[0].unreadable


def test_cache_resumes_and_survives_enrollment(
    gallery, archive, tmp_path, scanned_files, monkeypatch
):
    monkeypatch.setattr(scanner, "LIBRARY", replace(scanner.LIBRARY, crops_per_task=2))
    cache = tmp_path / "cache"
    list(islice(gallery.find(archive, cache=cache, n_jobs=1), 4))
    expected = list(gallery.find(archive, cache=cache))
    assert len(scanned_files) == len(set(scanned_files)) == 9
    assert list(gallery.find(archive, cache=cache)) == expected
    assert stat.S_IMODE(cache.stat().st_mode) == 0o600

    gallery.enroll("Eve", get_image_paths("Eve", 1, 2, 3, 4))
    scanned_files.clear()
    assert "Eve" in {answer.name for answer in gallery.find(archive, cache=cache)}
    assert not scanned_files
    assert b"Dee" not in cache.read_bytes()


def test_cache_tracks_modified_and_deleted_files(gallery, archive, tmp_path, scanned_files):
    cache = tmp_path / "cache"
    list(gallery.find(archive, cache=cache))
    shutil.copy(get_image_paths("Cy", 1)[0], archive / "Ada" / "5.pgm")
    shutil.rmtree(archive / "Ben")
    scanned_files.clear()
    first, *_ = gallery.find(archive, cache=cache)
    assert (first.name, scanned_files) == ("Cy", [str(archive / "Ada" / "5.pgm")])
    assert b"/Ben/" not in cache.read_bytes()


def test_cache_stores_reason_codes(gallery, archive, tmp_path):
    Image.new("L", (30, 30)).save(archive / "blank.png")
    list(gallery.find(archive, cache=tmp_path / "cache"))
    *_, answer = gallery.find(archive, cache=tmp_path / "cache")
    assert answer.reason is Reason.BLANK_IMAGE


def test_new_scan_version_invalidates_cache(gallery, archive, tmp_path, scanned_files, monkeypatch):
    list(gallery.find(archive, cache=tmp_path / "cache"))
    monkeypatch.setattr(scan_cache, "SCAN_VERSION", scan_cache.SCAN_VERSION + 1)
    list(gallery.find(archive, cache=tmp_path / "cache"))
    assert len(scanned_files) == 18


def test_cache_and_unknown_directory_do_not_overwrite_files(gallery, archive):
    with pytest.raises(StoreError, match="not a sparseface scan cache"):
        list(gallery.find(archive, cache=gallery.path))
    with pytest.raises(ConflictError, match="new or empty"):
        list(gallery.find(archive, unknown=archive))


def test_dask_result_equals_local_result(gallery, archive):
    with start_local_cluster() as cluster:
        remote_answers = list(gallery.find(archive, scheduler=cluster.scheduler_address))
    assert remote_answers == list(gallery.find(archive))


def test_unknown_faces_bootstrap_empty_gallery(tmp_path, models_directory, scanned_files):
    (archive := tmp_path / "archive").mkdir()
    for number in (1, 2, 3):
        paths = get_image_paths("Ben", number) + get_image_paths("Ada", number) * (number < 3)
        Image.fromarray(make_group_photo(*paths)).save(archive / f"{number}.png")
    gallery = Gallery(tmp_path / "gallery", models=models_directory)
    cache, unknown = tmp_path / "cache", tmp_path / "unknown"
    statuses = {answer.status for answer in gallery.find(archive, cache=cache, unknown=unknown)}
    assert statuses == {"unknown"}
    sizes = {directory.name: len(list(directory.iterdir())) for directory in unknown.iterdir()}
    assert sizes == {"unknown-001": 3, "unknown-002": 2}

    (unknown / "unknown-001").rename(unknown / "Ben")
    assert len(gallery.enroll("Ben", unknown / "Ben").added) == 3
    scanned_files.clear()
    answers = list(gallery.find(archive, cache=cache, unknown=tmp_path / "remaining"))
    assert [answer.box[0] < 130 for answer in answers if answer.name == "Ben"] == [True] * 3
    assert len(list((tmp_path / "remaining").glob("unknown-001/*.png"))) == 2
    assert not scanned_files


def test_interrupted_export_of_unknown_faces_can_be_repeated(gallery, archive, tmp_path):
    options = {"cache": tmp_path / "cache", "unknown": tmp_path / "unknown"}
    list(islice(gallery.find(archive, **options), 8))
    unnamed_count = sum(answer.name is None for answer in gallery.find(archive, **options))
    assert len(list(options["unknown"].rglob("*.png"))) == unnamed_count
    assert all(path.name.startswith("unknown-") for path in options["unknown"].iterdir())


def test_running_find_stops_naming_removed_person(gallery, archive):
    answers = gallery.find(archive)
    assert next(answers).name == "Ada"
    Gallery(gallery.path).remove("Ada")
    assert {answer.name for answer in answers} - {None} == {"Ben"}


def test_damaged_cache_is_rebuilt(gallery, archive, tmp_path):
    def find_names():
        return [answer.name for answer in gallery.find(archive, cache=tmp_path / "cache")]

    find_names()
    counts, failures = run_byte_flips(tmp_path / "cache", [find_names], 30)
    assert not failures
    assert counts[Outcome.UNCHANGED] >= 28


def test_exception_from_one_file_does_not_end_run(gallery, archive, monkeypatch):
    read_grayscale = reader.read_grayscale

    def fail_on_ben(source, **options):
        return 1 / 0 if "Ben" in str(source) else read_grayscale(source, **options)

    monkeypatch.setattr(reader, "read_grayscale", fail_on_ben)
    (archive / "notes.txt").write_text("notes")
    (archive / "photo.jpg.xmp").write_text("<x/>")
    skipped = []
    assert len(list(gallery.find(archive, on_skip=skipped.append))) == 9
    reasons = [file.reason for file in skipped]
    assert reasons == [Reason.UNSUPPORTED_FILE_TYPE, *[Reason.UNREADABLE] * 3]


def test_exported_crop_is_enrolled_without_detection(photo_gallery, tmp_path, monkeypatch):
    archive = create_people_directory(tmp_path / "archive", ["Eve"], [1, 2])
    list(photo_gallery.find(archive, unknown=tmp_path / "unknown"))
    monkeypatch.setattr(reader, "extract_faces", lambda *_, **__: pytest.fail("it ran"))
    assert len(photo_gallery.enroll("Eve", tmp_path / "unknown" / "unknown-001").added) == 2


def test_unknown_aligned_crops_are_clustered_by_person(gallery, tmp_path):
    archive = create_people_directory(tmp_path / "archive", ["Eve", "Flo", "Gus"], range(1, 7))
    for path in list(archive.glob("*/*")):
        path.rename(path.with_stem(f"{path.parent.name}-{path.stem}"))
    list(gallery.find(archive, unknown=tmp_path / "unknown"))
    directories = list((tmp_path / "unknown").iterdir())
    assert all(
        len({path.name[5:8] for path in directory.iterdir()}) == 1 for directory in directories
    )
    assert len(directories) < 18
