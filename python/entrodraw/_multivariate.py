"""Samplers and integrals of several variables."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._arrays import (
    Floats,
    Output,
    RandomSource,
    Size,
    apply_kernel,
    select_rng,
    split_points,
    to_floats,
    to_shape,
)
from ._families import PointFamily
from ._functions import (
    Density,
    Function,
    adapt_density,
    bind_coordinates,
    forward_range_error,
)
from ._model import Integral, Plot, Sampler, make_integral
from ._options import (
    Bounds,
    Options,
    Ranges,
    convert_count,
    describe_ranges,
    integer,
    make_ranges,
    make_settings,
)
from ._univariate import make_title

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

Variables: TypeAlias = Ranges | Sequence[Bounds | integer]
Channel: TypeAlias = tuple[Function, Function]


def name_variables(variables: Variables) -> Ranges:
    """Name the elements of a sequence x1, x2 and so on."""
    if isinstance(variables, Mapping):
        return variables
    return {f"x{index + 1}": bounds for index, bounds in enumerate(variables)}


def adapt_point_function(function: Function, names: Sequence[str]) -> Function:
    """Adapt a function of one point, or of its coordinates, that returns one number or several."""
    bound = bind_coordinates(function, names)

    def evaluate(point: Floats, parameters: list[float]) -> Floats:
        with np.errstate(all="ignore"):
            result = bound(point)
        return to_floats(result, "the result of a function").ravel()

    return evaluate


class Integrand:
    """f, its cut and its channels, as the library takes them. It keeps their functions alive."""

    def __init__(
        self,
        f: Density,
        names: Sequence[str],
        options: Mapping[str, Any],
        cut: Function | None = None,
        channels: Sequence[Channel] = (),
    ) -> None:
        self.function, self.is_logarithm = adapt_density(f, variable_names=names)
        self._cut = cut and adapt_point_function(cut, names)
        self._channels = [
            (adapt_point_function(decode, names), adapt_point_function(density, names))
            for decode, density in channels
        ]
        self.settings = make_settings(options)
        _core.set_point_functions(self.settings, len(names), self._cut, self._channels)

    def run(self, job: Function, variables: Ranges) -> Any:
        """Call a training function of the library."""
        with forward_range_error(self.function):
            return job(self.function, self.is_logarithm, make_ranges(variables), self.settings)


def integrate(
    f: Density,
    variables: Variables,
    *,
    cut: Function | None = None,
    channels: Sequence[Channel] = (),
    **options: Unpack[Options],
) -> Integral:
    """The integral of f, which may be negative, over 1 to 64 variables. See `Multivariate`."""
    ranges = name_variables(variables)
    integrand = Integrand(f, list(ranges), options, cut, channels)
    return make_integral(integrand.run(_core.integrate, ranges))


class Multivariate(Sampler, kind="multivariate sampler"):
    """Draws from a density of 2 to 64 variables, to 1e-4 in probability by default.

    `variables` maps each name to (lower, upper), or lists those pairs. f is a formula in them, a
    function with one argument for each, a function of points along the last axis, or `log_density`
    of any of those. Unweighted draws call f.

    `cut` is a cheap predicate of one point: where it is false, f is zero and is not called. Each of
    `channels` is a map from the unit cube and its density. See `Options` for the other keywords.
    """

    _core_type = _core.Multivariate

    def __init__(
        self,
        f: Density,
        variables: Variables,
        *,
        cut: Function | None = None,
        channels: Sequence[Channel] = (),
        **options: Unpack[Options],
    ) -> None:
        ranges = name_variables(variables)
        integrand = Integrand(f, list(ranges), options, cut, channels)
        self._attach(integrand.run(_core.Multivariate.train, ranges))
        self._title = make_title(integrand.function, integrand.is_logarithm)
        if not isinstance(integrand.function, str) or cut or channels:
            self._functions = integrand
            self._external = {"f": f, "cut": cut, "channels": channels}

    def _attach(self, compiled: Any) -> None:
        self._compiled = compiled
        self._dimension = len(compiled.variables())

    @classmethod
    def _restore(cls, data: bytes, **external: Any) -> Self:
        model = super()._restore(data)
        if external:
            integrand = Integrand(names=list(model.variables), options={}, **external)
            arguments = integrand.function, integrand.is_logarithm, integrand.settings
            model._attach(_core.Multivariate.restore(data, *arguments))
            model._functions, model._external = integrand, external
        return model

    @property
    def variables(self) -> dict[str, Bounds | integer]:
        """The range of each variable, in order."""
        return describe_ranges(self._compiled.variables())

    def rvs(
        self,
        size: Size = None,
        *,
        rng: RandomSource = None,
        out: Output = None,
        random_state: RandomSource = None,
    ) -> Any:
        """Draw unweighted points, which lie along the last axis. See `Distribution.rvs`."""

        def draw(columns: list[Floats], points: Floats) -> None:
            self._compiled.draw(select_rng(rng, random_state), points, np.empty(0))

        return apply_kernel(draw, (), out, size=size, dimension=self._dimension)

    def _draw_pairs(self, kernel: Function, size: Size, rng: RandomSource) -> tuple[Floats, Floats]:
        shape = to_shape(size)
        points, values = np.empty((*shape, self._dimension)), np.empty(shape)
        kernel(rng, points.reshape(-1), values.reshape(-1))
        return points, values

    def generate_events(self, size: Size, *, rng: RandomSource = None) -> tuple[Floats, Floats]:
        """Return points and their signed weights max(1, w), over which averages are unbiased."""
        return self._draw_pairs(self._compiled.draw_events, size, rng)

    def generate_weighted(self, size: Size, *, rng: RandomSource = None) -> tuple[Floats, Floats]:
        """Return points of the map and their densities, without calling f."""
        return self._draw_pairs(self._compiled.draw_weighted, size, rng)

    def logpdf(self, x: ArrayLike, *, out: Output = None) -> Any:
        """The logarithm of `pdf`."""
        return apply_kernel(self._compiled.log_pdf, split_points(x, self._dimension), out)

    def pdf(self, x: ArrayLike, *, out: Output = None) -> Any:
        """f over its integral, at points along the last axis."""
        return np.exp(self.logpdf(x, out=out), out=out)

    def map_density(self, x: ArrayLike, *, out: Output = None) -> Any:
        """The density of weighted draws."""
        return apply_kernel(self._compiled.map_density, split_points(x, self._dimension), out)

    def decode(self, u: ArrayLike, *, out: Output = None) -> Any:
        """Map points of the unit cube, such as Sobol points, into the box."""
        columns = split_points(u, self._dimension)
        return apply_kernel(self._compiled.decode, columns, out, dimension=self._dimension)

    def encode(self, x: ArrayLike, *, out: Output = None) -> Any:
        """The inverse of `decode`."""
        columns = split_points(x, self._dimension)
        return apply_kernel(self._compiled.encode, columns, out, dimension=self._dimension)

    def integral(self) -> Integral:
        """The integral of f, from the evaluations of training."""
        return make_integral(self._compiled.integral())

    def integrate(self, evaluations: int, *, rng: RandomSource = None) -> Integral:
        """A new estimate of the integral, from about this many evaluations of f."""
        return make_integral(self._compiled.integrate(convert_count(evaluations), rng, 1, None)[0])

    def integrate_observables(
        self, observables: Sequence[Function], evaluations: int, *, rng: RandomSource = None
    ) -> list[Integral]:
        """The integral of f times each function of one point, all from the same points."""
        functions = [adapt_point_function(item, list(self.variables)) for item in observables]
        results = self._compiled.integrate(
            convert_count(evaluations),
            rng,
            len(functions),
            lambda *arguments: np.concatenate([function(*arguments) for function in functions]),
        )
        return list(map(make_integral, results))

    def plot(self, *, size: int = 20_000, rng: RandomSource = 0) -> Plot:
        """Plot a histogram of each variable, and of each pair, from `size` draws."""
        points = self.rvs(size, rng=rng).ravel()
        return Plot(_core.plot_points(self._compiled.variables(), points, self._title))


class ConditionalSampler(PointFamily):
    """The methods that `Conditional` and `Network` share. The conditions are their parameters."""

    @property
    def variables(self) -> dict[str, Bounds | integer]:
        """The range of each variable that is drawn, in order."""
        return describe_ranges(self._list_variables())

    def _list_variables(self) -> list[_core.Range]:
        return list(self._compiled.variables())

    def _list_columns(self, y: ArrayLike, values: Sequence[Any], named: Any) -> list[Any]:
        return [*split_points(y, self._compiled.dimension()), *self._order(values, named)]

    def logpdf(self, y: ArrayLike, /, *values: ArrayLike, out: Output = None, **named: Any) -> Any:
        """The logarithm of `pdf`."""
        return apply_kernel(self._compiled.log_pdf, self._list_columns(y, values, named), out)

    def pdf(self, y: ArrayLike, /, *values: ArrayLike, out: Output = None, **named: Any) -> Any:
        """The density of y given the conditions."""
        return np.exp(self.logpdf(y, *values, out=out, **named), out=out)


class Conditional(ConditionalSampler, kind="conditional density"):
    """Draws y given conditions that may change on every draw. See `estimate_conditional`."""

    _core_type = _core.Conditional


class Network(ConditionalSampler, kind="network"):
    """The sigmoid networks of Miller and Horn. See `estimate_network`."""

    _core_type = _core.Network

    def encode(self, y: ArrayLike, /, *values: ArrayLike, out: Output = None, **named: Any) -> Any:
        """Map y onto the unit cube."""
        columns, dimension = self._list_columns(y, values, named), self._compiled.dimension()
        return apply_kernel(self._compiled.encode, columns, out, dimension=dimension)

    def decode(self, u: ArrayLike, /, *values: ArrayLike, out: Output = None, **named: Any) -> Any:
        """The inverse of `encode`."""
        columns, dimension = self._list_columns(u, values, named), self._compiled.dimension()
        return apply_kernel(self._compiled.decode, columns, out, dimension=dimension)
