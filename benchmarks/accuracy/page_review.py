"""How much of an unlabeled library of 20 people the page's actions name, and in how many.

    python -m benchmarks.accuracy.page_review DATA

A simulated user sends the page's own requests. They name the largest unnamed cluster after the
person whom most of it shows, without opening it, and then answer all of that person's suggestions:
one action for the right ones, and one for the wrong ones. A person gets at most three actions.
"""

import argparse
import shutil
import tempfile
from collections import Counter
from pathlib import Path

from fastapi.testclient import TestClient
from PIL import Image

from sparseface import Gallery
from sparseface.web import create_app

IDENTITY_COUNT = 20
MAX_ACTION_COUNT = 3
MIN_PHOTO_COUNT = 8
ROOT_NAME = "reviewed-photos"


def get_true_name(face: dict) -> str | None:
    """A photo's person is the face over its center. Background faces have no ground truth."""
    left, top, width, height = face["box"]
    with Image.open(face["file"]) as image:
        is_subject = left < image.width / 2 < left + width and top < image.height / 2 < top + height
    parts = Path(face["file"]).parts
    return parts[parts.index(ROOT_NAME) + 1] if is_subject else None


def list_items(client: TestClient, path: str, **query: object) -> list[dict]:
    page = client.get(f"/api/library/{path}", params=query).json()
    if page["next_cursor"] is None:
        return page["items"]
    return page["items"] + list_items(client, path, **query | {"after": page["next_cursor"]})


def review_library(client: TestClient) -> Counter[str]:
    """Return the number of actions for each person."""
    action_counts: Counter[str] = Counter()

    def get_majority_name(cluster: dict) -> str | None:
        faces = list_items(client, "faces", cluster=cluster["id"])
        return Counter(map(get_true_name, faces)).most_common(1)[0][0]

    def send_decision(path: str, name: str, clusters: list[dict]) -> None:
        if clusters and action_counts[name] < MAX_ACTION_COUNT:
            body = {"name": name, "clusters": [cluster["id"] for cluster in clusters]}
            client.post(f"/api/library/{path}", json=body).raise_for_status()
            action_counts[name] += 1

    while True:
        candidates = ((get_majority_name(item), item) for item in list_items(client, "clusters"))
        name, cluster = next(
            (pair for pair in candidates if pair[0] and action_counts[pair[0]] < MAX_ACTION_COUNT),
            (None, None),
        )
        if name is None:
            return action_counts
        send_decision("label", name, [cluster])
        for path, is_right in ("label", True), ("reject", False):
            suggestions = list_items(client, "suggestions", name=name)
            selected = [
                item for item in suggestions if (get_majority_name(item) == name) == is_right
            ]
            send_decision(path, name, selected)


def report_dataset(label: str, source_directory: Path) -> None:
    directories = [
        directory
        for directory in sorted(source_directory.iterdir())
        if len(list(directory.rglob("*.jpg"))) >= MIN_PHOTO_COUNT
    ]
    with tempfile.TemporaryDirectory() as root:
        for directory in directories[-IDENTITY_COUNT:]:
            shutil.copytree(directory, Path(root, ROOT_NAME, directory.name))
        gallery = Gallery(Path(root, "library.gallery"))
        gallery.library.index(Path(root, ROOT_NAME))
        client = TestClient(create_app(gallery), "http://localhost", client=("127.0.0.1", 0))
        action_counts = review_library(client)
        faces = [(get_true_name(face), face["name"]) for face in list_items(client, "faces")]
    face_counts = Counter(true_name for true_name, _ in faces if true_name)
    named_counts = Counter(name for true_name, name in faces if name and name == true_name)
    wrong_count = sum(name not in (None, true_name) for true_name, name in faces if true_name)
    background_names = [name for true_name, name in faces if not true_name]
    complete_count = sum(named_counts[name] >= 0.9 * face_counts[name] for name in face_counts)
    print(
        f"{label}: {action_counts.total()} actions named {named_counts.total()} of "
        f"{face_counts.total()} faces, and {wrong_count} wrongly; "
        f"{complete_count} of {len(face_counts)} people reached 90%; "
        f"{sum(map(bool, background_names))} of {len(background_names)} background faces named"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the directory that contains lfw/ and cfp_library/")
    data_directory = parser.parse_args().data
    report_dataset("LFW", data_directory / "lfw" / "known")
    report_dataset("CFP", data_directory / "cfp_library")


if __name__ == "__main__":
    main()
