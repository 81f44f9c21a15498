"""Reading and preprocessing NMR spectra, beside plain loops over nmrglue and SciPy."""

import tempfile
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import nmrglue
import numpy as np
import pandas as pd
from scipy import signal, stats

from benchmarks.harness import Ratio, measure
from benchmarks.nmr_files import write_1r, write_fid, write_jcamp
from benchmarks.quality.nmr import design_of, featurizer_for
from oncoflow import read_layer
from oncoflow.assays.nmr.simulate import simulate_serum
from oncoflow.notices import collect_notices

FIRST_PPM, SWEEP_PPM = 14.7, 20.0
GRID = np.linspace(-1, 11, 24_001)


def _read_1r(folder: Path) -> np.ndarray:
    parameters, intensities = nmrglue.bruker.read_pdata(str(folder / "pdata" / "1"))
    procs = parameters["procs"]
    ppm = procs["OFFSET"] - np.arange(len(intensities)) * procs["SW_p"] / procs["SF"] / len(intensities)
    return np.interp(GRID, ppm[::-1], intensities[::-1])


def _read_fid(folder: Path) -> np.ndarray:
    parameters, decay = nmrglue.bruker.read(str(folder), read_pulseprogram=False, read_procs=False)
    decay = nmrglue.bruker.remove_digital_filter(parameters, decay)
    decay = nmrglue.proc_base.em(decay, 0.3 / parameters["acqus"]["SW_h"])
    spectrum = nmrglue.proc_base.fft(nmrglue.proc_base.zf_size(decay, parameters["acqus"]["TD"]))
    # nmrglue's baseline corrector would add to its time, so the peer stops at the phase.
    phased = nmrglue.proc_autophase.autops(spectrum, "acme", disp=False).real
    return np.interp(GRID, np.linspace(FIRST_PPM - SWEEP_PPM, FIRST_PPM, len(phased)), phased)


def _read_jcamp(path: Path) -> np.ndarray:
    intensities = nmrglue.jcampdx.read(str(path))[1]
    return np.interp(GRID, np.linspace(FIRST_PPM - SWEEP_PPM, FIRST_PPM, len(intensities)), intensities[::-1])


def _theirs(read: Callable[[Path], np.ndarray], folder: Path) -> np.ndarray:
    with warnings.catch_warnings(action="ignore"):
        return np.array([read(path) for path in sorted(folder.iterdir())])


def _ours(folder: Path) -> pd.DataFrame:
    with collect_notices():
        return read_layer(folder, kind="nmr")


def _plain_preprocessing(spectra: pd.DataFrame, labels: pd.Series) -> np.ndarray:
    """Referencing, alignment in 0.1 ppm segments, buckets, PQN, a logarithm, scaling and Welch's test."""
    ppm, grid = spectra.columns.astype(float).to_numpy(), np.arange(0.501, 9, 0.002)
    near = np.abs(ppm - 5.233) < 0.05
    rows = [np.interp(grid + ppm[near][row[near].argmax()] - 5.233, ppm, row) for row in spectra.to_numpy()]
    template = np.median(rows, axis=0)
    for row in rows:
        for start in range(0, len(grid), 50):
            part = slice(start, start + 50)
            match = signal.correlate(row[part], template[part], mode="same", method="direct")
            row[part] = np.roll(row[part], 2 - match[23:28].argmax())
    buckets = np.reshape(rows, (len(rows), -1, 5)).mean(axis=2)
    buckets /= np.median(buckets / np.median(buckets, axis=0), axis=1, keepdims=True)
    logs = np.arcsinh(buckets / np.median(buckets))
    stats.ttest_ind(logs[labels == "cancer"], logs[labels != "cancer"], equal_var=False)
    return (logs - logs.mean(axis=0)) / np.sqrt(logs.std(axis=0))


def _preprocessing(spectra: pd.DataFrame, labels: pd.Series) -> pd.DataFrame:
    featurizer = featurizer_for().fit(spectra, design_of(labels))
    return featurizer.transform(featurizer.conform(spectra), "features")


def run(large: bool, seed: int) -> Iterator[Ratio]:
    points, count = (131_072, 300) if large else (32_768, 20)
    step = SWEEP_PPM / points
    fine = simulate_serum(4, seed, step=0.0005).spectra
    ppm = FIRST_PPM - np.arange(points) * step
    noise = np.random.default_rng(seed).normal(0, 300, (len(fine), points))
    traces = noise + [np.interp(ppm, fine.columns.astype(float), row) for row in fine.to_numpy()]
    jobs = {
        "Read Bruker 1r": (count, _read_1r, lambda path, trace: write_1r(path, trace, FIRST_PPM, step)),
        "Process Bruker FIDs": (
            count // 20,
            _read_fid,
            lambda path, trace: write_fid(path, trace, FIRST_PPM, step, phase=0.5),
        ),
        "Read JCAMP-DX": (
            count // 20,
            _read_jcamp,
            lambda path, trace: write_jcamp(
                path.with_suffix(".dx"), trace.astype(int).tolist(), ppm[0], ppm[-1]
            ),
        ),
    }
    for job, (number, read, write) in jobs.items():
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            for sample in range(number):
                write(folder / f"S{sample}", traces[sample % len(traces)])
            costs = measure(partial(_ours, folder), repeats=2), measure(partial(_theirs, read, folder))
        yield Ratio(job, f"{number} x {points:,} points", "nmrglue loop", *costs)

    spectra, labels = simulate_serum(1000 if large else 100, seed)
    costs = (
        measure(partial(job, spectra, labels), repeats=2) for job in (_preprocessing, _plain_preprocessing)
    )
    yield Ratio(
        "NMR preprocessing, fit and transform", "{:,} x {:,}".format(*spectra.shape), "SciPy loop", *costs
    )
