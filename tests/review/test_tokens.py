import base64
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from revsweep.review.tokens import clip_tokens, estimate_tokens, weigh

NOISE = random.Random(0).randbytes(3000)
TEXT = st.text("aZ09 .\n語\u202e", max_size=60)


@pytest.mark.parametrize(
    ("text", "least_per_character"),
    [
        ("total = sum(item.price for item in cart.items)\n" * 50, 0.26),
        ("请检查这个函数的返回值。" * 50, 1.2),
        (base64.b64encode(NOISE).decode(), 0.72),
        (NOISE.hex(), 0.7),
    ],
    ids=["code", "chinese", "base64", "hex"],
)
def test_denser_text_counts_for_more(text, least_per_character):
    assert least_per_character <= estimate_tokens(text) / len(text) <= 1.5 * least_per_character


@settings(derandomize=True, max_examples=50, deadline=None)
@given(TEXT, TEXT, st.integers(0, 40))
def test_lines_add_up_and_a_clip_fits(first, second, tokens):
    assert weigh(f"{first}\n{second}") == weigh(f"{first}\n") + weigh(second)
    clipped = clip_tokens(first, tokens)
    assert first.startswith(clipped)
    assert estimate_tokens(clipped) <= tokens
    assert (clipped == first) == (estimate_tokens(first) <= tokens)


def test_a_clip_ends_with_a_whole_line():
    assert set(clip_tokens("one more line\n" * 100, 50).split("\n")) == {"one more line"}
