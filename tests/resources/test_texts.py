import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from resources.texts import copied, stretches


@settings(derandomize=True)
@given(st.lists(st.integers(0, 30)), st.integers(1, 5))
def test_stretches_cover_all_and_only_a_lone_item_is_too_large(sizes, most_items):
    parts = [sizes[own] for own in stretches(sizes, 20, most_items)]
    assert [size for part in parts for size in part] == sizes
    assert all(
        len(part) == 1 or (sum(part) <= 20 and 0 < len(part) <= most_items) for part in parts
    )


def test_a_copy_lets_go_of_the_rest_of_the_texts():
    starts = copied(pl.Series("text", ["é" * 100_000] * 10).str.head(100))
    assert (starts.name, starts.to_list()) == ("text", ["é" * 100] * 10)
    held = starts.to_arrow(compat_level=pl.CompatLevel.newest())
    assert held.get_total_buffer_size() < 10_000
