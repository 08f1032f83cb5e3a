"""The constraint that faces visible at the same time have different identities."""

import math
from collections.abc import Sequence
from dataclasses import replace

from sparseface.gallery.acquisition.observations import intervals_overlap
from sparseface.gallery.identification.results import Answer
from sparseface.reasons import Reason


def enforce_unique_identities(answers: Sequence[Answer]) -> list[Answer]:
    """Remove a name from each face that co-occurs with a better match for that name.

    Parameters
    ----------
    answers : sequence of Answer
        Independent answers about the faces of one request.

    Returns
    -------
    list of Answer
        The same answers, in which each weaker duplicate is "ambiguous".
    """
    accepted_by_name: dict[str, list[Answer]] = {}
    results = list(answers)
    for index, answer in sorted(enumerate(answers), key=lambda pair: _get_sort_key(pair[1])):
        if answer.name is None:
            continue
        accepted_answers = accepted_by_name.setdefault(answer.name, [])
        if any(_are_concurrent(answer, other) for other in accepted_answers):
            results[index] = replace(
                answer,
                status="ambiguous",
                name=None,
                reason=Reason.DUPLICATE_IDENTITY,
                details={"name": answer.name},
            )
        else:
            accepted_answers.append(answer)
    return results


def _get_sort_key(answer: Answer) -> tuple[float, float]:
    return -answer.confidence, answer.candidates[0].residual if answer.candidates else math.inf


def _are_concurrent(first: Answer, second: Answer) -> bool:
    if not intervals_overlap(first.interval, second.interval):
        return False
    inputs = [{view.input for view in answer.views if view.used} for answer in (first, second)]
    return bool(inputs[0] & inputs[1])
