"""nmrML: the processed spectrum where the file has one with its axis, else its FID."""

import base64
import zlib
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from oncoflow.assays.nmr.fid import Fid
from oncoflow.assays.nmr.spectrum import MAX_POINTS, Spectrum, file_bytes, finite_number
from oncoflow.errors import InputError
from oncoflow.notices import notify

# The standard is little-endian; the early Java converter wrote Java's own order.
_NUMBER_TYPES = {
    "float64": "<f8",
    "complex128": "<f8",
    "float32": "<f4",
    "complex64": "<f4",
    "integer32": "<i4",
    "class java.lang.integer": ">i4",
}
_WATER_PPM = 4.7
_ENDS = ("startValue", "endValue")


def read_nmrml(path: Path, *, from_fid: bool = False) -> Spectrum | Fid:
    try:
        root = ElementTree.fromstring(file_bytes(path))
    except InputError:
        raise
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise InputError(f"{path} is not well-formed XML ({error}). Export it again.") from None
    nucleus = _attribute(root, "acquisitionNucleus", "name").lower()
    if root.find(".//{*}acquisition1D") is None or not any(
        name in (nucleus or "1h") for name in ("hydrogen", "1h", "h1")
    ):
        raise InputError(f"{path} is not a 1D proton experiment in nmrML. Leave it out.")
    spectrum = root.find(".//{*}spectrum1D[{*}spectrumDataArray]")
    if spectrum is None or from_fid:
        return _fid(root, path)
    intensities, shifts = _array(spectrum, "spectrumDataArray", path), np.empty(0)
    if "complex" in _attribute(spectrum, "spectrumDataArray", "byteFormat").lower():
        intensities, seconds = intensities[::2], intensities[1::2]
        # Bayesil's pairs are a shift and an intensity, where others' are a real and an imaginary part.
        if _is_axis(intensities):
            shifts, intensities = intensities, seconds
    if spectrum.get("numberOfDataPoints", str(len(intensities))) != str(len(intensities)):
        raise InputError(
            f"{path} holds {len(intensities)} points, not the number it declares. Export it again."
        )
    if len(shifts):
        return Spectrum(intensities, shifts[0], shifts[-1])
    # The schema lets a spectrum leave out the ends of its axis.
    if not all(_attribute(spectrum, "xAxis", key) for key in _ENDS):
        if not root.findtext(".//{*}fidData", "").strip():
            raise InputError(
                f"{path} has no FID, and no startValue and endValue to place its spectrum. Export it again."
            )
        return _fid(root, path)
    unit = _megahertz(root, path) if _attribute(spectrum, "xAxis", "unitName") == "hertz" else 1
    first, last = (_number(spectrum, "xAxis", path, key=key) / unit for key in _ENDS)
    return Spectrum(intensities, first, last)


def _is_axis(numbers: np.ndarray) -> bool:
    if len(numbers) < 3 or not np.isfinite(numbers).all():
        return False
    steps = np.diff(numbers)
    return steps[0] != 0 and np.allclose(steps, steps[0], rtol=0.05, atol=0)


def _fid(root: ElementTree.Element, path: Path) -> Fid:
    numbers, megahertz = _array(root, "fidData", path), _megahertz(root, path)
    points = numbers[: len(numbers) // 2 * 2].view(complex)
    carrier = _WATER_PPM
    # Converters label this offset megahertz, but write it in Hz.
    if _attribute(root, "irradiationFrequencyOffset", "value"):
        carrier = _number(root, "irradiationFrequencyOffset", path) / megahertz
    if abs(carrier - _WATER_PPM) > 0.3 or carrier == _WATER_PPM:
        notify(f"nmrML FIDs that state no carrier near water were taken to be centred on {_WATER_PPM} ppm.")
        carrier = _WATER_PPM
    delay = _number(root, "groupDelay", path) if _attribute(root, "groupDelay", "value") else 0
    program = root.find(".//{*}pulseSequence/{*}userParam")
    return Fid(
        points,
        _number(root, "sweepWidth", path),
        megahertz,
        carrier,
        delay if delay > 0 else None,
        "" if program is None else program.get("value", ""),
        known_sense=False,
    )


def _attribute(parent: ElementTree.Element, tag: str, key: str) -> str:
    element = parent.find(f".//{{*}}{tag}")
    return "" if element is None else element.get(key, "")


def _number(parent: ElementTree.Element, tag: str, path: Path, *, key: str = "value") -> float:
    return finite_number(_attribute(parent, tag, key), path, f"the {key} of {tag}")


def _megahertz(root: ElementTree.Element, path: Path) -> float:
    frequency = _number(root, "irradiationFrequency", path)
    if frequency < 1:
        raise InputError(f"{path} gives an irradiationFrequency of {frequency:g}. Export it again.")
    return frequency / 1e6 if frequency > 1e6 else frequency


def _array(parent: ElementTree.Element, tag: str, path: Path) -> np.ndarray:
    number_type = _attribute(parent, tag, "byteFormat")
    if number_type.lower() not in _NUMBER_TYPES:
        raise InputError(f"{path} has no {tag} in a known byteFormat (found {number_type[:40]!r}).")
    try:
        content = base64.b64decode(parent.findtext(f".//{{*}}{tag}", ""))
        if _attribute(parent, tag, "compressed") in ("true", "1"):
            inflater = zlib.decompressobj()
            content = inflater.decompress(content, 8 * MAX_POINTS)
            if not inflater.eof:
                raise ValueError
        with np.errstate(invalid="ignore"):
            return np.frombuffer(content, _NUMBER_TYPES[number_type.lower()]).astype(float)
    except (ValueError, zlib.error):
        raise InputError(
            f"{path}: its {tag} is damaged or over {MAX_POINTS:,} points. Export it again."
        ) from None
