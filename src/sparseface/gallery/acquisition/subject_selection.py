"""Selection of the person whom a set of files depicts."""

from collections.abc import Sequence

from sparseface.gallery.acquisition.observations import FaceObservation, FileDetections

type Cluster = list[FaceObservation]


def select_subject(
    files: Sequence[FileDetections], clusters: Sequence[Cluster], *, strict: bool
) -> list[FaceObservation]:
    """Select the observations of the subject of `files`.

    The subject is the person who appears in the most files, where a dominant face counts twice.

    Parameters
    ----------
    files : sequence of FileDetections
        Files with distinct `input_index` values and at least one observation each.
    clusters : sequence of lists of FaceObservation
        The observations of `files`, grouped by person.
    strict : bool
        Enrollment sets it, because nothing verifies its selection: the result is then one
        cluster's usable faces. Otherwise a file in which the subject's cluster has no face
        contributes its dominant face, which identification excludes if it does not match.

    Returns
    -------
    list of FaceObservation
        Empty if there is no clear subject.
    """
    if strict:
        cluster = _find_most_frequent_cluster(files, clusters)
        return [face for face in cluster if not face.quality_failure]
    faces = [face for file in files for face in file.observations if face.is_dominant]
    faces_by_input = {face.input_index: face for face in faces + _find_dominant_cluster(clusters)}
    if 2 * len(faces_by_input) <= len(files):
        return []
    return [faces_by_input[index] for index in sorted(faces_by_input)]


def _find_dominant_cluster(clusters: Sequence[Cluster]) -> Cluster:
    weights = [_count_files(cluster) + _count_dominant_faces(cluster) for cluster in clusters]
    max_weight = max(weights, default=0)
    return clusters[weights.index(max_weight)] if weights.count(max_weight) == 1 else []


def _find_most_frequent_cluster(
    files: Sequence[FileDetections], clusters: Sequence[Cluster]
) -> Cluster:
    # An unusable track in a video does not compete with the subject.
    if all(file.observations[0].interval for file in files):
        clusters = [cluster for cluster in clusters if not cluster[0].quality_failure]
    file_count = max(map(_count_files, clusters))
    candidates = [cluster for cluster in clusters if _count_files(cluster) == file_count]
    if len(candidates) > 1:  # A companion may be nearer to the camera in a minority of the files.
        candidates = [
            cluster for cluster in candidates if 2 * _count_dominant_faces(cluster) > file_count
        ]
    if len(candidates) != 1:
        return []
    is_subject = file_count == len(files) or candidates[0] is _find_dominant_cluster(clusters)
    return candidates[0] if is_subject else []


def _count_files(cluster: Cluster) -> int:
    return len({face.input_index for face in cluster})


def _count_dominant_faces(cluster: Cluster) -> int:
    return sum(face.is_dominant for face in cluster)
