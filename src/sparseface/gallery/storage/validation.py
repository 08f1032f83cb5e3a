"""Validation of the ids and page sizes that callers pass to queries."""

import operator
from typing import Any

from sparseface.errors import InputError

MAX_ROW_ID = 2**63 - 1


def validate_integer(parameter: str, value: Any) -> int:
    """Return `value` as an int. A float or a bool is refused rather than truncated."""
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise InputError(f"{parameter}={value!r} is not an integer")
    return operator.index(value)


def validate_limit(limit: int | None) -> int:
    """Return the operand of SQL's LIMIT. None means no limit."""
    if limit is not None and validate_integer("limit", limit) < 0:
        raise InputError(f"limit={limit} is negative")
    return MAX_ROW_ID if limit is None else min(int(limit), MAX_ROW_ID)
