"""Date patterns such as dd/MMM/yyyy: Joda's in Pig, and SimpleDateFormat's in Hive.

>>> DatePattern("EEE d MMM yyyy", "joda").format(datetime(2021, 3, 14))
'Sun 14 Mar 2021'
"""

import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from functools import cached_property
from typing import Literal
from zoneinfo import ZoneInfo

from shufflelab_engine.errors import ShufflelabError

type Dialect = Literal["joda", "java"]

MONTHS = (
    *("January", "February", "March", "April", "May", "June", "July"),
    *("August", "September", "October", "November", "December"),
)
DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")

_PIECE = re.compile(r"(([A-Za-z])\2*)|''|'((?:[^']|'')*)'?|[^A-Za-z']+")
_LETTERS = {"joda": "GCYxweEyDMdaKhHkmsSzZ", "java": "GyYMLwWDdFEuaHkKhmsSzZX"}
_OFFSET = r"([+-])(\d\d?)(?::?(\d\d))?"
_ZONE = rf"(?:GMT|UTC)?{_OFFSET}|[A-Za-z][\w/]*"
_ZONE_HOURS = {"Z": 0, "UT": 0, "EST": -5, "EDT": -4, "CST": -6, "CDT": -5}
_ZONE_HOURS |= {"MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
_STRFTIME = {"yyyy": "%Y", "yy": "%y", "MM": "%m", "M": "%-m", "MMM": "%b", "MMMM": "%B"}
_STRFTIME |= {"dd": "%d", "d": "%-d", "E": "%a", "EEE": "%a", "EEEE": "%A", "a": "%p"}
_STRFTIME |= {"HH": "%H", "H": "%-H", "hh": "%I", "h": "%-I", "mm": "%M", "m": "%-M"}
_STRFTIME |= {"ss": "%S", "s": "%-S", "SSS": "%g"}


@dataclass(frozen=True)
class _Field:
    letter: str
    width: int

    @property
    def is_number(self) -> bool:
        return self.letter not in "GEazZX" and not (self.letter in "ML" and self.width > 2)


@dataclass(frozen=True)
class DatePattern:
    """It pickles, so `format` and `parse` can serve a PyCall."""

    text: str
    dialect: Dialect

    @cached_property
    def pieces(self) -> list[_Field | str]:
        pieces: list[_Field | str] = []
        for piece in _PIECE.finditer(self.text):
            if not piece[1]:
                pieces.append((piece[0] if piece[3] is None else piece[3]).replace("''", "'"))
            elif piece[2] in _LETTERS[self.dialect]:
                pieces.append(_Field(piece[2], len(piece[1])))
            else:
                raise ShufflelabError(
                    f"Illegal pattern component: {piece[1]} in '{self.text}'. "
                    "Put plain letters in single quotes."
                )
        return pieces

    @property
    def strftime(self) -> str | None:
        """The same pattern for DuckDB's strftime, if it has one."""
        codes = [
            p.replace("%", "%%") if isinstance(p, str) else _STRFTIME.get(p.letter * p.width)
            for p in self.pieces
        ]
        return None if None in codes or not codes else "".join(filter(None, codes))

    def format(self, moment: datetime) -> str:
        """A moment with no zone is in UTC."""
        return "".join(p if isinstance(p, str) else self._show(p, moment) for p in self.pieces)

    def parse(self, text: str) -> datetime:
        """The result has a zone only if the text names one. Raises ValueError.

        SimpleDateFormat ignores trailing text and rolls 31 April over to 1 May. Joda does neither.
        """
        found: dict[str, str] = {}
        at = 0
        for piece, matcher in zip(self.pieces, self._matchers, strict=True):
            if not (match := matcher.match(text, at)):
                raise ValueError(_malformed(text, at))
            at = match.end()
            if isinstance(piece, _Field):
                found[piece.letter] = self._reading(piece, match[0])
        if self.dialect == "joda" and at < len(text):
            raise ValueError(_malformed(text, at))
        try:
            return self._assemble(found)
        except (ValueError, OverflowError) as error:
            raise ValueError(f'Cannot parse "{text}": {error}') from None

    def _show(self, field: _Field, moment: datetime) -> str:
        letter, width, joda = field.letter, field.width, self.dialect == "joda"
        match letter:
            case "G":
                return "AD"
            case "a":
                return "AM" if moment.hour < 12 else "PM"
            case "E":
                return DAYS[moment.weekday()][: None if width > 3 else 3]
            case "M" | "L" if width > 2:
                return MONTHS[moment.month - 1][: None if width > 3 else 3]
            case "S" if joda:
                return f"{moment.microsecond // 1000:03}".ljust(width, "0")[:width]
            case "z" | "Z" | "X":
                return _show_zone(field, moment, joda)
        number = _number(letter, moment, joda)
        return f"{number % 100 if letter in 'yYx' and width == 2 else number:0{width}}"

    @cached_property
    def _matchers(self) -> list[re.Pattern[str]]:
        following = [*self.pieces[1:], ""]
        return [re.compile(text, re.I) for text in map(self._regex, self.pieces, following)]

    def _regex(self, piece: _Field | str, following: _Field | str) -> str:
        if isinstance(piece, str):
            return re.escape(piece)
        if not piece.is_number:
            names = {"M": MONTHS, "L": MONTHS, "E": DAYS, "a": ("AM", "PM"), "G": ("AD",)}
            spelled = names.get(piece.letter, ())
            return "|".join([*spelled, *(name[:3] for name in spelled)]) or _ZONE
        adjacent = isinstance(following, _Field) and following.is_number
        if self.dialect == "java":
            return f" *[0-9]{{1,{piece.width if adjacent else 9}}}"
        usual = {"D": 3, "e": 1, "S": 1} | dict.fromkeys("yYx", 1 if adjacent else 9)
        return f"[0-9]{{1,{max(piece.width, usual.get(piece.letter, 2))}}}"

    def _reading(self, field: _Field, text: str) -> str:
        if field.letter in "ML" and field.width > 2:
            return str([name[:3] for name in MONTHS].index(text[:3].title()) + 1)
        if field.letter == "E":
            return str([name[:3] for name in DAYS].index(text[:3].title()) + 1)
        if field.letter in "yYx" and field.width <= 2 and len(text) == 2:
            earliest = date.today().year - 80
            return str(earliest + (int(text) - earliest) % 100)
        return text.ljust(3, "0")[:3] if field.letter == "S" and self.dialect == "joda" else text

    def _assemble(self, found: dict[str, str]) -> datetime:
        def number(letters: str, default: int) -> int:
            return next((int(found[letter]) for letter in letters if letter in found), default)

        joda = self.dialect == "joda"
        year = number("yYx", 2000 if joda and found.keys() & set("Md") else 1970)
        month, day = number("ML", 1), number("d", 1)
        hour = number("hK", 0) % 12 + 12 * (found.get("a", "").upper() == "PM")
        hour = number("k", 0) % 24 if "k" in found else number("H", hour)
        minute, second, milli = number("m", 0), number("s", 0), number("S", 0)
        if joda:
            if number("hK", 0) > 12:
                raise ValueError("hh runs from 1 to 12; the 24-hour clock is HH")
            moment = datetime(year, month, day, hour, minute, second, milli * 1000)
        else:
            clock = timedelta(day - 1, second, 0, milli, minute, hour)
            moment = datetime(year + (month - 1) // 12, (month - 1) % 12 + 1, 1) + clock
        if "D" in found:
            moment = moment.replace(month=1, day=1) + timedelta(number("D", 1) - 1)
        if joda and "w" in found:
            monday = date.fromisocalendar(year, number("w", 1), number("eE", 1))
            moment = datetime.combine(monday, moment.time())
        zone = next((found[letter] for letter in "ZXz" if letter in found), None)
        return moment.replace(tzinfo=time_zone(zone)) if zone else moment


def time_zone(name: str) -> tzinfo:
    """+02:00, GMT-5, PST or Asia/Tokyo. Raises ValueError."""
    if offset := re.fullmatch(rf"(?:GMT|UTC)?{_OFFSET}", name):
        span = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return timezone(-span if offset[1] == "-" else span)
    if name.upper() in ("UTC", "GMT"):
        return UTC
    if name.upper() in _ZONE_HOURS:
        return timezone(timedelta(hours=_ZONE_HOURS[name.upper()]))
    try:
        return ZoneInfo(name)
    except KeyError, ValueError, OSError:
        raise ValueError(f"The datetime zone id '{name}' is not recognised") from None


def _number(letter: str, moment: datetime, joda: bool) -> int:
    if letter == "x" or (letter == "w" and joda):
        return moment.isocalendar()["xw".index(letter)]
    if letter in "wWY" and not joda:
        # American weeks start on Sunday, and the first is the one that holds the 1st.
        into_week = moment.isoweekday() % 7
        saturday = moment + timedelta(6 - into_week)
        if letter == "W":
            return (moment.day - into_week + 12) // 7
        return saturday.year if letter == "Y" else (saturday.timetuple().tm_yday + 6) // 7
    match letter:
        case "y" | "Y":
            return moment.year
        case "C":
            return moment.year // 100
        case "M" | "L":
            return moment.month
        case "D":
            return moment.timetuple().tm_yday
        case "F":
            return (moment.day + 6) // 7
        case "e" | "u":
            return moment.isoweekday()
    hour = moment.hour
    clock = {"H": hour, "k": hour or 24, "K": hour % 12, "h": hour % 12 or 12, "d": moment.day}
    return (clock | {"m": moment.minute, "s": moment.second}).get(
        letter, moment.microsecond // 1000
    )


def _show_zone(field: _Field, moment: datetime, joda: bool) -> str:
    offset = moment.strftime("%:z")[:6] or "+00:00"
    is_utc = offset == "+00:00"
    if field.letter == "z" or (joda and field.width > 2):
        if is_utc:
            return "Coordinated Universal Time" if field == _Field("z", 4) else "UTC"
        return offset if joda else f"GMT{offset}"
    if field.letter == "X":
        return (
            "Z"
            if is_utc
            else (offset[:3], offset.replace(":", ""), offset)[min(field.width, 3) - 1]
        )
    return offset if joda and field.width == 2 else offset.replace(":", "")


def _malformed(text: str, at: int) -> str:
    where = " is too short" if at >= len(text) else f' is malformed at "{text[at:]}"'
    return f'Invalid format: "{text}"{where if at else ""}'
