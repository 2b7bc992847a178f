"""Maximum entropy: discrete problems, densities from moments, and conditional models.

    menu = maxent.Problem(3).expect([1, 2, 3], 1.75, "price")
    maxent.solve(menu).probabilities

Entropies are in nats.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._arrays import Floats, to_vector
from ._core import (
    Events,
    Feature,
    Target,
    about,
    at_least,
    at_most,
    between,
    conditional_entropy,
    cross_entropy,
    entropy,
    mutual_information,
    read_events,
    relative_entropy,
)
from ._errors import Infeasible, InvalidArgument
from ._model import Model
from ._options import Bounds, Options, make_settings, parse_choice, to_bounds
from ._univariate import Discrete, Distribution

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

__all__ = [
    "ConditionalModel",
    "Events",
    "Feature",
    "Infeasible",
    "Problem",
    "Solution",
    "Target",
    "about",
    "at_least",
    "at_most",
    "between",
    "conditional_entropy",
    "cross_entropy",
    "entropy",
    "from_central_moments",
    "from_moments",
    "indicator",
    "mutual_information",
    "read_events",
    "relative_entropy",
    "solve",
    "sparse",
    "train",
]

# The names of binary features, or the value of each feature by name.
Context: TypeAlias = Iterable[str] | Mapping[str, float]
LabelledContexts: TypeAlias = Events | Iterable[tuple[str, Context]]


def sparse(states: ArrayLike, values: ArrayLike) -> Feature:
    """A feature that is zero outside the given states."""
    indices = np.asarray(states)
    if indices.size and (indices.dtype.kind not in "iu" or indices.min() < 0):
        raise InvalidArgument("states must be non-negative integers")
    return _core.make_sparse_feature(indices.astype(np.uint64).ravel(), to_vector(values, "values"))


def indicator(states: ArrayLike) -> Feature:
    """One on the given states and zero elsewhere, so that its average is their probability."""
    return sparse(states, np.ones(np.size(states)))


class Problem:
    """States numbered from zero, and constraints on averages over them.

    With `prior` weights, the solution is the closest to them in relative entropy.
    """

    def __init__(self, states: int, prior: ArrayLike | None = None) -> None:
        self._state_count = states
        self._prior = None if prior is None else to_vector(prior, "prior").copy()
        self._constraints: list[tuple[Feature, Target, str]] = []

    def expect(self, feature: Feature | ArrayLike, average: Target | float, name: str = "") -> Self:
        """Add a constraint: a value for each state, and a number or a target such as `at_most`."""
        if not isinstance(feature, Feature):
            feature = _core.make_feature(to_vector(feature, "feature"))
        target = average if isinstance(average, Target) else Target(average)
        self._constraints.append((feature, target, name))
        return self


class Solution(Model, kind="maxent solution"):
    """p[i] = prior[i] exp(sum of multipliers[j] feature[j][i] - log_z) on the possible states."""

    _core_type = _core.Solution
    probabilities: Floats
    multipliers: Floats
    expectations: Floats
    residuals: Floats
    log_z: float
    entropy: float
    relative_entropy: float
    on_boundary: bool

    def _attach(self, compiled: _core.Solution) -> None:
        self._compiled = compiled
        for name in Solution.__annotations__:
            setattr(self, name, getattr(compiled, name)())

    def distribution(self) -> Discrete:
        """A sampler of the index of a state."""
        return Discrete(self.probabilities)


def solve(problem: Problem, **options: Unpack[Options]) -> Solution:
    """The maximum-entropy distribution that meets the constraints, or raise `Infeasible`."""
    arguments = problem._state_count, problem._constraints, problem._prior
    return Solution._wrap(_core.solve(*arguments, make_settings(options)))


def from_moments(moments: ArrayLike, domain: Bounds, **options: Unpack[Options]) -> Distribution:
    """The maximum-entropy density with these averages of x, x^2, x^3 and so on."""
    arguments = to_vector(moments, "moments"), to_bounds(domain, "domain"), make_settings(options)
    return Distribution._wrap(_core.from_moments(*arguments))


def from_central_moments(
    moments: ArrayLike, domain: Bounds, **options: Unpack[Options]
) -> Distribution:
    """The same from the mean, the variance, and the averages of (x - mean)^3 and so on."""
    arguments = to_vector(moments, "moments"), to_bounds(domain, "domain"), make_settings(options)
    return Distribution._wrap(_core.from_central_moments(*arguments))


def _list_features(context: Context) -> list[tuple[str, float]]:
    if isinstance(context, str):
        raise TypeError(f"a context is a list or a mapping of features, got the text {context!r}")
    return list(context.items()) if isinstance(context, Mapping) else [(k, 1.0) for k in context]


def _make_events(data: LabelledContexts) -> Events:
    if isinstance(data, Events):
        return data
    events = Events()
    for label, context in data:
        events.add(label, _list_features(context))
    return events


class ConditionalModel(Model, kind="maxent conditional model"):
    """p(label | context), proportional to exp(sum of weight(feature, label) value). See `train`."""

    _core_type = _core.ConditionalModel
    _compiled: _core.ConditionalModel

    @property
    def labels(self) -> list[str]:
        """The labels, in the order of `probabilities`."""
        return self._compiled.labels()

    def probabilities(self, context: Context) -> Floats:
        """The probability of each label. Unknown features are ignored."""
        return self._compiled.probabilities(_list_features(context))

    def predict(self, context: Context) -> str:
        """The most probable label."""
        return self._compiled.predict(_list_features(context))

    def evaluate(self, data: LabelledContexts) -> _core.Evaluation:
        """The accuracy and the log-loss on labelled contexts."""
        return self._compiled.evaluate(_make_events(data))

    def weight(self, feature: str, label: str) -> float:
        """One weight, which is zero if either name is unknown."""
        return self._compiled.weight(feature, label)

    def report(self) -> _core.TrainingReport:
        """How the model was trained."""
        return self._compiled.report()


def train(
    data: LabelledContexts,
    *,
    l2: float = 1.0,
    method: Literal["fast", "gis", "iis"] = "fast",
    stop_after: int = 0,
    **options: Unpack[Options],
) -> ConditionalModel:
    """Train on (label, context) pairs, with a Gaussian prior of variance 1 / l2 on each weight."""
    arguments = l2, parse_choice(_core.Trainer, method), stop_after, make_settings(options)
    return ConditionalModel._wrap(_core.ConditionalModel.train(_make_events(data), *arguments))
