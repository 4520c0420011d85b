import pyarrow as pa

from streameval.decode.arrow import cells_of_array


def test_empty_and_null_texts_have_one_fingerprint():
    """Or the memo would call Python for each of them."""
    cells = cells_of_array(pa.array(["", "a", "", None, "a", ""]))
    assert len(set(cells.fingerprints().tolist())) == 2
