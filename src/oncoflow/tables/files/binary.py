"""Tables whose columns have types: Parquet and h5ad files, DataFrames and AnnData."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from oncoflow.errors import InputError
from oncoflow.tables.files import limits
from oncoflow.tables.files.streams import damaged, uncompressed

PARQUET_SUFFIXES = (".parquet", ".pq")
H5AD_SUFFIX = ".h5ad"


@contextmanager
def plain_file(path: Path) -> Iterator[Path]:
    with uncompressed(path) as plain:
        try:
            yield plain
        except (InputError, MemoryError):
            raise
        except Exception as error:  # Arrow, HDF5 and anndata each have errors of their own
            raise damaged(path, error) from None


def read_parquet(path: Path, *, most_cells: int = limits.MATRIX_CELLS) -> pd.DataFrame:
    """The table, with any stored index as its first column."""
    with plain_file(path) as plain, pq.ParquetFile(plain) as file:
        if file.metadata.num_rows * file.metadata.num_columns > most_cells:
            raise InputError(f"{path} has more than {most_cells:,} cells, the limit. Subset it.")
        frame = file.read().to_pandas()
    if isinstance(frame.index, pd.RangeIndex) and frame.index.name is None:
        return frame
    return with_index(frame, frame.index.name or "")


def read_h5ad_samples(path: Path) -> pd.DataFrame:
    """The file's `obs`, with its index first, named `sample` unless it has a name."""
    with _h5ad(path) as file:
        return _sample_table(_element(file, "obs"))


def given_samples(data: Any) -> pd.DataFrame:
    """What a DataFrame or an AnnData says of its samples, with their ids in a column."""
    samples = data if isinstance(data, pd.DataFrame) else data.obs
    return _sample_table(samples.rename_axis(None) if samples.index.name in samples else samples)


def given_values(data: Any) -> pd.DataFrame:
    """A DataFrame, or an AnnData's `X`, with the ids in the first column."""
    if not isinstance(data, pd.DataFrame):
        if data.X is None:
            raise InputError("The AnnData has no matrix X. Copy the layer that you want into X.")
        return with_index(data.to_df(), "sample")
    # Under pandas' own row numbers, the ids are in a column if any holds text.
    is_numbered = isinstance(data.index, pd.RangeIndex) and data.index.name is None
    if is_numbered and any(dtype.kind not in "iufb" for dtype in set(data.dtypes)):
        return data
    return with_index(data, "" if "sample" in data else "sample")


def _sample_table(samples: pd.DataFrame) -> pd.DataFrame:
    return with_index(samples, samples.index.name or ("" if "sample" in samples else "sample"))


def read_h5ad(path: Path, dtype: type) -> pd.DataFrame:
    """The file's `X`, with the ids of `obs` in the first column."""
    with _h5ad(path) as file:
        if "X" not in file:
            raise InputError(
                f"{path} has no matrix X. Copy the layer that you want into X and save it again."
            )
        # A sparse matrix is a group, which states its shape as an attribute.
        rows, columns = file["X"].attrs["shape"] if "shape" in file["X"].attrs else file["X"].shape
        limits.check_shape(path, int(rows), int(columns))
        values = _element(file, "X").astype(dtype, copy=False)
        values = values if isinstance(values, np.ndarray) else values.toarray()
        frame = pd.DataFrame(values, index=_element(file, "obs").index, columns=_element(file, "var").index)
    return with_index(frame, "sample")


@contextmanager
def _h5ad(path: Path) -> Iterator[Any]:
    import h5py

    with plain_file(path) as plain, h5py.File(plain, "r") as file:
        yield file


def _element(file: Any, name: str) -> Any:
    from anndata.io import read_elem

    with warnings.catch_warnings():
        # Files of older anndata releases are read correctly, with a warning for each element.
        warnings.filterwarnings("ignore", message="Element .* was written without encoding metadata")
        return read_elem(file[name])


def with_index(frame: pd.DataFrame, name: object) -> pd.DataFrame:
    ids = pd.DataFrame({name: frame.index.to_flat_index()})
    return pd.concat([ids, frame.set_axis(ids.index, copy=False)], axis=1, copy=False)


def as_text(column: pd.Series) -> list[str]:
    """A typed column as it would be spelled in a text file."""
    texts = [
        str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell).strip() for cell in column
    ]
    return ["" if absent else text for text, absent in zip(texts, column.isna(), strict=True)]
