import numpy as np
import pytest

from monitors.columns import alike, group_rows, key_order, merge_order


@pytest.mark.parametrize("spread", [2, 30, 100_000])
def test_rows_are_grouped_as_numpy_groups_them(spread):
    rng = np.random.default_rng(0)
    keys = [rng.integers(-spread, spread, 5_000), np.full(5_000, 7), rng.integers(3, size=5_000)]
    distinct, group = np.unique(np.column_stack(keys), axis=0, return_inverse=True)
    found, own = group_rows(keys)
    assert (np.column_stack(found).tolist(), own.tolist()) == (distinct.tolist(), group.tolist())


@pytest.mark.parametrize("highest", [2**64, 2**14, 3])
def test_keys_are_put_in_order_even_where_only_their_last_bits_differ(highest):
    keys = np.random.default_rng(0).integers(highest, size=5_000, dtype=np.uint64)
    keys[::2] += np.uint64(2**63 * (highest == 2**14))
    order = key_order(keys)
    assert sorted(order) == list(range(len(keys)))
    assert keys[order].tolist() == sorted(keys.tolist())


@pytest.mark.parametrize("spread", [3, 10**6])
def test_each_row_is_like_the_one_that_stands_for_it(spread):
    keys = list(np.random.default_rng(0).integers(spread, size=(4, 500)))
    rows, kind = alike(keys)
    assert len(rows) == len(set(zip(*keys, strict=True)))
    assert all((key[rows][kind] == key).all() for key in keys)


@pytest.mark.parametrize("highest", [2**64, 2**14, 3])
@pytest.mark.parametrize("groups", [1, 2, 300])
def test_runs_are_merged_as_numpy_sorts_them(highest, groups):
    rng = np.random.default_rng(0)
    group, key = (
        rng.integers(groups, size=3_000),
        rng.integers(highest, size=3_000, dtype=np.uint64),
    )
    runs = np.lexsort([key, group, np.arange(3_000) // 1_000])
    group, key = group[runs], key[runs]
    order, expected = merge_order(group, key), np.lexsort([key, group])
    assert sorted(order) == list(range(3_000))
    assert (group[order] == group[expected]).all()
    assert (key[order] == key[expected]).all()
