"""Samplers whose parameters may change on every draw."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._arrays import (
    Interval,
    Output,
    RandomSource,
    Size,
    apply_draw,
    apply_kernel,
    take_logarithm,
)
from ._errors import InvalidArgument
from ._functions import (
    Density,
    Function,
    adapt_density,
    adapt_scalar_function,
    forward_range_error,
    select_integer_type,
)
from ._model import PLOT_DRAW_COUNT, Plot, Sampler
from ._options import (
    Bounds,
    Options,
    Ranges,
    describe_ranges,
    integer,
    make_ranges,
    make_settings,
    parse_choice,
)
from ._tables import TabulatedDensity, make_tabulated_density
from ._univariate import make_title

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

Limit: TypeAlias = float | str | Function
Limits: TypeAlias = tuple[Limit, Limit]


def adapt_limits(domain: Limits, names: Sequence[str]) -> tuple[Any, Any]:
    """Convert each limit to a float, a formula or a function of a list of the parameters."""
    if isinstance(domain, str) or len(domain) != 2:
        raise InvalidArgument(f"domain must be a pair (lower, upper), got {domain!r}")
    lower, upper = (
        adapt_scalar_function(end, names)
        if callable(end)
        else (end if isinstance(end, str) else float(end))
        for end in domain
    )
    return lower, upper


class Parametric(Sampler):
    """A sampler whose methods take parameters, by position or by name, that broadcast."""

    _dtype: ClassVar[type[np.generic]] = np.float64
    _names: list[str]

    def _attach(self, compiled: Any) -> None:
        self._compiled = compiled
        self._names = [item.name for item in compiled.parameters()]

    @property
    def parameters(self) -> dict[str, Bounds | integer]:
        """The range of each parameter, in order."""
        return describe_ranges(self._compiled.parameters())

    def _order(self, positional: Sequence[Any], named: Mapping[str, Any]) -> list[Any]:
        remaining = self._names[len(positional) :]
        if len(positional) > len(self._names) or named.keys() != set(remaining):
            raise TypeError(
                f"expected one value for each of the parameters {self._names}, got "
                f"{len(positional)} by position and {list(named)} by name"
            )
        return [*positional, *(named[name] for name in remaining)]

    def _order_draw(
        self, positional: Sequence[Any], named: Mapping[str, Any], size: Size
    ) -> tuple[list[Any], Size]:
        if size is None and len(positional) == 1 and len(named) == len(self._names):
            return self._order((), named), positional[0]
        return self._order(positional, named), size


class UnivariateFamily(Parametric):
    """The methods that `Family` and `DiscreteFamily` share."""

    def __init__(
        self,
        f: Density,
        domain: Limits,
        parameters: Ranges,
        *,
        break_points: Mapping[str, Sequence[float]] | None = None,
        **options: Unpack[Options],
    ) -> None:
        ranges = make_ranges(parameters, break_points)
        function, is_logarithm, limits = self._adapt(f, domain, parameters)
        settings = make_settings(options)
        with forward_range_error(function):
            self._attach(self._core_type.train(function, is_logarithm, limits, ranges, settings))
        self._title = make_title(function, is_logarithm)
        self._functions = function, limits
        if settings.keep_callable:
            self._external = {"f": f, "domain": domain, "parameters": dict(parameters)}

    @classmethod
    def _adapt(cls, f: Density, domain: Limits, parameters: Ranges) -> tuple[Any, bool, Any]:
        names = list(parameters)
        limits = adapt_limits(domain, names)
        scalar_type = select_integer_type(limits) if cls._dtype is np.int64 else np.float64
        return *adapt_density(f, parameter_names=names, scalar_type=scalar_type), limits

    @classmethod
    def _restore(cls, data: bytes, **external: Any) -> Self:
        if not external:
            return super()._restore(data)
        if external.keys() != {"f", "domain", "parameters"}:
            raise TypeError("give f, domain and parameters, as to the constructor of the family")
        functions = cls._adapt(**external)
        names = list(external["parameters"])
        model = cls._wrap(cls._core_type.restore(data, *functions, len(names)))
        if names != model._names:
            raise InvalidArgument(f"the family has the parameters {model._names}, got {names}")
        model._functions, model._external = functions, external
        return model

    def cdf(self, x: ArrayLike, /, *values: ArrayLike, out: Output = None, **named: Any) -> Any:
        """The probability of a draw at or below x."""
        return apply_kernel(self._compiled.cdf, [x, *self._order(values, named)], out)

    def sf(self, x: ArrayLike, /, *values: ArrayLike, out: Output = None, **named: Any) -> Any:
        """The probability of a draw above x. It stays accurate where cdf(x) rounds to 1."""
        return apply_kernel(self._compiled.upper_cdf, [x, *self._order(values, named)], out)

    def ppf(self, q: ArrayLike, /, *values: ArrayLike, out: Output = None, **named: Any) -> Any:
        """The quantile: the x below which the probability is q, which must be in [0, 1]."""
        arguments = [q, *self._order(values, named)]
        return apply_kernel(self._compiled.quantile, arguments, out, dtype=self._dtype)

    def median(self, /, *values: ArrayLike, **named: Any) -> Any:
        """The quantile of one half."""
        return self.ppf(0.5, *values, **named)

    def plot(
        self, /, *, size: int = PLOT_DRAW_COUNT, rng: RandomSource = 0, **named: float
    ) -> Plot:
        """Plot the family as the first parameter that is not given by name varies."""
        values = self._order((), dict.fromkeys(self._names) | named)
        return Plot(self._compiled.plot(values, rng, self._title, size))


class Family(UnivariateFamily, kind="family"):
    """Draws from p(x | parameters), to 1e-7 in probability by default.

    f is a formula in x and the parameters, a function f(x, a, b) whose x is an array or a number,
    or `log_density` of either. Each end of `domain` is a number, a formula in the parameters or a
    function of them. `parameters` maps each name to (lower, upper) or to an `integer` range.
    `break_points` lists values of each at which a function has a jump, a kink or a narrow peak.
    See `Options` for the other keywords.
    """

    _core_type = _core.Family

    @classmethod
    def from_tables(
        cls,
        tables: Iterable[tuple[float, TabulatedDensity]],
        law: str,
        name: str = "p",
        **options: Unpack[Options],
    ) -> Self:
        """From (parameter, density) pairs, with an ENDF `law` such as "linear" or "unit-base".

        A density is a `table`, a `legendre_series`, `lines`, or a pair (continuum, lines).
        """
        densities = [(value, make_tabulated_density(density)) for value, density in tables]
        choice = parse_choice(_core.FamilyLaw, law)
        return cls._wrap(_core.Family.from_tables(densities, choice, name, make_settings(options)))

    def rvs(
        self,
        /,
        *values: ArrayLike,
        size: Size = None,
        rng: RandomSource = None,
        out: Output = None,
        cut: Interval | None = None,
        random_state: RandomSource = None,
        **named: ArrayLike,
    ) -> Any:
        """Draw once for each element of the broadcast parameters. See `Distribution.rvs`."""
        if size is None and out is None and cut is None and random_state is None:
            if (draw := self._compiled.try_draw_one(rng, values, named)) is not None:
                return draw
        arguments, size = self._order_draw(values, named, size)
        if cut is None:
            return apply_draw(self._compiled.draw, rng, random_state, arguments, out, size=size)
        lower, upper = cut
        kernel = self._compiled.draw_in_cut
        return apply_draw(kernel, rng, random_state, [lower, upper, *arguments], out, size=size)

    def ppf(
        self,
        q: ArrayLike,
        /,
        *values: ArrayLike,
        out: Output = None,
        cut: Interval | None = None,
        **named: Any,
    ) -> Any:
        """The x below which the probability is q, within `cut` if that is given."""
        if cut is None:
            return super().ppf(q, *values, out=out, **named)
        lower, upper = cut
        arguments = [q, lower, upper, *self._order(values, named)]
        return apply_kernel(self._compiled.quantile_in_cut, arguments, out)

    def isf(self, q: ArrayLike, /, *values: ArrayLike, out: Output = None, **named: Any) -> Any:
        """The x above which the probability is q. It stays accurate where 1 - q rounds to 1."""
        return apply_kernel(self._compiled.upper_quantile, [q, *self._order(values, named)], out)

    def pdf(self, x: ArrayLike, /, *values: ArrayLike, out: Output = None, **named: Any) -> Any:
        """The normalized density."""
        return apply_kernel(self._compiled.pdf, [x, *self._order(values, named)], out)

    def logpdf(self, x: ArrayLike, /, *values: ArrayLike, **named: Any) -> Any:
        """The logarithm of `pdf`."""
        return take_logarithm(self.pdf(x, *values, **named))

    def integral(self, /, *values: ArrayLike, out: Output = None, **named: Any) -> Any:
        """The integral of f over x, such as a total cross-section. It is 0 at a threshold."""
        return apply_kernel(self._compiled.integral, self._order(values, named), out)

    def support(self, /, *values: ArrayLike, **named: Any) -> tuple[Any, Any]:
        """The limits of x."""
        arguments = self._order(values, named)
        lower = apply_kernel(self._compiled.lower, arguments)
        return lower, apply_kernel(self._compiled.upper, arguments)

    def to_source(self, language: Literal["c", "fortran"], name: str) -> str:
        """Return a self-contained source file that defines the quantile function `name`."""
        return str(self._compiled.to_source(parse_choice(_core.Language, language), name))


class DiscreteFamily(UnivariateFamily, kind="discrete family"):
    """Draws integers from p(n | parameters). The arguments are those of `Family`, with n for x."""

    _core_type = _core.DiscreteFamily
    _dtype = np.int64

    @classmethod
    def from_alternatives(cls, weights: Iterable[_core.Table], name: str = "p") -> Self:
        """A choice of an index of `weights`, each a `table` of a weight against the parameter."""
        return cls._wrap(_core.DiscreteFamily.from_alternatives(list(weights), name))

    def rvs(
        self,
        /,
        *values: ArrayLike,
        size: Size = None,
        rng: RandomSource = None,
        out: Output = None,
        random_state: RandomSource = None,
        **named: ArrayLike,
    ) -> Any:
        """Draw once for each element of the broadcast parameters. See `Distribution.rvs`."""
        if size is None and out is None and random_state is None:
            if (draw := self._compiled.try_draw_one(rng, values, named)) is not None:
                return draw
        arguments, size = self._order_draw(values, named, size)
        kernel = self._compiled.draw
        return apply_draw(kernel, rng, random_state, arguments, out, size=size, dtype=np.int64)

    def pmf(self, k: ArrayLike, /, *values: ArrayLike, out: Output = None, **named: Any) -> Any:
        """The probability of k."""
        return apply_kernel(self._compiled.pmf, [k, *self._order(values, named)], out)

    def logpmf(self, k: ArrayLike, /, *values: ArrayLike, **named: Any) -> Any:
        """The logarithm of `pmf`."""
        return take_logarithm(self.pmf(k, *values, **named))

    def total_weight(self, /, *values: ArrayLike, out: Output = None, **named: Any) -> Any:
        """The sum of the weights of the alternatives, such as a total cross-section."""
        return apply_kernel(self._compiled.total_weight, self._order(values, named), out)


class PointFamily(Parametric):
    """A parametric sampler whose draws lie along the last axis, unless it has one variable."""

    def rvs(
        self,
        /,
        *values: ArrayLike,
        size: Size = None,
        rng: RandomSource = None,
        out: Output = None,
        random_state: RandomSource = None,
        **named: ArrayLike,
    ) -> Any:
        """Draw a point for each element of the broadcast parameters. See `Distribution.rvs`."""
        arguments, size = self._order_draw(values, named, size)
        kernel, dimension = self._compiled.draw, self._compiled.dimension()
        return apply_draw(kernel, rng, random_state, arguments, out, size=size, dimension=dimension)

    def _list_variables(self) -> list[_core.Range]:
        count = self._compiled.dimension()
        return make_ranges({f"x{index + 1}": (-np.inf, np.inf) for index in range(count)})

    def plot(self, /, *, size: int = PLOT_DRAW_COUNT, rng: RandomSource = 0, **named: Any) -> Plot:
        """Plot histograms of draws. A parameter that is not given is in the middle of its range."""
        values = {item.name: item.get_midpoint() for item in self._compiled.parameters()} | named
        title = ", ".join(f"{name} = {value:.4g}" for name, value in values.items())
        points = self.rvs(*self._order((), values), size=size, rng=rng)
        return Plot(_core.plot_points(self._list_variables(), points.ravel(), title))


class JointFamily(PointFamily, kind="joint family"):
    """Draws two or three variables together from a formula, given parameters.

    `variables` maps each name to its limits: numbers, or formulas in the parameters and the earlier
    variables.
    """

    _core_type = _core.JointFamily

    def __init__(
        self,
        formula: str,
        variables: Mapping[str, tuple[float | str, float | str]],
        parameters: Ranges,
        **options: Unpack[Options],
    ) -> None:
        if not isinstance(formula, str):
            raise TypeError("a JointFamily takes a formula; for a function, use Multivariate")
        limits = [(name, adapt_limits(ends, list(parameters))) for name, ends in variables.items()]
        settings = make_settings(options)
        self._attach(_core.JointFamily.train(formula, limits, make_ranges(parameters), settings))
        self._title = formula


class CorrelatedFamily(PointFamily, kind="correlated family"):
    """Draws a pair (x, y) from tables, such as an energy and a cosine at an incident energy.

    Each of `tables` is (parameter, density of x, densities of y). There is a density of y for each
    line of the density of x, and then for each of its points. See `Family.from_tables`.
    """

    _core_type = _core.CorrelatedFamily

    def __init__(
        self,
        tables: Iterable[tuple[float, TabulatedDensity, Iterable[TabulatedDensity]]],
        law: str,
        name: str = "p",
        **options: Unpack[Options],
    ) -> None:
        densities = [
            (value, make_tabulated_density(x), list(map(make_tabulated_density, y)))
            for value, x, y in tables
        ]
        choice = parse_choice(_core.FamilyLaw, law)
        self._attach(_core.CorrelatedFamily.train(densities, choice, name, make_settings(options)))

    def marginal(self) -> Family:
        """The family of x alone."""
        return Family._wrap(self._compiled.marginal())
