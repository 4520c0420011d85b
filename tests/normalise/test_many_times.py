"""Large batches of ISO times take a faster way, which must read each as it is read alone."""

import pytest

from streameval.decode.packing import cells_of
from streameval.normalise.times import times_ms

FORMS = [
    *("2026-03-04T05:06:07Z", "2026-03-04T05:06:07.089+02:00", "2026-03-04T05:06:07.123456789Z"),
    *("2026-03-04 05:06:07", "2026-03-04", "2026-03-04T05:06-0330", "2026-03-04t05:06:07z", "1772600767"),
    *("1969-12-31T23:59:59Z", "9999-01-01T00:00:00Z", "2026-02-30T00:00:00Z", "2026-03-04T23:59:60Z", "é"),
]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("first", [None, *FORMS[:4]])
def test_a_time_reads_the_same_among_many(first, form):
    texts = [first or form, *[form] * 999]
    alone = [times_ms(cells_of([text]))[0] for text in texts[:2]]
    assert times_ms(cells_of(texts)).clip(-1).tolist() == [max(-1, alone[0]), *[max(-1, alone[1])] * 999]
