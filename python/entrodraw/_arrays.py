"""Broadcasting around the compiled methods, which take flat arrays."""

import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._errors import InvalidArgument

Floats: TypeAlias = NDArray[np.float64]
Shape: TypeAlias = tuple[int, ...]
Size: TypeAlias = SupportsIndex | Sequence[SupportsIndex] | None
Output: TypeAlias = NDArray[Any] | None
Interval: TypeAlias = tuple[ArrayLike, ArrayLike]
RandomSource: TypeAlias = (
    SupportsIndex
    | _core.Engine
    | np.random.Generator
    | np.random.BitGenerator
    | np.random.SeedSequence
    | np.random.RandomState
    | None
)
Kernel: TypeAlias = Callable[[list[Floats], NDArray[Any]], None]


def to_floats(values: Any, name: str = "an argument") -> Floats:
    """Convert real numbers. Unlike NumPy, refuse None, text, complex numbers and masked values."""
    if type(values) is np.ndarray and values.dtype.kind == "f":
        return values.astype(np.float64, copy=False)
    if isinstance(values, float):
        return np.array(values)
    array = np.asarray(values)
    if array.dtype.kind == "O":
        return np.array([float(value) for value in array.flat]).reshape(array.shape)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name} must hold real numbers, got the type {array.dtype}")
    if hasattr(values, "_mask") and np.ma.is_masked(values):
        raise InvalidArgument(f"{name} has masked values; remove or fill them")
    return array.astype(np.float64, copy=False)


def to_vector(values: ArrayLike, name: str) -> Floats:
    """Convert a sequence of real numbers to a contiguous array."""
    array = to_floats(values, name)
    if array.ndim != 1:
        raise InvalidArgument(f"{name} must have one dimension, got the shape {array.shape}")
    return np.ascontiguousarray(array)


def to_shape(size: Size) -> Shape:
    """Convert a `size` argument."""
    if size is None:
        return ()
    if isinstance(size, tuple | list) or np.ndim(size):  # type: ignore[arg-type]
        return tuple(map(operator.index, size))  # type: ignore[arg-type]
    return (operator.index(size),)  # type: ignore[arg-type]


def split_points(points: ArrayLike, dimension: int) -> list[Floats]:
    """Return each coordinate of points that lie along the last axis."""
    array = to_floats(points)
    if dimension == 1:
        return [array]
    if array.shape[-1:] != (dimension,):
        raise InvalidArgument(
            f"the last axis must hold the {dimension} variables, got the shape {array.shape}"
        )
    return [array[..., index] for index in range(dimension)]


def apply_kernel(
    kernel: Kernel,
    arguments: Sequence[ArrayLike],
    out: Output = None,
    *,
    size: Size = None,
    dtype: type[np.generic] = np.float64,
    dimension: int = 1,
) -> Any:
    """Return the results of `kernel` for the broadcast arguments: a number if all are numbers.

    A result with a `dimension` above 1 is a point, which adds a last axis.
    """
    if out is None and size is None and dimension == 1 and len(arguments) == 1:
        # The commonest call omits the 5 us of broadcasting.
        array = to_floats(arguments[0])
        result = np.empty(array.size, dtype)
        kernel([array.ravel()], result)
        return result.reshape(array.shape) if array.ndim else result.item()
    point_shape = (dimension,) if dimension > 1 else ()
    arrays = [to_floats(argument) for argument in arguments]
    shapes = {array.shape for array in arrays} - {()}
    shape = np.broadcast_shapes(*shapes) if len(shapes) > 1 else next(iter(shapes), ())
    if out is not None and (not isinstance(out, np.ndarray) or out.dtype != dtype):
        raise TypeError(f"out must be a NumPy array of {dtype.__name__}")
    if size is not None or out is not None:
        given = shape
        shape = to_shape(size) if out is None else out.shape[: out.ndim - len(point_shape)]
        if given not in ((), shape) and np.broadcast_shapes(given, shape) != shape:
            raise InvalidArgument(f"arguments of the shape {given} do not broadcast to {shape}")
    if out is not None and out.shape != (shape if size is None else to_shape(size)) + point_shape:
        raise InvalidArgument(f"out has the shape {out.shape}, which the results do not have")
    columns = [
        (
            array if array.size == 1 or array.shape == shape else np.broadcast_to(array, shape)
        ).ravel()
        for array in arrays
    ]
    if (
        out is not None
        and out.flags.carray
        and not any(np.may_share_memory(out, column) for column in columns)
    ):
        kernel(columns, np.asarray(out).reshape(-1))
        return out
    result = np.empty(shape + point_shape, dtype)
    kernel(columns, result.reshape(-1))
    if out is None:
        return result if result.ndim else result.item()
    out[...] = result
    return out


def apply_draw(
    kernel: Callable[..., None],
    rng: RandomSource,
    random_state: RandomSource,
    arguments: Sequence[ArrayLike],
    out: Output,
    *,
    size: Size,
    dtype: type[np.generic] = np.float64,
    dimension: int = 1,
) -> Any:
    """As `apply_kernel`, for a kernel whose first argument is the random source."""
    rng = select_rng(rng, random_state)
    if type(size) is int and not arguments and out is None and dimension == 1:
        draws = np.empty(size, dtype)  # The commonest call omits the 5 us of broadcasting.
        kernel(rng, arguments, draws)
        return draws
    bound = partial(kernel, rng)
    return apply_kernel(bound, arguments, out, size=size, dtype=dtype, dimension=dimension)


def select_rng(rng: RandomSource, random_state: RandomSource) -> RandomSource:
    """Return whichever of the two synonyms was given."""
    if random_state is None:
        return rng
    if rng is not None:
        raise TypeError("rng and random_state are synonyms; give one")
    return random_state


def take_logarithm(values: Any) -> Any:
    """Return the natural logarithm, which is -inf at 0."""
    with np.errstate(divide="ignore"):
        return np.log(values)
