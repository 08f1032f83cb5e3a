"""Aligned face datasets for the accuracy benchmarks, with their splits."""

import argparse
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage

from sparseface.features.resize import make_thumbnails
from sparseface.model_selection.splitting import draw_view_sets


@dataclass(frozen=True)
class FaceDataset:
    images: np.ndarray
    identities: np.ndarray  # numbered from 0

    @classmethod
    def from_labels(cls, images, labels):
        return cls(np.asarray(images), np.unique(labels, return_inverse=True)[1])

    @property
    def identity_count(self) -> int:
        return self.identities.max() + 1

    def select_rows(self, selector) -> FaceDataset:
        """Keep `selector(rows)` of each identity's rows."""
        rows = np.concatenate([selector(rows) for rows in self.list_identity_rows()])
        return FaceDataset(self.images[rows], self.identities[rows])

    def list_identity_rows(self) -> list[np.ndarray]:
        return [
            np.flatnonzero(self.identities == identity) for identity in range(self.identity_count)
        ]

    def split_rows(
        self, image_count: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return `image_count` random rows per identity, and the remaining rows."""
        gallery_rows = np.concatenate(
            [rng.permutation(r)[:image_count] for r in self.list_identity_rows()]
        )
        return gallery_rows, np.setdiff1d(np.arange(len(self.identities)), gallery_rows)


def build_parser(description: str, *, splits: bool = True) -> argparse.ArgumentParser:
    argument_parser = argparse.ArgumentParser(description=description)
    argument_parser.add_argument("--data", type=Path, required=True, help="the dataset directory")
    if splits:
        argument_parser.add_argument(
            "--splits", type=int, default=10, help="number of seeded splits"
        )
    return argument_parser


def format_mean_std(fractions) -> str:
    """Format the mean and standard deviation over splits, in percent."""
    return f"{100 * np.mean(fractions):.1f} ± {100 * np.std(fractions):.1f}"


def print_table(header: list[str], rows: list[list[str]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(row), "|")
    print(flush=True)


def draw_probe_sets(
    identities: np.ndarray, view_count: int, rng: np.random.Generator
) -> np.ndarray:
    """Partition the rows into probe sets of one identity, of shape (set_count, view_count)."""
    return draw_view_sets(identities, view_count, rng.integers(2**31)).rows.reshape(-1, view_count)


def load_arrays(data: Path, name: str):
    return np.load(next((data / name).glob("*.npz")))


def load_dataset(data: Path, name: str) -> FaceDataset:
    archive = load_arrays(data, name)
    return FaceDataset.from_labels(archive["images"], archive["labels"])


def read_directories(directories: list[Path], pattern: str, box=None) -> FaceDataset:
    """Read the first ten images of each identity's directory."""
    files = [sorted(directory.glob(pattern))[:10] for directory in directories]
    images = (
        Image.open(file).convert("L").crop(box)
        for identity_files in files
        for file in identity_files
    )
    return FaceDataset(
        np.array([*images]),
        np.arange(len(files)).repeat([len(identity_files) for identity_files in files]),
    )


def load_orl_sizes(data: Path) -> dict[str, FaceDataset]:
    originals = read_directories(sorted((data / "orl").glob("s*")), "*.pgm")
    return {"32 x 32": load_dataset(data, "orl"), "92 x 112": originals}


def load_development_sets(data: Path) -> dict[str, FaceDataset]:
    """Load the datasets on which defaults are chosen, from easy to hard."""
    rng = np.random.default_rng(0)
    pie, umist = load_dataset(data, "cmu_pie_5pose"), load_dataset(data, "umist")
    frontal = np.flatnonzero(load_arrays(data, "cmu_pie_5pose")["pose"][:170] == 27)
    # An identity's frontal images: 3 expressions, 21 flashes, 22 in room light, 3 talking.
    ambient_rows = np.r_[frontal[:3], frontal[-3:]]
    pie = pie.select_rows(lambda rows: rows if len(rows) == 170 else rows[:0])
    pie = FaceDataset.from_labels(pie.images, pie.identities)
    yale = load_dataset(data, "extended_yale_b")
    is_bright = yale.images.mean(axis=(1, 2)) > 25
    lfw_directories = sorted((data / "lfw" / "known").iterdir())[:60]

    def sample_randomly(rows, count):
        return rng.choice(rows, count, replace=False)

    def sample_evenly(rows):
        return rows[np.linspace(0, len(rows) - 1, 10).astype(int)]

    return {
        "PIE, frontal": misalign_faces(
            pie.select_rows(lambda r: r[np.r_[ambient_rows, sample_randomly(frontal[24:46], 4)]]),
            0.4,
        ),
        "PIE, lighting": misalign_faces(
            pie.select_rows(lambda r: r[np.r_[ambient_rows, sample_randomly(frontal[3:46], 5)]]),
            0.6,
        ),
        "PIE, five poses": pie.select_rows(lambda rows: rows[:15]),
        "Yale B": yale.select_rows(lambda rows: sample_randomly(rows[is_bright[rows]], 12)),
        "UMIST, frontal": misalign_faces(
            umist.select_rows(lambda rows: sample_evenly(rows[-10:])), 0.4
        ),
        "UMIST, turning": misalign_faces(
            umist.select_rows(lambda rows: sample_evenly(rows[len(rows) // 2 :])), 0.6
        ),
        "LFW, tight": read_directories(lfw_directories, "*.jpg", (70, 55, 180, 190)),
        "LFW, loose": read_directories(lfw_directories, "*.jpg", (45, 25, 205, 215)),
    }


def misalign_faces(faces: FaceDataset, strength: float) -> FaceDataset:
    """Shift, roll and zoom each face at random, as an imperfect alignment does."""
    rng = np.random.default_rng(0)
    warped = []
    for face in make_thumbnails(faces.images).astype(float):
        roll, zoom, *shift = rng.normal(size=4) * strength * [0.05, 0.04, 0.8, 0.8]
        matrix = np.exp(zoom) * np.array(
            [[np.cos(roll), -np.sin(roll)], [np.sin(roll), np.cos(roll)]]
        )
        center = (np.array(face.shape) - 1) / 2
        warped.append(
            ndimage.affine_transform(face, matrix, center - matrix @ center + shift, mode="nearest")
        )
    return FaceDataset(make_thumbnails(np.clip(warped, 0, None)), faces.identities)
