"""The networks for the embedder that a gallery records, which another process may change."""

from contextlib import suppress
from dataclasses import replace

from sparseface.errors import ModelError
from sparseface.gallery.storage.configuration import GalleryConfiguration
from sparseface.utils.paths import expand_path
from sparseface.utils.typing import StrPath
from sparseface.vision.networks import Networks
lazy from sparseface.vision.embedder import Embedder, EmbedderDescription


class NetworkProvider:
    """Loads the networks of a configuration, and retains the most recent ones."""

    def __init__(self, models_directory: StrPath | None) -> None:
        self._default_networks = Networks(models_directory)
        self._directory = self._default_networks.directory
        self._networks: Networks | None = None

    def get_networks(self, configuration: GalleryConfiguration) -> Networks:
        """Return the networks with the recorded embedder, or raise if it is missing or changed."""
        if (recorded := configuration.embedder) is None:
            return self._default_networks
        if (networks := self._networks) and networks.fingerprint == recorded.fingerprint:
            return networks
        networks = self.load_networks(recorded.path, recorded)
        configuration.validate_embedder(networks)
        self.retain_networks(networks)
        return networks

    def load_networks(
        self, embedder: StrPath | Embedder | None, recorded: EmbedderDescription | None
    ) -> Networks:
        """Load `embedder`, or the default. The recorded file keeps its recorded input scaling."""
        if recorded and not getattr(embedder, "input_scaling", None):
            path = embedder.path if isinstance(embedder, Embedder) else embedder
            absolute_path = None if path is None else str(expand_path(path).absolute())
            networks = Networks(self._directory, replace(recorded, path=absolute_path))
            with suppress(ModelError):  # It is another file, or loading it below reports why not.
                if networks.embedder:
                    return networks
        return self._default_networks if embedder is None else Networks(self._directory, embedder)

    def retain_networks(self, networks: Networks) -> None:
        """Use `networks` for as long as the gallery records their fingerprint."""
        self._networks = networks
