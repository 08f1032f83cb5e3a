"""Parse numbers in the display formats of spreadsheets."""

import math
import re
import unicodedata

DECIMAL_SEPARATORS = (".", ",")
NUMBER_PATTERNS = {
    decimal: re.compile(
        rf"[+-]?(\d*|[1-9]\d{{0,2}}([ '’{grouping}]\d{{2,3}})*[ '’{grouping}]\d{{3}})"
        rf"([{decimal}]\d*)?([eE][+-]?\d+)?"
    )
    for decimal, grouping in (".,", ",.")
}


def parse_number(text: str, decimal: str) -> float:
    """Return the value of `text`, such as `−1.234,5`, `(45)`, `$3` or `12%`, or else NaN.

    `decimal` is the decimal separator. The other of "." and "," may separate thousands.
    """
    text = unicodedata.normalize("NFKC", text).replace("−", "-").replace("–", "-")
    text = re.sub(r"^'|\s*[$€£¥]\s*", "", text)
    if match := re.fullmatch(r"\((.+)\)|(.+)-", text):
        text = f"-{match[1] or match[2]}"
    divisor = 100 if text.endswith("%") else 1
    text = text.removesuffix("%").strip()
    if not NUMBER_PATTERNS[decimal].fullmatch(text):
        return math.nan
    try:
        return float(re.sub(rf"[^\deE+\-{decimal}]", "", text).replace(",", ".")) / divisor
    except ValueError:
        return math.nan
