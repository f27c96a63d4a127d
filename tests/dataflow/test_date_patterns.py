from datetime import datetime, timedelta, timezone

import pytest

from shufflelab_engine.dataflow.date_patterns import DatePattern

MOMENT = datetime(2021, 1, 3, 15, 9, 26, 535000)


@pytest.mark.parametrize(
    ("pattern", "dialect", "text"),
    [
        ("yy/M/d h:mm a", "joda", "21/1/3 3:09 PM"),
        ("EEEE, MMMM dd 'o''clock' ''", "java", "Sunday, January 03 o'clock '"),
        ("xxxx-ww-e S", "joda", "2020-53-7 5"),
        ("YYYY-ww-u W S", "java", "2021-02-7 2 535"),
        ("Z ZZ z", "joda", "+0000 +00:00 UTC"),
    ],
)
def test_formatting(pattern, dialect, text):
    assert DatePattern(pattern, dialect).format(MOMENT) == text


def test_parsing_keeps_the_zone():
    parsed = DatePattern("dd/MMM/yyyy:HH:mm:ss Z", "joda").parse("01/Mar/2021:10:00:01 -0530")
    assert parsed.tzinfo == timezone(-timedelta(hours=5.5))
    assert parsed.replace(tzinfo=None) == datetime(2021, 3, 1, 10, 0, 1)


def test_only_simple_date_format_is_lenient():
    assert DatePattern("yyyyMMdd", "java").parse("20210431 and so on") == datetime(2021, 5, 1)
    with pytest.raises(ValueError, match='malformed at " x"'):
        DatePattern("yyyyMMdd", "joda").parse("20210430 x")
    with pytest.raises(ValueError, match="Cannot parse"):
        DatePattern("yyyyMMdd", "joda").parse("20210431")
