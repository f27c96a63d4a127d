"""Each function makes the columns of some rows of one data set."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shufflelab_datasets.draws import Draws, Integers
from shufflelab_datasets.words import VOCABULARY, vocabulary

type Columns = list[pa.Array | np.ndarray]

CUSTOMERS, SHOPS, STATIONS, FILMS, PAGES = 10_000, 50, 20, 2_000, 1_000
WORDS_IN_A_LINE = 10
DOCUMENT_LINES = 20
_REGIONS = ["North", "South", "East", "West"]
_GOODS = [
    *("lamp", "kettle", "chair", "scarf", "radio", "clock"),
    *("basket", "mirror", "boots", "teapot", "rug", "vase"),
]
_KINDS = ["red", "oak", "tin", "silk", "blue", "wool", "glass", "steel", "green", "cork"]
_PRODUCTS = [f"{kind} {good}" for kind in _KINDS for good in _GOODS]
_STOP_WORDS = 40


def books(draws: Draws) -> Columns:
    return [_lines(_word_draws(draws).zipf("word", VOCABULARY))]


def documents(draws: Draws) -> Columns:
    """A third of each document's words are about a topic of its own."""
    words = _word_draws(draws)
    document = draws.at(words.rows // (WORDS_IN_A_LINE * DOCUMENT_LINES))
    topical = _STOP_WORDS + document.below("topic", 100) + words.below("on topic", 8)
    return [_lines(np.where(words.below("kind", 3), words.zipf("word", VOCABULARY), topical))]


def sales(draws: Draws) -> Columns:
    product, quantity = draws.zipf("product", len(_PRODUCTS)), 1 + draws.below("quantity", 5)
    cents = 250 + 50 * draws.at(product).below("price", 120)
    return [
        draws.rows + 1,
        _days(draws.rows % 365),
        1 + draws.zipf("customer", CUSTOMERS),
        1 + draws.zipf("shop", SHOPS),
        pa.array(_PRODUCTS).take(product),
        quantity,
        quantity * cents / 100,
    ]


def customers(draws: Draws) -> Columns:
    region, age = draws.choice("region", _REGIONS), 18 + draws.below("age", 65)
    return [draws.rows + 1, _names(draws, "customer"), region, age]


def shops(draws: Draws) -> Columns:
    return [draws.rows + 1, _names(draws, "town"), draws.choice("region", _REGIONS)]


def weather(draws: Draws) -> Columns:
    """Readings from 2015 to 2024. One in a hundred has no temperature."""
    station, day = draws.zipf("station", STATIONS), draws.below("day", 3653)
    season = -9 * np.cos((day - 15) * 2 * np.pi / 365.25)
    climate = 4 + draws.at(station).below("climate", 14)
    tenths = np.rint(10 * (climate + season + 3 * draws.bell("noise"))).astype(np.int64)
    return [
        pa.array([f"ST{n + 1:02}" for n in range(STATIONS)]).take(station),
        _days(day, "2015-01-01"),
        pa.array(tenths / 10, mask=draws.below("missing", 100) == 0),
        np.maximum(draws.below("rain", 50) - 30, 0),
    ]


def weblogs(draws: Draws) -> Columns:
    """The common log format, with addresses from the range that is kept for examples."""
    seconds = draws.rows * 7 % (365 * 86_400)
    dates = pc.strftime(_dates("2025-01-01", 365), "%d/%b/%Y")
    two_digits = pa.array([f"{n:02}" for n in range(60)])
    clock = [two_digits.take(n) for n in (seconds // 3600 % 24, seconds // 60 % 60, seconds % 60)]
    page = draws.zipf("page", PAGES)
    parts = [
        pa.array([f"192.0.2.{n + 1} - - [" for n in range(250)]).take(draws.zipf("host", 250)),
        pc.binary_join_element_wise(dates.take(seconds // 86_400), *clock, ":"),
        ' +0000] "GET /',
        vocabulary().take(_STOP_WORDS + page),
        draws.choice(
            "status", [f'.html HTTP/1.1" {s} ' for s in [200] * 16 + [304, 404, 404, 500]]
        ),
        pa.array(200 + draws.at(page).below("size", 20_000)).cast(pa.string()),
    ]
    return [pc.binary_join_element_wise(*parts, "")]


def ratings(draws: Draws) -> Columns:
    film = draws.zipf("film", FILMS)
    stars = np.rint(2.2 + 2.2 * draws.at(film).uniform("quality") + draws.bell("taste"))
    viewer, day = 1 + draws.below("viewer", CUSTOMERS), _days(draws.below("day", 365))
    return [viewer, film + 1, np.clip(stars, 1, 5).astype(np.int64), day]


def links(draws: Draws) -> Columns:
    """Each page links to the next in its ring of ten, and to four older, popular ones."""
    page, slot = np.divmod(draws.rows, 5)
    older = (draws.uniform("target") ** (1 + 2 * draws.skew) * page).astype(np.int64)
    ahead = page // 10 * 10 + (page + 1 + slot) % 10
    return [page + 1, 1 + np.where((slot == 0) | (page < 10), ahead, older)]


def _word_draws(draws: Draws) -> Draws:
    return draws.at((draws.rows[:, None] * WORDS_IN_A_LINE + np.arange(WORDS_IN_A_LINE)).ravel())


def _lines(ranks: Integers) -> pa.Array:
    ends = np.arange(0, len(ranks) + 1, WORDS_IN_A_LINE)
    return pc.binary_join(pa.ListArray.from_arrays(ends, vocabulary().take(ranks)), " ")


def _names(draws: Draws, column: str) -> pa.Array:
    made_up = 1000 + draws.below(column, VOCABULARY - 1000)
    return pc.ascii_capitalize(vocabulary().take(made_up))


def _days(numbers: Integers, first: str = "2025-01-01") -> pa.Array:
    return _dates(first, int(numbers.max()) + 1).cast(pa.string()).take(numbers)


def _dates(first: str, count: int) -> pa.Array:
    return pa.array(np.datetime64(first) + np.arange(count).astype("timedelta64[D]"))
