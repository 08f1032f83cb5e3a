"""The public interface of a stored gallery. Every method delegates to a subpackage."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any

from sparseface.gallery.acquisition.context import GalleryContext
from sparseface.gallery.acquisition.inputs import Inputs
from sparseface.gallery.storage.configuration import FeatureName
from sparseface.gallery.storage.names import normalize_name, normalize_stored_name
from sparseface.gallery.storage.records import EnrolledFace, GalleryStatus, Person
from sparseface.io.images import ChannelOrder
from sparseface.utils.paths import expand_path
from sparseface.utils.typing import ProgressCallback, StrPath
lazy from sparseface.coding.methods import MethodName
lazy from sparseface.gallery.acquisition.inputs import SkipCallback
lazy from sparseface.gallery.enrollment.rebuild import rebuild_gallery
lazy from sparseface.gallery.enrollment.results import Enrolment
lazy from sparseface.gallery.enrollment.service import enroll_people, enroll_person
lazy from sparseface.gallery.identification.results import Answer
lazy from sparseface.gallery.identification.service import (
    identify_each_face,
    identify_probe_set,
    identify_stream,
)
lazy from sparseface.gallery.library.find import find_faces_in_directory
lazy from sparseface.gallery.library.library import Library
lazy from sparseface.vision.embedder import Embedder


class Gallery:
    """Enrolled faces in one SQLite file, which threads and processes may share.

    Images may be paths, bytes, PIL images, arrays or `Upload` objects, alone or in a list. A
    directory stands for its images and videos. There is nothing to close.

    Parameters
    ----------
    path : str or path-like
        The gallery file.
    aligned : bool, optional
        True for aligned face crops, False for photos, whose faces are detected. By default the
        stored value; a new gallery is for photos. Fixed once the gallery has a face.
    features : {"network", "gradients"}, optional
        The feature backend. Photos use "network" by default; aligned crops use "gradients". Once
        the gallery has a face, only `rebuild` changes it.
    embedder : str, path-like or Embedder, optional
        An ONNX network to use instead of SFace. The gallery records it, so later calls need not
        name it. Once the gallery has a face, only `rebuild` changes it.
    method : str, default "msrc"
        The coding method: "msrc", "tsrc", "src", "jsrc", "jdsrc", "crc", "llc" or
        "nearest_subspace". It is not stored.
    models : str or path-like, optional
        The directory of the face networks. Overrides `SPARSEFACE_MODELS`.
    create : bool, default True
        Whether to create a missing file.
    """

    def __init__(
        self,
        path: StrPath,
        *,
        aligned: bool | None = None,
        features: FeatureName | None = None,
        embedder: StrPath | Embedder | None = None,
        method: MethodName = "msrc",
        models: StrPath | None = None,
        create: bool = True,
    ) -> None:
        self.path = expand_path(path).absolute()
        self._context = GalleryContext(self.path, models, method)
        self._context.open_gallery(aligned, features, embedder, create)
        self._store = self._context.store

    @cached_property
    def library(self) -> Library:
        """The photo library: indexed directories, with their faces clustered and named."""
        return Library(self._context)

    def __repr__(self) -> str:
        return f"Gallery({str(self.path)!r})"

    def summary(self) -> dict[str, Any]:
        """Describe the configuration and the enrolled people.

        Returns
        -------
        dict
            `aligned`, `features`, `network`, `n_faces` and `people`, serializable as JSON.
        """
        with self._store.begin_read() as repository:
            return repository.get_summary()

    def get_status(self) -> GalleryStatus:
        """Read the configuration, the counts and the revision, in constant time.

        Returns
        -------
        GalleryStatus
        """
        with self._store.begin_read() as repository:
            return repository.get_status()

    def people(
        self, query: str | None = None, *, limit: int | None = None, after: str | None = None
    ) -> list[Person]:
        """List the people.

        Parameters
        ----------
        query : str, optional
            Words that must all occur in the name, in any order, ignoring case and accents.
        limit : int, optional
            The maximum number of people.
        after : str, optional
            The last name of the previous page.

        Returns
        -------
        list of Person
            Sorted by name.
        """
        with self._store.begin_read() as repository:
            return repository.list_people(query, limit, after)

    def get_person(self, name: str) -> Person:
        """Look up a person.

        Parameters
        ----------
        name : str
            Their exact name.

        Returns
        -------
        Person
        """
        with self._store.begin_read() as repository:
            return repository.get_person(normalize_stored_name(name))

    def find_name(self, name: str) -> str | None:
        """Find an existing name that differs at most in case, spacing or underscores.

        Parameters
        ----------
        name : str
            A name as typed.

        Returns
        -------
        str or None
            The stored spelling. An exact match takes precedence.
        """
        with self._store.begin_read() as repository:
            return repository.find_name(normalize_stored_name(name))

    def faces(
        self, name: str | None = None, *, limit: int | None = None, after: int | None = None
    ) -> list[EnrolledFace]:
        """List enrolled faces.

        Parameters
        ----------
        name : str, optional
            List only this person's faces.
        limit : int, optional
            The maximum number of faces.
        after : int, optional
            The last face id of the previous page.

        Returns
        -------
        list of EnrolledFace
            In enrollment order.
        """
        name = None if name is None else normalize_stored_name(name)
        with self._store.begin_read() as repository:
            return repository.list_faces(name, limit, after)

    def face(self, face_id: int) -> EnrolledFace:
        """Look up an enrolled face.

        Parameters
        ----------
        face_id : int
            The face's `id`.

        Returns
        -------
        EnrolledFace
        """
        with self._store.begin_read() as repository:
            return repository.get_face(face_id)

    def crop(self, face_id: int) -> bytes:
        """Read the stored crop of a face.

        Parameters
        ----------
        face_id : int
            The face's `id`.

        Returns
        -------
        bytes
            A PNG file.
        """
        with self._store.begin_read() as repository:
            return repository.get_crop_png(face_id)

    def enroll(
        self,
        name: str,
        pictures: Inputs,
        *,
        face: int | None = None,
        again: bool = False,
        channels: ChannelOrder | None = None,
        progress: ProgressCallback | None = None,
    ) -> Enrolment:
        """Enroll one person, in one transaction.

        Parameters
        ----------
        name : str
            The person's name, new or existing.
        pictures : image, video, directory, or a list of them
            The files that show the person.
        face : int, optional
            The face to enroll from a single group photo or video, as `Answer.face` numbers it.
        again : bool, default False
            Whether to restore faces that were removed.
        channels : {"rgb", "bgr"}, optional
            The channel order of color arrays, which require it.
        progress : callable, optional
            Called with the completed and total number of files, or of seconds for a single video.

        Returns
        -------
        Enrolment
            The added faces, and the files that were skipped or refused.
        """
        return enroll_person(
            self._context,
            name,
            pictures,
            face_index=face,
            restore_removed=again,
            channels=channels,
            progress=progress,
        )

    def enroll_people(
        self,
        people: StrPath | Mapping[str, Inputs],
        *,
        again: bool = False,
        channels: ChannelOrder | None = None,
        progress: ProgressCallback | None = None,
    ) -> Enrolment:
        """Enroll several people. Each person is committed atomically.

        Parameters
        ----------
        people : str, path-like or mapping
            A directory with one subdirectory per person, or a mapping from name to images.
        again, channels, progress
            As in `enroll`.

        Returns
        -------
        Enrolment
            The added faces, and the files that were skipped or refused.
        """
        return enroll_people(
            self._context, people, restore_removed=again, channels=channels, progress=progress
        )

    def identify(
        self,
        views: Inputs,
        *,
        false_accept_rate: float = 0.01,
        explain: bool = False,
        channels: ChannelOrder | None = None,
        progress: ProgressCallback | None = None,
        on_skip: SkipCallback | None = None,
    ) -> Answer:
        """Identify one person from a probe set.

        Parameters
        ----------
        views : image, video, directory, or a list of them
            Up to 1,000 files.
        false_accept_rate : float, default 0.01
            The probability that an impostor is given a name (FPIR).
        explain : bool, default False
            Whether to fill `Answer.explanation`.
        channels, progress
            As in `enroll`.
        on_skip : callable, optional
            Called with a `SkippedFile` for each entry of a directory that is not read.

        Returns
        -------
        Answer
            One answer from all the views. Its `faces` has an answer for each person seen.
        """
        return identify_probe_set(
            self._context,
            views,
            false_accept_rate=false_accept_rate,
            explain=explain,
            channels=channels,
            progress=progress,
            on_skip=on_skip,
        )

    def identify_each(
        self,
        pictures: Inputs,
        *,
        false_accept_rate: float = 0.01,
        explain: bool = False,
        channels: ChannelOrder | None = None,
        progress: ProgressCallback | None = None,
        on_skip: SkipCallback | None = None,
    ) -> list[Answer]:
        """Identify every face separately.

        Parameters
        ----------
        pictures : image, video, directory, or a list of them
            Any number of files.
        false_accept_rate, explain, channels, progress, on_skip
            As in `identify`.

        Returns
        -------
        list of Answer
            One for each face or track in order, and a "no_face" answer for each file without any.
        """
        return identify_each_face(
            self._context,
            pictures,
            false_accept_rate=false_accept_rate,
            explain=explain,
            channels=channels,
            progress=progress,
            on_skip=on_skip,
        )

    def watch(
        self,
        frames: Iterable[Any],
        *,
        fps: float = 30.0,
        false_accept_rate: float = 0.01,
        channels: ChannelOrder | None = None,
    ) -> Iterator[Answer]:
        """Identify the faces in a stream of frames as they appear.

        Parameters
        ----------
        frames : iterable
            Images, or (seconds, image) pairs.
        fps : float, default 30
            The frame rate, for frames without a time.
        false_accept_rate : float, default 0.01
            The FPIR of all the answers of one track together.
        channels
            As in `enroll`.

        Returns
        -------
        iterator of Answer
            A track's answers share a `face` number, and its last is `final`. A change to the
            gallery applies from the next answer.
        """
        return identify_stream(
            self._context, frames, fps=fps, false_accept_rate=false_accept_rate, channels=channels
        )

    def find(
        self,
        folder: StrPath,
        *,
        false_accept_rate: float = 0.001,
        cache: StrPath | None = None,
        unknown: StrPath | None = None,
        scheduler: str | None = None,
        n_jobs: int = -1,
        progress: ProgressCallback | None = None,
        on_skip: SkipCallback | None = None,
    ) -> Iterator[Answer]:
        """Identify every face in a directory tree, lazily.

        Parameters
        ----------
        folder : str or path-like
            The directory to search.
        false_accept_rate : float, default 0.001
            The FPIR of each face.
        cache : str or path-like, optional
            A scan cache file. With it, only new and changed files are decoded.
        unknown : str or path-like, optional
            A new or empty directory that receives the unnamed faces, clustered by person.
        scheduler : str, optional
            The address of a Dask scheduler.
        n_jobs : int, default -1
            The number of threads; -1 uses every core.
        progress
            As in `enroll`.
        on_skip : callable, optional
            Called with a `SkippedFile` for each file or directory that is not read.

        Returns
        -------
        iterator of Answer
            As from `identify_each`.
        """
        return find_faces_in_directory(
            self._context,
            folder,
            false_accept_rate=false_accept_rate,
            cache=cache,
            unknown=unknown,
            scheduler=scheduler,
            n_jobs=n_jobs,
            progress=progress,
            on_skip=on_skip,
        )

    def remove(self, name: str) -> list[EnrolledFace]:
        """Delete a person, and erase their data from the file.

        Parameters
        ----------
        name : str
            The person's name.

        Returns
        -------
        list of EnrolledFace
            The deleted faces.
        """
        self.library.update_stale_names()
        with self._store.begin_write() as repository:
            self._context.snapshots.invalidate_cache()
            return repository.remove_person(normalize_stored_name(name))

    def remove_faces(self, face_ids: Iterable[int]) -> list[EnrolledFace]:
        """Delete faces. A person is deleted with their last face.

        Parameters
        ----------
        face_ids : iterable of int
            The faces. If one does not exist, none is deleted.

        Returns
        -------
        list of EnrolledFace
            The deleted faces.
        """
        self.library.update_stale_names()
        with self._store.begin_write() as repository:
            self._context.snapshots.invalidate_cache()
            return repository.remove_faces(face_ids)

    def move_faces(self, face_ids: Iterable[int], name: str) -> list[EnrolledFace]:
        """Assign faces to another person.

        Parameters
        ----------
        face_ids : iterable of int
            The faces. If one does not exist, none is moved.
        name : str
            The person's name, new or existing.

        Returns
        -------
        list of EnrolledFace
            The faces, with their new name.
        """
        with self._store.begin_write() as repository:
            return repository.move_faces(face_ids, normalize_name(name))

    def rename(self, old: str, new: str, *, merge: bool = False) -> Person:
        """Rename a person, or merge two people.

        Parameters
        ----------
        old, new : str
            The current and the new name.
        merge : bool, default False
            Whether to merge if `new` is another person's name, which otherwise is an error.

        Returns
        -------
        Person
            The renamed or merged person.
        """
        with self._store.begin_write() as repository:
            return repository.rename_person(normalize_stored_name(old), normalize_name(new), merge)

    def rebuild(
        self,
        features: FeatureName | None = None,
        progress: ProgressCallback | None = None,
        *,
        embedder: StrPath | Embedder | None = None,
    ) -> None:
        """Recompute every descriptor from its stored crop. Library decisions are kept.

        Parameters
        ----------
        features : {"network", "gradients"}, optional
            The feature backend to change to.
        progress : callable, optional
            Called with the completed and total number of faces.
        embedder : str, path-like or Embedder, optional
            The network to change to, or "default" for SFace. By default, the file that is now at
            the recorded embedder's location.
        """
        rebuild_gallery(self._context, features, embedder, progress)
