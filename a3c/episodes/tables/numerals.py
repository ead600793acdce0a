"""Numbers as people write them: 0.5, 0,5, 1,200.50, 1.200,50, 50% and TRUE."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from a3c.episodes.arrow import to_arrow, to_numpy


def _numeral(mark: str, group: str) -> str:
    whole = rf"(\d+|[1-9]\d{{0,2}}([{group} '’\x{{a0}}\x{{202f}}]\d{{3}})+)"
    return rf"^[-+−]?({whole}([{mark}]\d*)?|[{mark}]\d+)([eE][-+]?\d+)?( ?%)?$"


_NUMERALS = {".": _numeral(".", ","), ",": _numeral(",", ".")}
_NO_NUMBER = r"^(|na|n/a|#n/a|<na>|nan|null|none|\\n)$"
_TRUE_WORDS = r"^(true|yes|y|t|wahr|vrai|verdadero)$"
_FALSE_WORDS = r"^(false|no|n|f|falsch|faux|falso)$"


@dataclass(frozen=True)
class Numerals:
    values: np.ndarray  # NaN where the text is no number
    blank: np.ndarray  # empty, or a word for a missing number
    doubtful: np.ndarray  # 1,234 or 1.234, where nothing shows which mark is the decimal one


def matches(texts: pa.Array, pattern: str) -> np.ndarray:
    return to_numpy(pc.match_substring_regex(texts, pattern, ignore_case=True))


def decimal_mark(texts: pa.Array) -> str | None:
    texts = pc.utf8_trim_whitespace(texts.drop_null())
    return _mark_of(matches(texts, _NUMERALS["."]), matches(texts, _NUMERALS[","]))


def _mark_of(point: np.ndarray, comma: np.ndarray) -> str | None:
    marks = "." * bool((point & ~comma).any()) + "," * bool((comma & ~point).any())
    return marks if len(marks) == 1 else None


def read_numerals(texts: pa.Array, file_mark: str | None, usual_mark: str, words: bool) -> Numerals:
    """`words` also takes yes and no, which elsewhere are labels."""
    fits = {mark: matches(texts, pattern) for mark, pattern in _NUMERALS.items()}
    shown = _mark_of(fits["."], fits[","]) or file_mark
    mark = shown or usual_mark
    other = "," if mark == "." else "."
    values = np.full(len(texts), np.nan)
    for decimal, cells in ((mark, fits[mark]), (other, fits[other] & ~fits[mark])):
        if cells.any():
            values[cells] = _convert(texts.filter(to_arrow(cells)), decimal)
    doubtful = fits["."] & fits[","] & (shown is None)
    if doubtful.any():
        doubtful &= to_numpy(pc.match_substring(texts, other))
    values[matches(texts, _TRUE_WORDS if words else "^true$")] = 1
    values[matches(texts, _FALSE_WORDS if words else "^false$")] = 0
    values[matches(texts, "^[-+]?inf(inity)?$")] = np.inf
    return Numerals(values, matches(texts, _NO_NUMBER), doubtful)


def _convert(texts: pa.Array, decimal: str) -> np.ndarray:
    percent = to_numpy(pc.ends_with(texts, "%"))
    texts = pc.replace_substring_regex(texts, rf"[^-−\deE{decimal}]", "")
    texts = pc.replace_substring(pc.replace_substring(texts, ",", "."), "−", "-")
    return to_numpy(texts.cast(pa.float64())) / np.where(percent, 100, 1)
