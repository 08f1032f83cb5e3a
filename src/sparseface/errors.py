"""Errors that a user can fix. The command line and the HTTP API catch the base class."""


class SparsefaceError(Exception):
    """Base class. The message names the cause and, where there is one, the file."""


class InputError(SparsefaceError, ValueError):
    """An invalid file, array or parameter."""


class TooLargeError(InputError):
    """Input that exceeds a documented size limit."""


class NotFoundError(SparsefaceError, LookupError):
    """A gallery, person or face that does not exist."""


class ConflictError(SparsefaceError):
    """An operation that would overwrite existing data, or mix incompatible data."""


class StoreError(SparsefaceError):
    """A gallery file that cannot be opened, read or written."""


class ModelError(SparsefaceError):
    """A face network that cannot be downloaded, loaded or run."""


class NotConvergedWarning(UserWarning):
    """A solver reached its iteration limit with a duality gap above `tol`."""
