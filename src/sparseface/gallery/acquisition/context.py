"""The resources that every operation on one gallery shares."""

from pathlib import Path

from sparseface.errors import ConflictError
from sparseface.gallery.acquisition.reader import FaceReader
from sparseface.gallery.storage.configuration import FeatureName, GalleryConfiguration
from sparseface.gallery.storage.network_provider import NetworkProvider
from sparseface.gallery.storage.snapshot import GallerySnapshot, SnapshotCache
from sparseface.gallery.storage.store import GalleryStore
from sparseface.io.images import ChannelOrder
from sparseface.utils.typing import ProgressCallback, StrPath
from sparseface.vision.networks import Networks
lazy from sparseface.coding.methods import MethodName, check_method
lazy from sparseface.vision.embedder import Embedder

DEFAULT_METHOD: MethodName = "msrc"


class GalleryContext:
    """The store, networks and snapshot cache of the gallery at `path`, and its coding method."""

    def __init__(self, path: Path, models: StrPath | None, method: str = DEFAULT_METHOD) -> None:
        self.method = DEFAULT_METHOD if method == DEFAULT_METHOD else check_method(method)
        self.store = GalleryStore(path)
        self.network_provider = NetworkProvider(models)
        self.snapshots = SnapshotCache(self.store, self.network_provider)

    @property
    def networks(self) -> Networks:
        """The networks with the embedder that the gallery records now."""
        return self.network_provider.get_networks(self._read_configuration())

    def open_gallery(
        self,
        aligned: bool | None,
        features: FeatureName | None,
        embedder: StrPath | Embedder | None,
        create: bool,
    ) -> None:
        """Validate the options of `Gallery`, and only then create the file and apply them."""
        GalleryConfiguration.from_options(bool(aligned), features, embedder is not None)
        networks = None
        if embedder is not None:
            is_new = create and not self.store.database.path.exists()
            recorded = None if is_new else self._read_configuration().embedder
            networks = self.network_provider.load_networks(embedder, recorded)
            if is_new:  # An unusable network must not leave a file behind.
                GalleryConfiguration(False, "network").bind_embedder(networks)
        if create:
            self.store.database.create()
        self.store.apply_options(aligned, features, networks)
        if networks:
            self.network_provider.retain_networks(networks)

    def create_reader(
        self,
        channels: ChannelOrder | None = None,
        video_progress: ProgressCallback | None = None,
        max_crop_count: int | None = None,
    ) -> FaceReader:
        """Create a reader that extracts descriptors under the gallery's configuration."""
        configuration = self._read_configuration()
        networks = self.network_provider.get_networks(configuration)
        configuration = configuration.bind_embedder(networks)
        return FaceReader(configuration, networks, channels, video_progress, max_crop_count)

    def get_snapshot(self, configuration: GalleryConfiguration) -> GallerySnapshot:
        """Return the current snapshot, for descriptors extracted under `configuration`."""
        snapshot = self.snapshots.get_snapshot()
        if snapshot.recognizer and not snapshot.configuration.has_same_extractor(configuration):
            raise ConflictError("the gallery's features changed during this call; retry it")
        return snapshot

    def _read_configuration(self) -> GalleryConfiguration:
        with self.store.begin_read() as repository:
            stored = repository.get_configuration()
            # An emptied gallery is no longer bound to the default embedder of that time.
            if stored.embedder and stored.embedder.path is None and repository.is_empty():
                return GalleryConfiguration(stored.aligned, stored.features)
            return stored
