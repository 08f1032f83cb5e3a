"""Identification of tracks in live video, with interim answers."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from sparseface.gallery.acquisition.observations import FaceObservation
from sparseface.gallery.identification.identifier import Identifier
from sparseface.gallery.identification.parameters import IDENTIFICATION
from sparseface.gallery.identification.results import Answer
from sparseface.gallery.identification.uniqueness import enforce_unique_identities
lazy from sparseface.vision.tracking.tracker import Track


def identify_tracks(
    updates: Iterable[tuple[Track, FaceObservation]], get_identifier: Callable[[], Identifier]
) -> Iterator[Answer]:
    """Answer each track update.

    Parameters
    ----------
    updates : iterable of (Track, FaceObservation)
        Each update spends its track's `fpir_fraction` of the false-accept rate, so that the rate
        holds for the track as a whole.
    get_identifier : callable
        Returns an identifier for the gallery's current snapshot.

    Yields
    ------
    Answer
        One for each update, preceded by a retraction for any active track that loses its name.
    """
    named_tracks: dict[int, Answer] = {}
    for track, observation in updates:
        identifier = replace(get_identifier(), fpir_fraction=track.fpir_fraction)
        (answer,) = identifier.identify_probes([[observation]])
        previous = named_tracks.pop(track.id, None)
        if previous and _should_keep_name(answer, previous):
            answer = replace(previous, start=answer.start, end=answer.end)
        # An active track is visible now, whatever the time of its last update.
        others = [
            other if other.final else replace(other, end=track.end)
            for other in named_tracks.values()
        ]
        *others, answer = enforce_unique_identities([*others, answer])
        for track_id, other in zip(list(named_tracks), others, strict=True):
            if other.name is None and not other.final:  # Its next update may be much later.
                yield replace(other, end=named_tracks.pop(track_id).end)
        answer = replace(answer, box=track.box, final=track.is_final)
        if answer.name is not None:
            named_tracks[track.id] = answer
            if len(named_tracks) > IDENTIFICATION.max_named_tracks:
                del named_tracks[next(iter(named_tracks))]
        yield answer


def _should_keep_name(answer: Answer, previous: Answer) -> bool:
    """Hysteresis: a track keeps its name while that identity is still the best candidate."""
    best_name = answer.candidates[0].name if answer.candidates else None
    return answer.status == "unknown" and best_name == previous.name
