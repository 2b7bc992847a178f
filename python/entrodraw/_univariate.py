"""Distributions of one real or integer variable."""

from __future__ import annotations

import math
from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, Literal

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
    to_floats,
    to_vector,
)
from ._errors import InvalidArgument
from ._functions import Density, Function, adapt_density, forward_range_error, select_integer_type
from ._model import PLOT_DRAW_COUNT, Integral, Plot, Sampler, make_integral
from ._options import Bounds, Options, make_settings, parse_choice, to_bounds

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack


def make_title(function: object, is_logarithm: bool) -> str:
    """Return a formula as the title of a plot. A function has none."""
    if not isinstance(function, str):
        return ""
    return f"ln f = {function}" if is_logarithm else function


class Univariate(Sampler):
    """The methods that `Distribution` and `Discrete` share. Arguments broadcast as in NumPy."""

    _dtype: ClassVar[type[np.generic]]

    def _train(self, f: Density, bounds: Bounds, options: Options, scalar_type: Function) -> None:
        function, is_logarithm = adapt_density(f, scalar_type=scalar_type)
        settings = make_settings(options)
        with forward_range_error(function):
            self._attach(self._core_type.train(function, is_logarithm, bounds, settings))
        self._title = make_title(function, is_logarithm)

    def cdf(self, x: ArrayLike, *, out: Output = None) -> Any:
        """The probability of a draw at or below x."""
        return apply_kernel(self._compiled.cdf, [x], out)

    def sf(self, x: ArrayLike, *, out: Output = None) -> Any:
        """The probability of a draw above x. It stays accurate where cdf(x) rounds to 1."""
        return apply_kernel(self._compiled.upper_cdf, [x], out)

    def logcdf(self, x: ArrayLike) -> Any:
        """The logarithm of `cdf`."""
        return take_logarithm(self.cdf(x))

    def logsf(self, x: ArrayLike) -> Any:
        """The logarithm of `sf`."""
        return take_logarithm(self.sf(x))

    def ppf(self, q: ArrayLike, *, out: Output = None) -> Any:
        """The quantile: the x below which the probability is q, which must be in [0, 1]."""
        return apply_kernel(self._compiled.quantile, [q], out, dtype=self._dtype)

    def isf(self, q: ArrayLike, *, out: Output = None) -> Any:
        """The x above which the probability is q. It stays accurate where 1 - q rounds to 1."""
        return apply_kernel(self._compiled.upper_quantile, [q], out, dtype=self._dtype)

    def median(self) -> Any:
        """The quantile of one half."""
        return self.ppf(0.5)

    def interval(self, confidence: ArrayLike) -> tuple[Any, Any]:
        """The ends of the central interval that has this probability."""
        tail = (1 - to_floats(confidence)) / 2
        return self.ppf(tail), self.isf(tail)

    def support(self) -> tuple[Any, Any]:
        """The domain, without any interval at its ends where f is zero."""
        lower, upper = self._compiled.support()
        return lower, upper

    def integral(self) -> Integral:
        """The integral or the sum of f, before normalization."""
        return make_integral(self._compiled.integral())

    def plot(self, *, size: int = PLOT_DRAW_COUNT, rng: RandomSource = 0) -> Plot:
        """Plot the density over a histogram of `size` draws."""
        return Plot(self._compiled.plot(rng, self._title, size))


class Distribution(Univariate, kind="distribution"):
    """Draws from any density of one variable, to 1e-10 in probability by default.

    f need not be normalized. It is a formula in x, a function of a NumPy array or of one number, or
    `log_density` of either, on the `domain` (lower, upper), whose ends may be infinite. It may also
    be a `table`, `bins` or `lines`, without a domain. See `Options` for the keywords.
    """

    _core_type = _core.Distribution
    _dtype = np.float64

    def __init__(
        self,
        f: Density | _core.Table | _core.Bins | _core.Lines,
        domain: Bounds | None = None,
        **options: Unpack[Options],
    ) -> None:
        if not isinstance(f, _core.Table | _core.Bins | _core.Lines):
            self._train(f, to_bounds(domain, "domain"), options, np.float64)
        elif domain is not None:
            raise InvalidArgument("a table takes no domain; restrict the draws with cut")
        elif isinstance(f, _core.Lines):
            self._attach(_core.Distribution.from_lines(f))
        else:
            self._attach(_core.Distribution.from_table(f, make_settings(options)))

    @classmethod
    def mixture(cls, terms: Iterable[tuple[float, Distribution]]) -> Self:
        """The sum of (weight, distribution) pairs, each of probability weight / sum of weights."""
        parts = [(weight, component._compiled) for weight, component in terms]
        return cls._wrap(_core.Distribution.from_mixture(parts))

    def rvs(
        self,
        size: Size = None,
        *,
        rng: RandomSource = None,
        out: Output = None,
        cut: Interval | None = None,
        threads: int = 1,
        random_state: RandomSource = None,
    ) -> Any:
        """Draw a number, or an array of the shape `size`, or fill `out`.

        `rng`, or its synonym `random_state`, is a seed, a NumPy Generator or an `Engine`. `cut` is
        (lower, upper), each a number or an array, and restricts the draws to that interval.
        Without a cut, up to `threads` threads give the same draws; 0 means one per core.
        """
        if size is None and out is None and cut is None and random_state is None:
            return self._compiled.draw_one(rng)
        if cut is None:
            compiled = self._compiled
            kernel = compiled.draw if threads == 1 else partial(compiled.draw_parallel, threads)
            return apply_draw(kernel, rng, random_state, (), out, size=size)
        lower, upper = cut
        kernel = self._compiled.draw_in_cut
        return apply_draw(kernel, rng, random_state, (lower, upper), out, size=size)

    def ppf(self, q: ArrayLike, *, out: Output = None, cut: Interval | None = None) -> Any:
        """The x below which the probability is q, within `cut` if that is given."""
        if cut is None:
            return super().ppf(q, out=out)
        lower, upper = cut
        return apply_kernel(self._compiled.quantile_in_cut, [q, lower, upper], out)

    def pdf(self, x: ArrayLike, *, out: Output = None) -> Any:
        """The normalized density, excluding any lines."""
        return apply_kernel(self._compiled.pdf, [x], out)

    def logpdf(self, x: ArrayLike) -> Any:
        """The logarithm of `pdf`."""
        return take_logarithm(self.pdf(x))

    def probability(self, lower: ArrayLike, upper: ArrayLike, *, out: Output = None) -> Any:
        """The probability of a draw in [lower, upper]."""
        return apply_kernel(self._compiled.probability, [lower, upper], out)

    def mean(self) -> float:
        """The mean: infinite or NaN if it does not exist."""
        return float(self._compiled.mean())

    def var(self) -> float:
        """The variance: infinite if it does not exist."""
        return float(self._compiled.variance())

    def std(self) -> float:
        """The standard deviation."""
        return math.sqrt(self.var())

    def entropy(self) -> float:
        """The differential entropy in nats: NaN for a table."""
        return float(self.report().entropy)

    def to_source(self, language: Literal["c", "fortran"], name: str) -> str:
        """Return a self-contained source file that defines the quantile function `name`."""
        return str(self._compiled.to_source(parse_choice(_core.Language, language), name))


class Discrete(Univariate, kind="discrete distribution"):
    """Draws integers from any mass function, to 1e-10 in probability by default.

    f is a formula in n, a function, or `log_density` of either, on the `domain` (first, last),
    which includes its ends. Without a domain, it is `lines` or the weights of 0, 1, 2 and so on.
    """

    _core_type = _core.Discrete
    _dtype = np.int64

    def __init__(
        self,
        f: Density | _core.Lines | ArrayLike,
        domain: Bounds | None = None,
        **options: Unpack[Options],
    ) -> None:
        if domain is None and isinstance(f, _core.Lines):
            self._attach(_core.Discrete.from_lines(f))
        elif domain is None and np.ndim(f) > 0:  # type: ignore[arg-type]
            self._attach(_core.Discrete.from_weights(to_vector(f, "weights"), 0))  # type: ignore[arg-type]
        else:
            bounds = to_bounds(domain, "domain")
            self._train(f, bounds, options, select_integer_type(bounds))  # type: ignore[arg-type]

    def rvs(
        self,
        size: Size = None,
        *,
        rng: RandomSource = None,
        out: Output = None,
        random_state: RandomSource = None,
    ) -> Any:
        """Draw an integer, or an array of them. See `Distribution.rvs`."""
        if size is None and out is None and random_state is None:
            return self._compiled.draw_one(rng)
        kernel = self._compiled.draw
        return apply_draw(kernel, rng, random_state, (), out, size=size, dtype=np.int64)

    def pmf(self, k: ArrayLike, *, out: Output = None) -> Any:
        """The probability of k."""
        return apply_kernel(self._compiled.pmf, [k], out)

    def logpmf(self, k: ArrayLike) -> Any:
        """The logarithm of `pmf`."""
        return take_logarithm(self.pmf(k))
