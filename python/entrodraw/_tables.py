"""Tables, histograms and lines, from arrays or from text files."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, TypeAlias

from numpy.typing import ArrayLike

from . import _core
from ._arrays import Floats, to_vector
from ._errors import InvalidArgument
from ._model import Path
from ._options import FileOptions, make_file_settings, parse_choice

if TYPE_CHECKING:
    from typing_extensions import Unpack

Interpolation: TypeAlias = Literal["histogram", "linear", "log-x", "log-y", "log-log"]
BinValues: TypeAlias = Literal["counts", "densities"]
Continuum: TypeAlias = _core.Table | _core.LegendreSeries
TabulatedDensity: TypeAlias = Continuum | _core.Lines | tuple[Continuum, _core.Lines]


def table(x: ArrayLike, f: ArrayLike, interpolation: Interpolation) -> _core.Table:
    """Points (x, f), and the law between them. An x that is given twice marks a jump."""
    law = parse_choice(_core.Interpolation, interpolation)
    return _core.Table(to_vector(x, "x"), to_vector(f, "f"), law)


def bins(edges: ArrayLike, heights: ArrayLike, values: BinValues) -> _core.Bins:
    """A histogram with one more edge than it has `heights`, whose meaning `values` states."""
    kind = parse_choice(_core.BinValues, values)
    return _core.Bins(to_vector(edges, "edges"), to_vector(heights, "heights"), kind)


def lines(x: ArrayLike, weights: ArrayLike) -> _core.Lines:
    """Discrete values with their weights, in any order."""
    return _core.Lines(to_vector(x, "x"), to_vector(weights, "weights"))


def legendre_series(coefficients: ArrayLike, a0: float = 1.0) -> _core.LegendreSeries:
    """The sum of (l + 1/2) a_l P_l(x), as in ENDF. `coefficients` starts with a_1."""
    return _core.LegendreSeries(to_vector(coefficients, "coefficients"), a0)


def make_tabulated_density(density: TabulatedDensity) -> _core.TabulatedDensity:
    """Convert a continuum, lines, or a pair of both."""
    if isinstance(density, _core.Lines):
        return _core.TabulatedDensity(density)
    continuum, discrete = density if isinstance(density, tuple) else (density, lines([], []))
    return _core.TabulatedDensity(continuum, discrete)


def read_table(
    path: Path, interpolation: Interpolation, **options: Unpack[FileOptions]
) -> _core.Table:
    """Read the columns (x, f) from a plain or gzipped file. See `FileOptions`."""
    law = parse_choice(_core.Interpolation, interpolation)
    return _core.read_table(path, law, make_file_settings(options))


def read_bins(path: Path, values: BinValues, **options: Unpack[FileOptions]) -> _core.Bins:
    """Read a histogram: (lower edge, upper edge, value), or (position, value) with `edges`."""
    return _core.read_bins(path, parse_choice(_core.BinValues, values), make_file_settings(options))


def read_lines(path: Path, **options: Unpack[FileOptions]) -> _core.Lines:
    """Read the columns (x, weight). See `FileOptions`."""
    return _core.read_lines(path, make_file_settings(options))


def read_columns(path: Path, **options: Unpack[FileOptions]) -> dict[str, Floats]:
    """Read columns of numbers, by their names or else their numbers. See `FileOptions`."""
    names, columns = _core.read_columns(path, make_file_settings(options))
    if len(set(names)) < len(names):
        raise InvalidArgument(f"{path} repeats a name among {names}; select with columns")
    return dict(zip(names, columns, strict=True))
