"""Validation, normalization and comparison of person names."""

import re
import unicodedata

from sparseface.errors import InputError

MAX_NAME_LENGTH = 200
# Letters and symbols that render as blank: the Hangul fillers and the empty Braille cell.
BLANK_CHARACTERS = "\u115f\u1160\u3164\uffa0\u2800"
DIACRITICS = re.compile("[\u0300-\u036f]")
# Unicode does not decompose these accented letters.
KEY_REPLACEMENTS = str.maketrans("\u00f8\u0142\u0111\u0131", "oldi")


def normalize_stored_name(name: str) -> str:
    """Convert a name to its stored form, for looking up an existing person.

    Parameters
    ----------
    name : str
        A typed name or a directory name. It may be invisible, which format 1 allowed.

    Returns
    -------
    str
        The trimmed name in Unicode NFC, because macOS returns file names in NFD.
    """
    if not isinstance(name, str):
        raise InputError(f"a name must be a str, not {type(name).__name__}")
    normalized = unicodedata.normalize("NFC", name).strip()
    if len(normalized) > MAX_NAME_LENGTH:
        raise InputError(f"a name has at most {MAX_NAME_LENGTH} characters, not {len(normalized)}")
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in normalized):
        raise InputError(f"the name {normalized!r} contains a control character or is not UTF-8")
    if not normalized.strip("."):
        raise InputError(f"the name {name!r} is empty or has only dots")
    return normalized


def normalize_name(name: str) -> str:
    """Validate a name that may be new, and convert it to its stored form.

    Parameters
    ----------
    name : str
        A typed name or a directory name.

    Returns
    -------
    str
        As from `normalize_stored_name`.
    """
    normalized = normalize_stored_name(name)
    if not any(map(_is_visible, normalized)):
        raise InputError(f"the name {normalized!a} has only invisible characters")
    return normalized


def make_name_key(name: str) -> str:
    """Reduce a name to a key that ignores case, accents, spacing and underscores.

    Parameters
    ----------
    name : str
        A name or a search query.

    Returns
    -------
    str
        Lowercase words, separated by single spaces.
    """
    key = DIACRITICS.sub("", unicodedata.normalize("NFD", fold_name(name)))
    return " ".join(unicodedata.normalize("NFC", key).translate(KEY_REPLACEMENTS).split())


def fold_name(name: str) -> str:
    """Remove the differences that never tell two people apart: case, spacing and underscores.

    Accents remain, since Hùng and Hưng, or Rene and René, are different names.

    Parameters
    ----------
    name : str
        A name.

    Returns
    -------
    str
        Lowercase words, separated by single spaces.
    """
    folded = unicodedata.normalize("NFKD", name).casefold().replace("_", " ")
    characters = (c for c in folded if unicodedata.category(c) not in ("Cf", "Cs"))
    return " ".join(unicodedata.normalize("NFC", "".join(characters)).split())


def _is_visible(character: str) -> bool:
    category = unicodedata.category(character)
    return (category[0] in "LNPS" or category == "Co") and character not in BLANK_CHARACTERS
