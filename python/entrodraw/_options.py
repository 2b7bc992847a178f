"""Keyword options, and the ranges of variables and parameters."""

import enum
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias, TypedDict, TypeVar

from numpy.typing import ArrayLike

from . import _core
from ._arrays import to_floats
from ._errors import InvalidArgument

Choice = TypeVar("Choice", bound=enum.Enum)
Bounds: TypeAlias = tuple[float, float]


class integer(NamedTuple):
    """The range of a parameter or variable that takes only integers. It includes both ends."""

    lower: int
    upper: int


Ranges: TypeAlias = Mapping[str, Bounds | integer]


class Options(TypedDict, total=False):
    """The keyword options of training. The defaults need no tuning.

    tolerance: The maximum error, as a probability.
    variable_name: The name of the variable in a formula, by default x.
    constants: Values for the other names in a formula.
    points: Positions where a function has a narrow peak, a step or a pole.
    max_evaluations: The limit on evaluations of f.
    max_seconds: The time limit, for a family or several variables.
    threads: The maximum number of threads, by default one per core.
    progress: False for silence, or a function of the stage and a count, which cancels training by
        returning False. By default long work shows a line on sys.stderr.
    sampling: How a family draws.
    keep_callable: Whether the draws of a family may call its functions.
    seed: The seed of training, with several variables.
    unweighting: With several variables, "partial" allows events of weights other than 1.
    evaluation_seconds: With several variables, the approximate time of f at one point.
    warm_start: With several variables, a `Multivariate` of a similar f from which training starts.
    encoder, decoder, hidden_units: For the sigmoid networks.
    """

    tolerance: float
    variable_name: str
    constants: Mapping[str, float]
    points: ArrayLike
    max_evaluations: int
    max_seconds: float
    threads: int
    progress: bool | Callable[[str, int], bool | None]
    sampling: Literal["automatic", "inversion", "rejection"]
    keep_callable: bool
    seed: int
    unweighting: Literal["full", "partial"]
    evaluation_seconds: float
    warm_start: Any
    encoder: Literal["standard", "network"]
    decoder: Literal["standard", "network"]
    hidden_units: int


class FileOptions(TypedDict, total=False):
    """The keyword options that state the meaning of a text file.

    columns: The columns to read, by name or by number from 1.
    skip_rows: The number of leading lines that are not data.
    block: Reads only this block of rows, counted from 1.
    line_prefix: Reads only the lines that start with this.
    merge_blocks: With line_prefix, reads rows that other lines separate as one table.
    terminator: The rows end before the first line that starts with this.
    drop_missing: Omits each row that has a missing value.
    edges: Which point of its bin the position in a row is.
    first_edge, last_edge: The outer edges of the bins, where the file lacks them.
    separator, decimal_comma, decimal_point, comment_prefix: For a file that is ambiguous.
    """

    columns: Sequence[str | int]
    skip_rows: int
    block: int
    line_prefix: str
    merge_blocks: bool
    terminator: str
    drop_missing: bool
    edges: Literal["lower", "upper", "centre", "log_centre"]
    first_edge: float
    last_edge: float
    separator: str
    decimal_comma: bool
    decimal_point: bool
    comment_prefix: str


def parse_choice(choices: type[Choice], text: str) -> Choice:
    """Return the member that `text` names, with - or _ between its words."""
    try:
        return choices[str(text).replace("-", "_").replace("center", "centre")]
    except KeyError:
        raise InvalidArgument(
            f"expected one of {', '.join(map(repr, choices.__members__))}, got {text!r}"
        ) from None


def convert_progress(progress: Any) -> Any:
    """Return the callback for a `progress` option, or None for the default line."""
    if callable(progress):
        return progress
    return None if progress else lambda stage, count: True


def convert_count(count: Any) -> Any:
    """Accept 1e6 as an integer."""
    return int(count) if isinstance(count, float) and count.is_integer() else count


CONVERTERS: dict[str, Callable[[Any], Any]] = {
    "constants": lambda values: [_core.Constant(*item) for item in values.items()],
    "points": lambda values: to_floats(values, "points").ravel().tolist(),
    "max_evaluations": convert_count,
    "progress": convert_progress,
    "sampling": lambda text: parse_choice(_core.Sampling, text),
    "unweighting": lambda text: parse_choice(_core.Unweighting, text),
    "warm_start": lambda model: model._compiled,
    "encoder": lambda text: parse_choice(_core.Method, text),
    "decoder": lambda text: parse_choice(_core.Method, text),
    "columns": lambda names: [str(name) for name in ([names] if isinstance(names, str) else names)],
    "edges": lambda text: parse_choice(_core.BinEdges, text),
}


def assign_options(settings: Any, options: Mapping[str, Any], schema: type) -> None:
    """Set each option that is not None, and name any that is unknown or has the wrong type."""
    for name, value in options.items():
        if name not in schema.__annotations__:
            known = ", ".join(schema.__annotations__)
            raise TypeError(f"{name!r} is not an option; the options are {known}")
        if value is None:
            continue
        try:
            setattr(settings, name, CONVERTERS[name](value) if name in CONVERTERS else value)
        except (TypeError, AttributeError):
            raise InvalidArgument(f"{value!r} is not a valid value of {name}") from None


def make_settings(options: Mapping[str, Any]) -> _core.Settings:
    """Convert `Options`."""
    settings = _core.Settings()
    assign_options(settings, options, Options)
    return settings


def make_file_settings(options: Mapping[str, Any]) -> _core.FileSettings:
    """Convert `FileOptions`."""
    settings = _core.FileSettings()
    assign_options(settings, options, FileOptions)
    return settings


def to_bounds(bounds: Any, name: str) -> Bounds:
    """Convert a pair (lower, upper)."""
    try:
        lower, upper = bounds
        return float(lower), float(upper)
    except (TypeError, ValueError):
        raise InvalidArgument(
            f"{name} must be a pair of numbers (lower, upper), such as (0, np.inf), got {bounds!r}"
        ) from None


def make_ranges(
    ranges: Ranges, break_points: Mapping[str, Sequence[float]] | None = None
) -> list[_core.Range]:
    """Convert {name: (lower, upper)}."""
    if not isinstance(ranges, Mapping):
        raise TypeError(f"expected a mapping from names to (lower, upper), got {ranges!r}")
    points = break_points or {}
    if unknown := points.keys() - ranges.keys():
        raise InvalidArgument(f"break_points names {unknown}, which is not a parameter")
    return [
        _core.Range(
            name,
            *to_bounds(bounds, f"the range of {name}"),
            isinstance(bounds, integer),
            points.get(name, ()),
        )
        for name, bounds in ranges.items()
    ]


def describe_ranges(ranges: Sequence[_core.Range]) -> dict[str, Bounds | integer]:
    """The inverse of `make_ranges`."""
    return {
        item.name: integer(int(item.lower), int(item.upper))
        if item.is_integer
        else (item.lower, item.upper)
        for item in ranges
    }
