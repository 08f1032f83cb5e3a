from dataclasses import replace
from pathlib import Path

import pytest

from sparseface.errors import ConflictError, InputError, NotFoundError
from sparseface.gallery.acquisition import reader
from sparseface.gallery.storage.connection import open_connection
from sparseface.reasons import Reason
from tests.support.libraries import find_face, get_names, label_cluster, write_photo
from tests.support.orl_faces import compose_people


def get_state(gallery):
    faces = gallery.library.search()
    clusters = [
        sorted(other.id for other in faces if other.cluster == face.cluster) for face in faces
    ]
    return [(face.id, face.name, face.label_source) for face in faces], clusters, gallery.people()


def test_one_label_names_the_cluster_and_teaches_identify(indexed_gallery, library):
    assert library.label("Ada", detections=find_face(library, "ada-4").id) == 1
    sources = sorted(face.label_source for face in library.list_faces(name="Ada"))
    assert sources == ["automatic"] * 4 + ["user"]
    assert get_names(library)["ada-ben-1"] == ["Ada", None]
    assert indexed_gallery.identify(compose_people(("Ada", 6))).name == "Ada"
    (enrolled,) = indexed_gallery.faces("Ada")
    face = find_face(library, "ada-4")
    assert (enrolled.file, enrolled.box) == (face.file, face.box)


def test_enrollment_names_indexed_faces_without_another_index(indexed_gallery, library, photos):
    indexed_gallery.enroll("Ben", compose_people(("Ben", 5)))
    indexed_gallery.enroll("Cy", photos / "2021/cy-1.png")
    assert get_names(library)["ada-ben-2"] == [None, "Ben"]
    sources = [find_face(library, name).label_source for name in ("cy-1", "cy-2")]
    assert sources == ["user", "automatic"]


def test_corrections_hold_after_more_photos(indexed_gallery, library, photos):
    label_cluster(library, "Ben", "ada-ben-1", 1)
    indexed_gallery.enroll("Ada", compose_people(("Ada", 7)))
    library.reject("Ada", detections=find_face(library, "ada-4").id)
    library.label("Ben", detections=find_face(library, "ada-5").id)
    library.ignore(clusters=find_face(library, "cy-1").cluster)
    write_photo(photos / "new.png", ("Ada", 6))
    library.index()
    names = get_names(library)
    assert (names["ada-4"], names["ada-5"], names["new"]) == ([None], ["Ben"], ["Ada"])
    assert find_face(library, "ada-4").suggested_name != "Ada"
    assert "cy-1" not in names


def test_relabeling_moves_an_enrolled_face(indexed_gallery, library, photos):
    (face,) = indexed_gallery.enroll("Ada", photos / "2021/eve.png").added
    library.label("Eve", detections=find_face(library, "eve").id)
    assert indexed_gallery.face(face.id).name == "Eve"
    indexed_gallery.move_faces([face.id], "Eva")
    assert get_names(library)["eve"] == ["Eva"]
    assert [person.name for person in indexed_gallery.people()] == ["Eva"]


def test_only_a_label_names_one_person_twice_in_a_photo(library, photos):
    write_photo(photos / "collage.png", ("Ada", 6), ("Ada", 7))
    library.index()
    label_cluster(library, "Ada", "ada-4")
    assert get_names(library)["collage"].count("Ada") == 1
    library.label("Ada", detections=[find_face(library, "collage", index).id for index in (0, 1)])
    assert get_names(library)["collage"] == ["Ada", "Ada"]


def test_merge_and_split_hold_after_clustering_again(library, photos):
    clusters = {cluster.face_count: cluster for cluster in library.list_clusters(1)}
    merged = library.merge_clusters([clusters[1].id, clusters[2].id])
    separated = library.split_cluster([find_face(library, f"ada-{n}").id for n in (4, 5)])
    write_photo(photos / "new.png", ("Dee", 1))
    library.index()
    assert find_face(library, "eve").cluster == find_face(library, "cy-1").cluster == merged
    assert len(library.list_faces(cluster=separated)) == 2


ACTIONS = {
    "label": lambda library, ada, cy: library.label("Cy", clusters=cy.cluster),
    "relabel": lambda library, ada, cy: library.label("Eva", clusters=ada.cluster),
    "reject": lambda library, ada, cy: library.reject("Ada", detections=ada.id),
    "ignore": lambda library, ada, cy: library.ignore(clusters=[ada.cluster, cy.cluster]),
    "merge": lambda library, ada, cy: library.merge_clusters([ada.cluster, cy.cluster]),
    "split": lambda library, ada, cy: library.split_cluster(cy.id),
    "add_face": lambda library, ada, cy: library.add_face(cy.file_id, (0, 0, 25, 25), "Cat"),
}


@pytest.mark.parametrize("action", ACTIONS)
def test_undo_reverts_the_last_action(indexed_gallery, library, action):
    library.label("Ada", detections=find_face(library, "ada-4").id)
    expected = get_state(indexed_gallery)
    ACTIONS[action](library, find_face(library, "ada-4"), find_face(library, "cy-1"))
    assert get_state(indexed_gallery) != expected
    library.undo()
    assert get_state(indexed_gallery) == expected
    with pytest.raises(NotFoundError, match="no decision to undo"):
        library.undo()


def test_missed_face_is_aligned_and_enrolled(indexed_gallery, library, photos, monkeypatch):
    path, extract_faces = write_photo(photos / "missed.png", ("Dee", 1)), reader.extract_faces
    with monkeypatch.context() as patch:
        patch.setattr(
            reader,
            "extract_faces",
            lambda *args, **kwargs: replace(extract_faces(*args, **kwargs), faces=()),
        )
        library.index()
    file = library.list_files()[-1]
    assert (file.path, file.faces) == (str(path), ())
    assert library.add_face(file.id, (40, 55, 80, 90), "Dee").box == (40, 55, 80, 90)
    assert indexed_gallery.identify(compose_people(("Dee", 2))).name == "Dee"
    with pytest.raises(InputError, match="is not inside"):
        library.add_face(file.id, (900, 55, 80, 90), "Dee")


def test_invalid_selection_changes_nothing(indexed_gallery, library):
    face, expected = find_face(library, "ada-4"), get_state(indexed_gallery)
    with pytest.raises(NotFoundError, match="no cluster 999"):
        library.label("Ada", clusters=[face.cluster, 999])
    with pytest.raises(NotFoundError, match="no detection"):
        library.ignore(detections=[face.id, 2**70])
    with pytest.raises(InputError, match="not an integer"):
        library.ignore(detections=[1.9])
    with pytest.raises(InputError, match="both empty"):
        library.label("Ada")
    with pytest.raises(ConflictError, match="expected_face_count=4"):
        library.label("Ada", clusters=face.cluster, expected_face_count=4)
    assert get_state(indexed_gallery) == expected


def test_rename_and_merge_apply_to_labels(indexed_gallery, library):
    label_cluster(library, "Ada", "ada-4")
    label_cluster(library, "Cy", "cy-1")
    indexed_gallery.rename("Ada", "Eva")
    indexed_gallery.rename("Cy", "Eva", merge=True)
    assert [(person.name, person.face_count) for person in library.list_people()] == [("Eva", 7)]


def test_removed_person_is_erased_and_does_not_return(indexed_gallery, library, photos):
    library.label("Adalberta", detections=find_face(library, "ada-4").id)
    ids = [face.id for face in library.list_faces(name="Adalberta")]
    fragments = [b"Adalberta", *(library.get_crop(detection)[-600:-400] for detection in ids)]
    with open_connection(str(indexed_gallery.path)) as connection:
        query = "SELECT data FROM scan_descriptors WHERE face = ?"
        fragments += [connection.execute(query, [key]).fetchone()[0][16:80] for key in ids]
    indexed_gallery.remove("Adalberta")
    assert not any(fragment in indexed_gallery.path.read_bytes() for fragment in fragments)
    library.remove_directory(photos)
    assert library.index(photos).summary.face_count == 6
    assert library.index(again=True).summary.face_count == 11
    assert indexed_gallery.people() == []


def test_names_outlast_the_only_labeled_photo_and_are_removed(indexed_gallery, library, photos):
    library.label("Ada", detections=find_face(library, "ada-4").id)
    for _ in range(2):  # The second file has the face that replaced the label.
        (enrolled,) = indexed_gallery.faces("Ada")
        Path(enrolled.file).unlink()
        library.index()
    faces = library.list_faces(name="Ada")
    assert [face.label_source for face in faces] == ["automatic"] * 3
    fragments = [library.get_crop(face.id)[-600:-400] for face in faces]
    indexed_gallery.remove("Ada")
    assert not any(fragment in indexed_gallery.path.read_bytes() for fragment in fragments)


def test_transferred_label_does_not_outlast_a_correction(indexed_gallery, library, photos):
    library.label("Ben", detections=find_face(library, "ada-4").id)
    path = photos / "2021/ada-4.png"
    content = path.read_bytes()
    path.unlink()
    library.index()
    path.write_bytes(content)
    library.index()
    library.label("Ada", detections=find_face(library, "ada-4").id)
    assert [person.name for person in indexed_gallery.people()] == ["Ada"]
    assert get_names(library)["ada-5"] == ["Ada"]


def test_names_that_differ_in_accents_are_different_people(indexed_gallery, library):
    library.label("Hùng", detections=find_face(library, "ada-4").id)
    library.label("Hưng", detections=find_face(library, "cy-1").id)
    assert {person.name for person in indexed_gallery.people()} == {"Hùng", "Hưng"}


def test_another_case_means_the_existing_person(indexed_gallery, library):
    library.label("Anna", detections=find_face(library, "ada-4").id)
    library.label("anna", detections=find_face(library, "cy-1").id)
    library.reject("ANNA", detections=find_face(library, "ada-5").id)
    assert [person.name for person in indexed_gallery.people()] == ["Anna"]
    assert [get_names(library)[name] for name in ("cy-1", "ada-5")] == [["Anna"], [None]]


def test_identify_withholds_a_name_that_was_excluded(indexed_gallery, library, photos):
    paths = [photos / f"2021/ada-{number}.png" for number in (4, 5)]
    indexed_gallery.enroll("Ada", [compose_people(("Ada", number)) for number in (6, 7)])
    library.reject("Ada", detections=find_face(library, "ada-4").id)
    answers = indexed_gallery.identify_each(paths)
    assert [(answer.name, answer.reason) for answer in answers] == [
        (None, Reason.NAME_REJECTED),
        ("Ada", None),
    ]
    assert indexed_gallery.identify(paths[0], explain=True).reason is Reason.NAME_REJECTED
    assert indexed_gallery.identify([*paths, compose_people(("Ada", 8))]).name == "Ada"
    library.undo()
    assert indexed_gallery.identify(paths[0]).name == "Ada"


def test_removed_face_stays_out_after_a_merge(indexed_gallery, library, photos):
    label_cluster(library, "Ada", "ada-4")
    label_cluster(library, "Cy", "cy-1")
    (face,) = [face for face in indexed_gallery.faces("Cy") if face.source == "cy-1.png"]
    indexed_gallery.remove_faces([face.id])
    indexed_gallery.rename("Cy", "Ada", merge=True)
    library.remove_directory(photos)
    library.index(photos)
    names = get_names(library)
    assert ("cy-1" in names, names["cy-2"]) == (False, ["Ada"])


def test_ignoring_an_enrolled_face_keeps_it_enrolled(indexed_gallery, library, photos):
    enrolled = list(indexed_gallery.enroll("Eve", photos / "2021/eve.png").added)
    library.ignore(detections=find_face(library, "eve").id)
    assert ("eve" in get_names(library), indexed_gallery.faces()) == (False, enrolled)


def test_find_follows_the_decisions(indexed_gallery, library, photos, tmp_path):
    label_cluster(library, "Ada", "ada-4")
    library.reject("Ada", detections=find_face(library, "ada-4").id)
    library.label("Ada", detections=find_face(library, "cy-1").id)
    library.reject("Ada", detections=find_face(library, "cy-2").id)
    library.ignore(detections=find_face(library, "eve").id)
    answers = indexed_gallery.find(photos / "2021", unknown=tmp_path / "unknown")
    assert [answer.name for answer in answers] == [None, "Ada", "Ada", None, None]
    assert {path.stem[5:] for path in tmp_path.glob("unknown/*/*")} == {"ada-4", "cy-2"}


def test_rejections_outlast_the_last_label(library):
    face = find_face(library, "ada-4")
    library.label("Ada", detections=face.id)
    library.reject("Ada", detections=face.id)
    library.label("Ada", detections=find_face(library, "ada-5").id)
    assert get_names(library)["ada-4"] == [None]
