"""Hypothesis settings and strategies for the tool's property tests."""

from hypothesis import settings
from hypothesis import strategies as st

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=60)


def matching(pattern):
    return st.from_regex(pattern, fullmatch=True)


hosts = matching(r"[a-z]{1,5}\.[a-z]{2,3}(:[1-9][0-9]{0,3})?|\[::1\]:5000|localhost")
paths = matching(r"[a-z0-9]{1,3}([._/-][a-z0-9]{1,3}){0,3}")
tags = matching(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,8}")
digests = st.binary(min_size=32, max_size=32).map(lambda raw: f"sha256:{raw.hex()}")
pieces = [*"ab1./:@,*$ {}\\\n\0É", "oci:", "https://", "sha256:", "..", "a.io/"]
noise = st.lists(st.sampled_from(pieces), max_size=12).map("".join)
versions = st.lists(st.tuples(*[st.integers(0, 120)] * 3), min_size=1, max_size=12, unique=True)
