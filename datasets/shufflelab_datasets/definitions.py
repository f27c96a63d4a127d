"""The data sets: what each holds, and where it comes from."""

from collections.abc import Callable
from dataclasses import dataclass

from shufflelab_datasets import generators
from shufflelab_datasets.draws import Draws

COMMAS = "ROW FORMAT DELIMITED FIELDS TERMINATED BY ','"
_COMMON_LOG = (
    "ROW FORMAT SERDE 'org.apache.hadoop.hive.serde2.RegexSerDe' WITH SERDEPROPERTIES "
    r"""('input.regex' = '(\\S+) - - \\[(.*)\\] "(\\S+) (\\S+) \\S+" (\\d+) (\\d+)')"""
)
_TZ = "IANA time zone database 2026f; public domain"


@dataclass(frozen=True)
class Generated:
    about: str
    columns: str
    make: Callable[[Draws], generators.Columns]
    rows: int
    skew: float = 0
    row_format: str = COMMAS
    lines_per_file: int | None = None
    source: str = "generated"


@dataclass(frozen=True)
class Real:
    about: str
    columns: str
    source: str
    row_format: str = COMMAS


DATASETS: dict[str, Generated | Real] = {
    "books": Generated(
        "Lines of words whose frequencies follow Zipf's law",
        *("line STRING", generators.books, 10_000),
        skew=1.1,
        row_format="",
    ),
    "documents": Generated(
        "Short texts, a file each, for an index",
        *("line STRING", generators.documents, 12 * generators.DOCUMENT_LINES),
        skew=1.1,
        row_format="",
        lines_per_file=generators.DOCUMENT_LINES,
    ),
    "sales": Generated(
        "A year of sales, the same number each day",
        "id BIGINT, day STRING, customer INT, shop INT, product STRING, quantity INT, "
        "amount DOUBLE",
        *(generators.sales, 36_500),
        skew=0.5,
    ),
    "customers": Generated(
        "The customers in sales",
        *("id INT, name STRING, region STRING, age INT", generators.customers),
        rows=generators.CUSTOMERS,
    ),
    "shops": Generated(
        "The shops in sales",
        *("id INT, town STRING, region STRING", generators.shops, generators.SHOPS),
    ),
    "weather": Generated(
        "Ten years of readings, in °C and mm",
        *("station STRING, day STRING, temperature DOUBLE, rain INT", generators.weather, 20_000),
    ),
    "weblogs": Generated(
        "A web server's log, in the common log format",
        "host STRING, logged STRING, method STRING, page STRING, status INT, size INT",
        *(generators.weblogs, 20_000),
        skew=1,
        row_format=_COMMON_LOG,
    ),
    "ratings": Generated(
        "Viewers' stars for films",
        *("viewer INT, film INT, stars INT, day STRING", generators.ratings, 50_000),
        skew=0.8,
    ),
    "links": Generated(
        "A graph of pages, five links from each",
        *("page INT, target INT", generators.links, 5 * generators.PAGES),
        skew=1,
    ),
    "penguins": Real(
        "Penguins measured near Palmer Station, Antarctica, in mm and g",
        "species STRING, island STRING, bill_length DOUBLE, bill_depth DOUBLE, flipper INT, "
        "mass INT, sex STRING, year INT",
        "Allison Horst, Alison Hill and Kristen Gorman, from Palmer Station LTER; CC0",
    ),
    "co2": Real(
        "Weekly carbon dioxide at Mauna Loa, 1958 to 2001",
        "day STRING, ppm DOUBLE",
        "C. D. Keeling and T. P. Whorf (2004), CDIAC, Oak Ridge; public domain",
    ),
    "sea": Real(
        "Monthly surface temperature of the Pacific off Peru, 1950 to 2010, in °C",
        "year INT, month INT, temperature DOUBLE",
        "NOAA, ERSST.V3B, Niño 1+2; public domain",
    ),
    "countries": Real("Countries and territories by code", "code STRING, name STRING", _TZ),
    "timezones": Real(
        "Time zones, each with its country and place",
        "zone STRING, country STRING, latitude DOUBLE, longitude DOUBLE",
        _TZ,
    ),
}
