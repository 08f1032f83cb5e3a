import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sparseface.model_selection.splitting import draw_view_sets
from sparseface.utils.groups import RowGroups

IDS = st.lists(st.sampled_from([0, 1, "1", "a", 2.5]), min_size=1, max_size=30)


def list_rows(sets):
    return [rows.tolist() for rows in np.split(sets.rows, sets.offsets[1:-1])]


@given(IDS)
def test_equal_ids_form_group(ids):
    sets = RowGroups.from_ids(ids)
    distinct = list(dict.fromkeys(ids))
    assert list_rows(sets) == [[row for row, x in enumerate(ids) if x == id_] for id_ in distinct]
    assert sets.broadcast_to_rows(np.array(distinct, dtype=object)).tolist() == ids
    assert list_rows(sets.take(np.arange(len(sets))[::-1])) == list_rows(sets)[::-1]


@given(IDS, st.integers(1, 12))
def test_chunks_preserve_groups_within_row_limit(ids, limit):
    sets = RowGroups.from_ids(ids)
    chunks = list(sets.iter_chunks(limit))
    assert [rows for chunk in chunks for rows in list_rows(chunk)] == list_rows(sets)
    assert all(len(chunk.rows) <= limit or len(chunk) == 1 for chunk in chunks)


@given(IDS, st.integers(1, 5))
def test_drawn_sets_are_single_class_and_cover_all_rows(labels, view_count):
    sets = draw_view_sets(labels, view_count)
    assert set(sets.rows) == set(range(len(labels)))
    for rows in list_rows(sets):
        (label,) = {labels[row] for row in rows}
        assert len(set(rows)) == len(rows) == min(view_count, labels.count(label))


@pytest.mark.parametrize("missing", [None, np.nan, pd.NA, pd.NaT])
def test_missing_id_is_rejected(missing):
    with pytest.raises(ValueError, match="missing id"):
        RowGroups.from_ids(["a", missing])
