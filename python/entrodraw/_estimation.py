"""Densities and dependence from samples.

Each function chooses the complexity of its fit from the data, and is deterministic. `weights` are
per row, as from importance sampling; `counts` are how many times each row was observed.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._arrays import Output, apply_kernel, to_floats, to_vector
from ._errors import InvalidArgument
from ._families import Family
from ._functions import Function, adapt_scalar_function
from ._multivariate import Conditional, Multivariate, Network
from ._options import Bounds, Options, make_settings, parse_choice, to_bounds
from ._univariate import Distribution

if TYPE_CHECKING:
    from typing_extensions import Unpack

# Named columns, as in a dict or a DataFrame, or an array with one row for each observation.
Observations: TypeAlias = Mapping[str, ArrayLike] | ArrayLike
Domains: TypeAlias = Mapping[str, Bounds] | None
Trend: TypeAlias = Literal["rising", "falling"]
WHOLE_LINE = (-math.inf, math.inf)


def make_column(values: ArrayLike, name: str, domain: Bounds = WHOLE_LINE) -> _core.Column:
    """Convert the observed values of one variable."""
    return _core.Column(name, to_vector(values, name), to_bounds(domain, f"the domain of {name}"))


def name_columns(data: Any, prefix: str) -> dict[str, Any]:
    """Return the columns of `Observations`. Those of an array are x, or x1, x2 and so on."""
    if isinstance(data, Mapping) or hasattr(data, "columns"):
        return {
            name if isinstance(name, str) else f"{prefix}{index + 1}": values
            for index, (name, values) in enumerate(data.items())
        }
    array = to_floats(data, prefix)
    if array.ndim != 2:
        return {prefix: array}
    return {f"{prefix}{index + 1}": values for index, values in enumerate(array.T)}


def make_columns(domains: Domains, **groups: Observations) -> list[list[_core.Column]]:
    """Convert each group of observations, whose keyword is the prefix of its default names."""
    named = [name_columns(data, prefix) for prefix, data in groups.items()]
    bounds = domains or {}
    names = [name for group in named for name in group]
    if unknown := bounds.keys() - set(names):
        raise InvalidArgument(f"domains names {unknown}, but the columns are {names}")
    return [
        [make_column(values, name, bounds.get(name, WHOLE_LINE)) for name, values in group.items()]
        for group in named
    ]


def make_weights(weights: ArrayLike | None, counts: ArrayLike | None) -> _core.Weights:
    """Convert whichever of the two was given."""
    if counts is None:
        return _core.Weights(
            np.empty(0) if weights is None else to_vector(weights, "weights"), False
        )
    if weights is not None:
        raise TypeError("give weights or counts, not both")
    return _core.Weights(to_vector(counts, "counts"), True)


def estimate(
    samples: ArrayLike,
    domain: Bounds = WHOLE_LINE,
    *,
    weights: ArrayLike | None = None,
    counts: ArrayLike | None = None,
    **options: Unpack[Options],
) -> Distribution:
    """The distribution of one variable, within any known bounds. It keeps point masses."""
    column = make_column(samples, "samples", domain)
    rows = make_weights(weights, counts)
    return Distribution._wrap(_core.estimate(column, rows, make_settings(options)))


def estimate_joint(
    samples: Observations,
    domains: Domains = None,
    *,
    weights: ArrayLike | None = None,
    counts: ArrayLike | None = None,
    **options: Unpack[Options],
) -> Multivariate:
    """The joint density of 2 to 16 variables. `domains` gives known bounds by name."""
    (columns,) = make_columns(domains, x=samples)
    rows = make_weights(weights, counts)
    return Multivariate._wrap(_core.estimate_joint(columns, rows, make_settings(options)))


def estimate_family(
    y: Observations,
    given: Observations,
    domains: Domains = None,
    *,
    weights: ArrayLike | None = None,
    counts: ArrayLike | None = None,
    **options: Unpack[Options],
) -> Family:
    """The density of one variable y given one other, the family's parameter, by default p."""
    variables, conditions = make_columns(domains, y=y, p=given)
    if len(variables) != 1 or len(conditions) != 1:
        raise InvalidArgument("y and given must each be one column; use estimate_conditional")
    rows, settings = make_weights(weights, counts), make_settings(options)
    return Family._wrap(_core.estimate_family(variables[0], conditions[0], rows, settings))


def estimate_conditional(
    y: Observations,
    given: Observations,
    domains: Domains = None,
    *,
    weights: ArrayLike | None = None,
    counts: ArrayLike | None = None,
    **options: Unpack[Options],
) -> Conditional:
    """The density of any number of variables y given any number of others, up to 16 in all."""
    variables, conditions = make_columns(domains, y=y, x=given)
    rows, settings = make_weights(weights, counts), make_settings(options)
    return Conditional._wrap(_core.estimate_conditional(variables, conditions, rows, settings))


def estimate_network(
    y: Observations,
    given: Observations | None = None,
    domains: Domains = None,
    *,
    weights: ArrayLike | None = None,
    counts: ArrayLike | None = None,
    **options: Unpack[Options],
) -> Network:
    """As `estimate_conditional`, by the sigmoid networks, with or without conditions."""
    variables, conditions = make_columns(domains, y=y, x={} if given is None else given)
    rows, settings = make_weights(weights, counts), make_settings(options)
    return Network._wrap(_core.estimate_network(variables, conditions, rows, settings))


def adapt_relation(g: str | Function, *names: str) -> str | Function:
    """Convert a formula, or a function of numbers."""
    return g if isinstance(g, str) else adapt_scalar_function(g, names)


def transformed(x: Distribution, g: str | Function, **options: Unpack[Options]) -> Distribution:
    """The distribution of g(X). g need not be monotone or continuous."""
    relation = adapt_relation(g, "x")
    return Distribution._wrap(_core.transform(x._compiled, relation, make_settings(options)))


def estimate_output(
    g: str | Function, x: ArrayLike, domain: Bounds = WHOLE_LINE, **options: Unpack[Options]
) -> Distribution:
    """Y = g(X), from samples of X within `domain`."""
    relation, column = adapt_relation(g, "x"), make_column(x, "x", domain)
    return Distribution._wrap(_core.estimate_output(relation, column, make_settings(options)))


def estimate_input(
    g: str | Function, y: ArrayLike, domain: Bounds = WHOLE_LINE, **options: Unpack[Options]
) -> Distribution:
    """X, from samples of Y = g(X). g must be strictly monotone within `domain`, that of X."""
    relation, column = adapt_relation(g, "x"), make_column(y, "y", domain)
    return Distribution._wrap(_core.estimate_input(relation, column, make_settings(options)))


def estimate_noise(
    g: str | Function,
    x1: ArrayLike,
    y: ArrayLike,
    domain: Bounds | None = None,
    **options: Unpack[Options],
) -> Distribution:
    """The independent noise X2 in Y = g(X1, X2), from samples of X1 and Y that need not be paired.

    g is "additive" or "multiplicative". With a finite `domain` of X2, it is a formula in x1 and x2,
    or a function, that is monotone in x2.
    """
    arguments = make_column(x1, "x1"), make_column(y, "y")
    settings = make_settings(options)
    if domain is None:
        kind = parse_choice(_core.Noise, str(g))
        return Distribution._wrap(_core.estimate_noise(kind, *arguments, settings))
    relation, bounds = adapt_relation(g, "x1", "x2"), to_bounds(domain, "domain")
    return Distribution._wrap(_core.estimate_general_noise(relation, *arguments, bounds, settings))


@dataclass(frozen=True)
class Calibration:
    """The monotone function that maps the distribution `input` to `output`."""

    input: Distribution
    output: Distribution
    trend: Trend

    def __call__(self, x: ArrayLike, *, out: Output = None) -> Any:
        """Evaluate the function."""
        trend = parse_choice(_core.Trend, self.trend)
        function = _core.Calibration(self.input._compiled, self.output._compiled, trend)
        return apply_kernel(function.evaluate, [x], out)

    def inverse(self) -> Calibration:
        """The function from `output` to `input`."""
        return Calibration(self.output, self.input, self.trend)


def estimate_calibration(
    x: ArrayLike,
    y: ArrayLike,
    trend: Trend,
    x_domain: Bounds = WHOLE_LINE,
    y_domain: Bounds = WHOLE_LINE,
) -> Calibration:
    """g, from samples of X and of Y = g(X) that need not be paired."""
    return Calibration(estimate(x, x_domain), estimate(y, y_domain), trend)
