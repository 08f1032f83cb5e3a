"""Fixed inputs, run through the public API. Each scenario returns JSON-serializable outputs."""

import numpy as np
from PIL import Image

import sparseface
from sparseface import Gallery, solvers
from sparseface.gallery import Upload
from tests.support.media_files import encode_video
from tests.support.orl_faces import ORL_DIRECTORY, make_group_photo

ENROLLED_SUBJECTS = (5, 6, 10, 11, 16, 26)
IMPOSTOR_SUBJECTS = (12, 18)
# The recorded labels are for these values of the parameters that default to "auto".
ESTIMATOR_PARAMETERS = {
    "MSRC": {"l1_ratio": 0.5},
    "TSRC": {"alpha": 0.5},
    "SRC": {},
    "JSRC": {},
    "JDSRC": {"alpha": 0.05},
    "CRC": {"alpha": 0.001},
    "LLC": {},
    "NearestSubspace": {"n_components": None},
}


def load_faces(subject, *numbers):
    return [np.array(Image.open(ORL_DIRECTORY / f"s{subject}" / f"{n}.pgm")) for n in numbers]


def summarize_answer(answer):
    return {
        "status": str(answer.status),
        "name": answer.name,
        "threshold": answer.threshold,
        "candidates": [[item.name, item.score, item.residual] for item in answer.candidates[:2]],
        "used": [view.used for view in answer.views],
        "box": answer.box and list(answer.box),
        "span": [answer.start, answer.end],
        "faces": [face.name for face in answer.faces],
    }


def run_gallery_scenario(directory, **options):
    gallery = Gallery(directory / "golden.gallery", **options)
    enrollment = gallery.enroll_people(
        {f"s{subject}": load_faces(subject, 1, 2, 3) for subject in ENROLLED_SUBJECTS}
    )
    (occluded,) = load_faces(5, 8)
    occluded[76:] = 110
    probe_sets = {
        "occluded": [occluded],
        "outlier view": load_faces(5, 6, 7, 9) + load_faces(10, 6),
        "two identities": load_faces(5, 6, 7) + load_faces(6, 6, 7),
    }
    for subject in ENROLLED_SUBJECTS[:3] + IMPOSTOR_SUBJECTS:
        probe_sets[f"s{subject}, 1 view"] = load_faces(subject, 6)
        probe_sets[f"s{subject}, 3 views"] = load_faces(subject, 7, 8, 9)
    outputs = {
        label: summarize_answer(gallery.identify(probes)) for label, probes in probe_sets.items()
    }
    if not options.get("aligned"):
        paths = [ORL_DIRECTORY / f"s{subject}" / "6.pgm" for subject in (5, 12, 11)]
        group = make_group_photo(*paths, margin=24, stride=140)
        frames = [np.roll(group, shift, axis=1) for shift in range(12)]
        video = Upload("video.mkv", encode_video(frames, codec="ffv1", container_format="matroska"))
        for index, answer in enumerate(gallery.identify_each([group, video])):
            outputs[f"group face {index}"] = summarize_answer(answer)
    return outputs | {"enrolled": [[face.id, face.name] for face in enrollment.added]}


def run_solver_scenario():
    rng = np.random.default_rng(0)
    dictionary = rng.standard_normal((24, 80))
    views = dictionary[:, :3] @ rng.random((3, 4)) + 0.05 * rng.standard_normal((24, 4))
    solutions = {
        "mixed_norm": solvers.mixed_norm(dictionary, views, alpha=1.0),
        "mixed_norm, 1 view": solvers.mixed_norm(dictionary, views[:, :1], alpha=1.0),
        "trace_lasso": solvers.trace_lasso(dictionary, views[:, 0], alpha=0.5, eta=0.1),
        "lasso": solvers.lasso(dictionary, views[:, 0], alpha=0.5),
        "robust lasso": solvers.lasso(dictionary, views[:, 0], alpha=0.5, robust=True),
        "multitask_lasso": solvers.multitask_lasso(dictionary, views, alpha=0.5),
    }
    return {
        label: [float(solution.objective), bool(solution.converged)]
        for label, solution in solutions.items()
    }


def run_estimator_scenario():
    def load_features(*numbers):
        faces = [face for subject in ENROLLED_SUBJECTS for face in load_faces(subject, *numbers)]
        return np.array([face[::8, ::8].ravel() for face in faces], float)

    gallery, probes = load_features(1, 2, 3), load_features(6, 7)
    labels, set_ids = np.repeat(ENROLLED_SUBJECTS, 3), np.repeat(ENROLLED_SUBJECTS, 2)
    return {
        name: getattr(sparseface, name)(**parameters)
        .fit(gallery, labels)
        .predict(probes, groups=set_ids)
        .tolist()
        for name, parameters in ESTIMATOR_PARAMETERS.items()
    }
