"""Writers of the spectrometers' formats, for the NMR benchmarks and tests."""

from itertools import groupby, pairwise
from pathlib import Path

import numpy as np

MEGAHERTZ = 600.13
FILTER_DELAY = 76.0


def _write_parameters(path: Path, parameters: dict[str, object], total: int) -> None:
    """`total` is how many parameters TopSpin writes in such a file, most of which no reader needs."""
    unused = {f"UNUSED{number}": 0 for number in range(total - len(parameters))}
    lines = [f"##${key}= {value}" for key, value in (parameters | unused).items()]
    path.write_text("\n".join(["##TITLE= Parameter file", "##JCAMPDX= 5.0", *lines, "##END=", ""]))


def _write_numbers(path: Path, numbers: np.ndarray, number_type: str) -> tuple[int, int, int]:
    """Gives Bruker's byte order, data type and exponent."""
    is_float = "f" in number_type
    exponent = 0 if is_float else int(np.ceil(np.log2(np.abs(numbers).max()))) - 29
    (numbers if is_float else np.round(numbers / 2.0**exponent)).astype(number_type).tofile(path)
    return int(number_type[0] == ">"), 2 * is_float, exponent


def write_1r(
    folder: Path,
    intensities: np.ndarray,
    first: float,
    step: float,
    *,
    number_type: str = "<i4",
    processing: int = 1,
) -> None:
    """A processed spectrum that falls from `first` ppm by `step` a point."""
    target = folder / "pdata" / str(processing)
    target.mkdir(parents=True)
    coding = _write_numbers(target / "1r", intensities, number_type)
    size = len(intensities)
    parameters = {"SI": size, "XDIM": size, "SF": MEGAHERTZ, "OFFSET": first, "SW_p": step * size * MEGAHERTZ}
    _write_parameters(
        target / "procs", parameters | dict(zip(("BYTORDP", "DTYPP", "NC_proc"), coding, strict=True)), 120
    )
    _write_parameters(folder / "acqus", {"NUC1": "<1H>", "PULPROG": "<noesygppr1d>"}, 230)


def write_fid(
    folder: Path,
    intensities: np.ndarray,
    first: float,
    step: float,
    *,
    phase: float = 0.0,
    number_type: str = "<i4",
) -> None:
    """The FID of that spectrum, centred on the carrier, delayed by a digital filter and out of phase."""
    folder.mkdir(parents=True)
    size = len(intensities)
    decay = 2 * np.fft.ifft(np.fft.ifftshift(intensities[::-1]))[: size // 2] * np.exp(1j * phase)
    decay[0] /= 2
    delayed = np.concatenate([np.zeros(int(FILTER_DELAY)), decay])[: size // 2]
    coding = _write_numbers(folder / "fid", delayed.view(float), number_type)
    parameters = {
        "NUC1": "<1H>",
        "PULPROG": "<noesygppr1d>",
        "TD": size,
        "AQ_mod": 3,
        "BF1": MEGAHERTZ,
        "O1": (first - step * (size // 2 - 1)) * MEGAHERTZ,
        "SW_h": step * size * MEGAHERTZ,
        "GRPDLY": FILTER_DELAY,
        "DECIM": 1664,
        "DSPFVS": 21,
    }
    _write_parameters(
        folder / "acqus", parameters | dict(zip(("BYTORDA", "DTYPA", "NC"), coding, strict=True)), 230
    )


def write_jcamp(path: Path, integers: list[int], first: float, last: float, *, form: str = "DIFDUP") -> None:
    """XYDATA from `first` to `last` ppm, as AFFN, PAC, SQZ or DIFDUP."""

    def lettered(number: int, letters: str) -> str:
        digits = str(abs(number))
        return letters[int(digits[0]) + 9 * (number < 0)] + digits[1:]

    lines = []
    for start in range(0, len(integers), 12):
        values = integers[start : start + 12 + (form == "DIFDUP")]
        if form == "AFFN":
            body = "".join(f" {value:.12E}" for value in values)
        elif form == "PAC":
            body = "".join(f"{value:+d}" for value in values)
        else:
            squeezed = values if form == "SQZ" else values[:1]
            body = "".join(lettered(value, "@ABCDEFGHIabcdefghi") for value in squeezed)
        if form == "DIFDUP":
            for difference, run in groupby(after - before for before, after in pairwise(values)):
                repeats = len(list(run))
                body += lettered(difference, "%JKLMNOPQRjklmnopqr") + lettered(repeats, " STUVWXYZs") * (
                    repeats > 1
                )
        lines.append(f"{len(integers) - start}{body}")
    header = {
        "TITLE": "simulated",
        "JCAMP-DX": "5.01",
        "DATA TYPE": "NMR SPECTRUM",
        "DATA CLASS": "XYDATA",
        ".OBSERVE FREQUENCY": MEGAHERTZ,
        ".OBSERVE NUCLEUS": "^1H",
        "XUNITS": "HZ",
        "FIRSTX": first * MEGAHERTZ,
        "LASTX": last * MEGAHERTZ,
        "YFACTOR": 1,
        "NPOINTS": len(integers),
        "XYDATA": "(X++(Y..Y))",
    }
    path.write_text(
        "\n".join([*(f"##{key}= {value}" for key, value in header.items()), *lines, "##END=", ""])
    )
