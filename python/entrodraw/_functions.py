"""Python functions as the library calls them."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from ._arrays import Floats, to_floats
from ._errors import Cancelled, Error, InvalidArgument

Function: TypeAlias = Callable[..., Any]
# What a function of one number raises when it is given an array.
ARRAY_ERRORS = (TypeError, ValueError, IndexError, AttributeError)
MAX_EXACT_INTEGER = 1024


@dataclass(frozen=True)
class log_density:
    """Marks a formula or a function as giving ln f rather than f."""

    function: str | Function


Density: TypeAlias = str | Function | log_density


def list_arguments(function: Function) -> list[inspect.Parameter]:
    """Return the formal arguments of a function, if they are known."""
    try:
        return list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):
        return []


def bind_arguments(function: Function, names: Sequence[str], is_limit: bool = False) -> Function:
    """Return a function that takes a value for each of `names`, in order.

    An argument that has one of those names gets that value. The other values fill the remaining
    required arguments, except that a limit need not take them.
    """
    arguments = list_arguments(function)
    kinds = {argument.kind for argument in arguments}
    named = [
        item for item in arguments if item.kind in (item.POSITIONAL_OR_KEYWORD, item.KEYWORD_ONLY)
    ]
    unmatched = [name for name in names if all(item.name != name for item in named)]
    if inspect.Parameter.VAR_KEYWORD in kinds and not is_limit:  # As SciPy's pdf(x, *args, **kwds).
        return lambda x, *values: function(x, **dict(zip(names[1:], values, strict=True)))
    is_in_order = all(
        item.name not in names
        or (names.index(item.name) == index and item.kind != item.KEYWORD_ONLY)
        for index, item in enumerate(named)
    )
    required = [
        item.name for item in named if item.name not in names and item.default is item.empty
    ]
    may_omit = is_limit and not required and len(unmatched) < len(names)
    if inspect.Parameter.POSITIONAL_ONLY in kinds or (is_in_order and not may_omit):
        return function
    if len(required) != len(unmatched) and not may_omit:
        raise InvalidArgument(
            f"the arguments {[item.name for item in named]} of a function do not match "
            f"{list(names)}; give it those names"
        )
    keys = {name: name for name in names if name not in unmatched}
    keys |= dict(zip(unmatched, required, strict=False))
    return lambda *values: function(
        **{keys[name]: value for name, value in zip(names, values, strict=True) if name in keys}
    )


def bind_coordinates(function: Function, names: Sequence[str]) -> Function:
    """Return a function of points along the last axis, from one of points or of coordinates."""
    arguments = [item for item in list_arguments(function) if item.kind != item.VAR_KEYWORD]
    required_count = sum(
        item.default is item.empty and item.kind != item.VAR_POSITIONAL for item in arguments
    )
    if required_count != len(names) and not set(names) <= {item.name for item in arguments}:
        return function
    bound = bind_arguments(function, names)
    return lambda points: bound(*points.T)


def adapt_scalar_function(function: Function, names: Sequence[str]) -> Function:
    """Return a function of a list with a number for each of `names`."""
    bound = bind_arguments(function, names, is_limit=True)

    def evaluate(values: list[float]) -> float:
        with np.errstate(all="ignore"):
            return float(bound(*map(np.float64, values)))

    return evaluate


def convert_small_integer(n: float) -> int | np.float64:
    """For an infinite range, which is probed up to 2^62, where math.factorial would not return."""
    return int(n) if abs(n) <= MAX_EXACT_INTEGER else np.float64(n)


class BatchFunction:
    """Evaluates f on arrays: in one call if f is vectorized, and otherwise point by point.

    Training probes f at extreme arguments, where Python raises ArithmeticError or ValueError for
    what is inf or NaN in NumPy. Those values are ignored beyond the mass and refused within it, so
    the first such exception is kept for the caller.
    """

    def __init__(
        self,
        function: Function,
        parameter_names: Sequence[str] = (),
        variable_names: Sequence[str] = ("x",),
        scalar_type: Function = np.float64,
    ) -> None:
        self._dimension = len(variable_names)
        self._scalar_type = scalar_type
        self._is_vectorized: bool | None = None  # Undecided until f is nonzero at several points.
        self.range_error: Exception | None = None
        self._row_function: BatchFunction | None = None
        if isinstance(function, np.vectorize):  # It converts every result to the type of the first.
            function, self._is_vectorized = function.pyfunc, False
        if parameter_names:
            names = ["x", *parameter_names]
            function = bound = bind_arguments(function, names)
            # For rows of x and the parameters, in which f may not be vectorized even if it is in x.
            self._row_function = BatchFunction(lambda rows: bound(*rows.T), variable_names=names)
            self._row_function._is_vectorized = self._is_vectorized
        elif self._dimension > 1:
            function = bind_coordinates(function, variable_names)
        self._function = function

    def __call__(self, coordinates: Floats, values: list[float]) -> Floats:
        if self._row_function and not values:
            results = self._row_function(coordinates, values)
            self.range_error = self.range_error or self._row_function.range_error
            return results
        points = coordinates.reshape(-1, self._dimension) if self._dimension > 1 else coordinates
        parameters = list(map(np.float64, values))
        with np.errstate(all="ignore"):
            if self._is_vectorized is None:
                return self._detect_vectorization(points, parameters)
            if self._is_vectorized:
                return self._evaluate_array(points, parameters)
            return self._evaluate_each(points, parameters)

    def _evaluate_array(self, points: Floats, parameters: list[np.float64]) -> Floats:
        try:
            result = to_floats(self._function(points.copy(), *parameters), "the result of f")
        except OverflowError as error:
            if len(points) > 1:
                halves = np.array_split(points, 2)
                return np.concatenate([self._evaluate_array(half, parameters) for half in halves])
            self.range_error = self.range_error or error
            return np.full(1, np.inf)
        if result.shape != (len(points),) and (len(points), result.size) != (1, 1):
            raise InvalidArgument(f"f returned the shape {result.shape} for {len(points)} points")
        return result.ravel()

    def _evaluate_point(self, point: Any, parameters: list[np.float64]) -> float:
        try:
            result = self._function(point, *parameters)
        except (ArithmeticError, ValueError, TypeError) as error:
            is_inexact_integer = (
                self._scalar_type is convert_small_integer and type(point) is not int
            )
            if isinstance(error, TypeError) and not is_inexact_integer:
                raise
            self.range_error = self.range_error or error
            return np.inf if isinstance(error, ArithmeticError) else np.nan
        return result if isinstance(result, float) else to_floats(result, "the result of f").item()

    def _evaluate_each(self, points: Floats, parameters: list[np.float64]) -> Floats:
        arguments = points if self._dimension > 1 else map(self._scalar_type, points)
        return np.array([self._evaluate_point(point, parameters) for point in arguments], float)

    def _detect_vectorization(self, points: Floats, parameters: list[np.float64]) -> Floats:
        # One point, or a square array of them, would hide which axis f reads.
        padding = self._dimension + 1 if len(points) <= self._dimension else 0
        padded = np.concatenate([points, np.repeat(points[:1], padding, axis=0)])
        try:
            results = self._evaluate_array(padded, parameters)[: len(points)]
            magnitudes = np.where(np.isfinite(results), np.abs(results), 0)
            checked = sorted({int(np.argmax(magnitudes)), len(points) // 4, len(points) // 2})
            singles = [self._evaluate_array(points[[index]], parameters)[0] for index in checked]
        except ARRAY_ERRORS as array_error:
            self._is_vectorized = False
            try:
                results = self._evaluate_each(points, parameters)
                if repr(self.range_error) != repr(array_error):
                    return results
            except (TypeError, IndexError, AttributeError):
                if not isinstance(array_error, ValueError):
                    raise
            raise  # f fails on a number too, so the first error was its own.
        noise = 1e-9 * magnitudes.max()
        if not np.allclose(singles, results[checked], rtol=1e-6, atol=noise, equal_nan=True):
            raise InvalidArgument(
                f"f is {results[checked]} within an array, but {np.array(singles)} at those points "
                "alone; remove any normalization or reduction over the array, or pass "
                "np.vectorize(f) to evaluate one point at a time"
            )
        if np.count_nonzero(magnitudes) > 2:
            self._is_vectorized = True
        return results


def select_integer_type(ends: Sequence[object]) -> Function:
    """The type of n for a function of one number, since math.comb and indexing need an int."""
    return convert_small_integer if any(end in (-np.inf, np.inf) for end in ends) else int


def adapt_density(f: Density, **signature: Any) -> tuple[str | BatchFunction, bool]:
    """Return the formula or the function that the library takes, and whether it gives ln f."""
    function = f.function if isinstance(f, log_density) else f
    if isinstance(function, str):
        return function, isinstance(f, log_density)
    if not callable(function):
        raise TypeError(f"f must be a formula or a function, got {type(function).__name__}")
    return BatchFunction(function, **signature), isinstance(f, log_density)


@contextmanager
def forward_range_error(function: str | BatchFunction) -> Iterator[None]:
    """If training refuses f, raise the exception of f that was replaced with inf or NaN."""
    try:
        yield
    except Error as refusal:
        if isinstance(function, str) or not function.range_error or isinstance(refusal, Cancelled):
            raise
        raise function.range_error  # noqa: B904 - the exception of f stays unchanged.
