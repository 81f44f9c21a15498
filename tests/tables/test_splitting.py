"""The quick splitting of rows, against Python's own parser."""

import csv
import io
import random

from oncoflow.tables.files.rows import _split_in_place

CELLS = ["1.5", "", " a ", '"b"', '""', '"c,d"', '" é\u00a0"', '"e""f"', 'g"h', ' "i"', '"j\nk"', '"l" ', '"']


def test_a_block_is_split_as_csv_would_or_left_to_it():
    rng, split = random.Random(0), 0
    for _ in range(2000):
        cells = rng.sample(CELLS, 3)
        block = "\n".join(",".join(rng.choices(cells, k=rng.randint(2, 4))) for _ in range(2))
        if (rows := _split_in_place(block, ",")) is not None:
            parsed = csv.reader(io.StringIO(block), skipinitialspace=True)
            assert rows.to_pylist() == [[cell.strip() for cell in row] for row in parsed], block
            split += '"' in block
    assert split > 100
