"""A vocabulary in order of frequency: common English words, then made-up ones."""

import functools
import itertools

import pyarrow as pa

VOCABULARY = 50_000

_COMMON = """
the of and to a in is it that was for on with as at by from they we she he but not had all were
this one when there so out up then over into more some time day water long old small great
river town road house night light morning boat field hill wind rain market bridge winter summer
stone garden door window bread letter horse train harbour island forest village fire snow cloud
walked found kept turned carried waited crossed opened watched built counted followed reached
quiet cold green narrow bright heavy early empty distant slow warm dark open broken golden
mill tower orchard valley lantern meadow ferry cellar kettle ladder anchor barley saddle compass
"""
_SYLLABLES = [first + vowel for first in "bdfgklmnprstv" for vowel in "aeiou"]


@functools.cache
def vocabulary() -> pa.Array:
    endings = ("", "n", "r", "l", "s", "th", "nd", "ck", "ry", "ng", "sh", "st", "ll")
    forms = ["".join(parts) for parts in itertools.product(_SYLLABLES, _SYLLABLES, endings)]
    # A stride that shares no factor with the count visits each form once, out of order.
    made_up = (forms[n * 20_011 % len(forms)] for n in range(len(forms)))
    return pa.array(list(dict.fromkeys([*_COMMON.split(), *made_up]))[:VOCABULARY])
