"""Validation of scalar parameters. Every function returns the value or raises `InputError`."""

import math
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

from sparseface.errors import InputError
from sparseface.utils.threads import resolve_thread_count


def check_number(
    name: str, value: Any, *, allow_zero: bool = False, maximum: float = math.inf
) -> float:
    """Require a finite number in (0, `maximum`], or in [0, `maximum`] if `allow_zero`."""
    number = float(value) if isinstance(value, Real) else math.nan
    if math.isfinite(number) and number <= maximum and (number >= 0 if allow_zero else number > 0):
        return number
    expected = "at least 0" if allow_zero else "greater than 0"
    expected += f" and at most {maximum:g}" if maximum < math.inf else ""
    raise InputError(f"{name} must be a finite number {expected}, got {value!r}.")


def check_count(name: str, value: Any) -> int:
    """Require a positive integer."""
    if isinstance(value, Integral) and int(value) >= 1:
        return int(value)
    raise InputError(f"{name} must be an integer of at least 1, got {value!r}.")


def check_flag(name: str, value: Any) -> bool:
    """Require a Boolean."""
    if isinstance(value, bool | np.bool_):
        return bool(value)
    raise InputError(f"{name} must be True or False, got {value!r}.")


def check_choice[T](name: str, value: Any, choices: Sequence[T]) -> T:
    """Require one of `choices`."""
    if isinstance(value, str | None) and value in choices:
        return choices[choices.index(value)]
    raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}, got {value!r}.")


def check_n_jobs(value: Any) -> int:
    """Require an integer or None, and return the number of threads that it selects."""
    if value is None or isinstance(value, Integral):
        return resolve_thread_count(None if value is None else int(value))
    raise InputError(f"n_jobs must be an integer or None, got {value!r}.")


def check_grid(
    name: str, values: Any, *, allow_zero: bool = False, maximum: float = math.inf
) -> list[float]:
    """Require values that pass `check_number`, and return them sorted, without duplicates."""
    numbers = np.ravel(values).tolist()
    if not numbers:
        raise InputError(f"{name} is empty. It requires at least one value.")
    label = f"Every value of {name}"
    return sorted(
        {check_number(label, number, allow_zero=allow_zero, maximum=maximum) for number in numbers}
    )
