import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from auvdiag.report.series import MAX_SPANS, Lane, Series

READINGS = st.lists(
    st.tuples(st.floats(0, 50), st.floats(-1e6, 1e6), st.booleans()), min_size=1, max_size=200
)


@given(READINGS, st.integers(2, 40), st.integers(1, 50))
def test_a_thinned_series_holds_only_real_readings_and_keeps_the_extremes(readings, capacity, batch):
    intervals, values, after_gap = map(np.array, zip(*readings, strict=True))
    t, series = intervals.cumsum(), Series()
    for start in range(0, len(t), batch):
        part = slice(start, start + batch)
        series.extend(t[part], values[part], after_gap[part])
        series.thin(capacity)
        assert len(series.t) <= capacity + 4
    assert set(zip(series.t, series.values, strict=True)) <= set(zip(t, values, strict=True))
    for time, value in zip(t, values, strict=True):
        near = series.values[np.abs(series.t - time) <= series.resolution_s]
        assert near.min() <= value <= near.max()
    assert np.diff(series.gaps).max(initial=0) == (np.diff(t, prepend=t[0]) * after_gap).max()


def test_a_lane_that_chatters_stays_bounded_and_keeps_its_one_fault():
    lane = Lane()
    for step in range(30_000):
        lane.enter(step / 20, "fault" if step == 777 else ("ok", "unknown")[step % 2])
    assert len(lane.spans) <= MAX_SPANS
    assert [span.t for span in lane.spans if span.kind == "fault"] == [777 / 20]
    assert lane.spans[-1].t == 29_999 / 20
