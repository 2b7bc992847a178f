"""Times the Python package beside SciPy and NumPy. The argument is the path of fill_bench."""

import statistics
import subprocess
import sys
import time
import timeit
import warnings
from collections.abc import Callable
from functools import partial
from types import SimpleNamespace

import numpy as np
import scipy.stats  # type: ignore[import-untyped]
from scipy.stats._distr_params import distcont  # type: ignore[import-untyped]
from scipy.stats.sampling import NumericalInversePolynomial  # type: ignore[import-untyped]

import entrodraw

DRAW_COUNT = 100_000
SLOW_OR_INVALID = {"levy_stable", "studentized_range", "kstwo", "ksone", "vonmises", "jf_skew_t"}


def measure_seconds(
    *jobs: Callable[[], object], repeat_count: int = 10, round_count: int = 15
) -> list[float]:
    """The minimum CPU time of one call of each job, over interleaved rounds."""
    rounds = [
        [timeit.timeit(job, timer=time.process_time, number=repeat_count) for job in jobs]
        for _ in range(round_count)
    ]
    return [min(seconds) / repeat_count for seconds in zip(*rounds, strict=True)]


def print_ratio(measure: str, seconds: float, rival_seconds: float, target: float) -> None:
    ratio = rival_seconds / seconds
    verdict = "met" if ratio >= target else "MISSED"
    print(f"{measure:<48} {seconds * 1e6:>9.3f} us {ratio:>7.2f}x  target >= {target:<5} {verdict}")


def time_bulk_draws(rng: np.random.Generator, fill_program: str) -> None:
    for formula, reference in [
        ("exp(-x^2/2)", scipy.stats.norm()),
        ("x^1.5*exp(-x)", scipy.stats.gamma(2.5)),
        ("x*(1-x)^4", scipy.stats.beta(2, 5)),
    ]:
        sampler = entrodraw.Distribution(formula, reference.support())
        rival = NumericalInversePolynomial(reference, random_state=rng)
        ours, theirs = measure_seconds(
            partial(sampler.rvs, DRAW_COUNT, rng=rng), partial(rival.rvs, DRAW_COUNT)
        )
        command = [fill_program, formula, *map(str, reference.support())]
        print_ratio(f"{formula}: rvs over PINV", ours, theirs, 10)
        print_ratio(f"{formula}: rvs over C++", ours, float(subprocess.check_output(command)), 0.87)


def time_parameter_arrays(rng: np.random.Generator) -> None:
    shapes = np.exp(rng.uniform(np.log(0.5), np.log(50), DRAW_COUNT))
    gamma = entrodraw.Family("x^(a-1)*exp(-x)", (0, np.inf), {"a": (0.5, 50)})
    seconds = measure_seconds(partial(gamma.rvs, shapes, rng=rng), partial(rng.gamma, shapes))
    print_ratio("Gamma with an array of shapes", seconds[0], seconds[1], 3)
    means = np.exp(rng.uniform(np.log(0.01), np.log(1000), DRAW_COUNT))
    poisson = entrodraw.DiscreteFamily("m^n/gamma(n+1)", (0, np.inf), {"m": (0.01, 1000)})
    seconds = measure_seconds(partial(poisson.rvs, means, rng=rng), partial(rng.poisson, means))
    print_ratio("Poisson with an array of means", seconds[0], seconds[1], 3)
    seconds = measure_seconds(
        lambda: gamma.rvs(2.5, rng=rng), lambda: rng.gamma(2.5), repeat_count=20_000
    )
    print_ratio("One gamma draw", seconds[0], seconds[1], 1)


def time_scalar_draws(rng: np.random.Generator) -> None:
    normal = entrodraw.Distribution("exp(-x^2/2)", (-np.inf, np.inf))
    rival, default, generator = measure_seconds(
        lambda: rng.normal(), lambda: normal.rvs(), lambda: normal.rvs(rng=rng), repeat_count=20_000
    )
    print_ratio("One draw", default, rival, 1)
    print_ratio("One draw from a Generator", generator, rival, 1)


def time_set_up() -> None:
    """PINV gets the same pdf, and then the frozen distribution, whose private pdf it calls."""
    rows = []
    for name, shapes in distcont[::4]:  # PINV takes minutes on some of the rest.
        if name in SLOW_OR_INVALID:
            continue
        reference = getattr(scipy.stats, name)(*shapes)
        train_rival = partial(
            NumericalInversePolynomial, domain=reference.support(), center=reference.median()
        )
        try:
            rows.append(
                measure_seconds(
                    partial(entrodraw.Distribution, reference.pdf, reference.support()),
                    partial(train_rival, SimpleNamespace(pdf=reference.pdf)),
                    partial(train_rival, reference),
                    repeat_count=1,
                    round_count=1,
                )
            )
        except scipy.stats.sampling.UNURANError:
            print(f"PINV refuses {name}")
    ours, same_pdf, frozen = map(statistics.median, zip(*rows, strict=True))
    print_ratio("Median set-up over PINV of the same pdf", ours, same_pdf, 10)
    print_ratio("Median set-up over PINV of the frozen object", ours, frozen, 10)


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # PINV warns about many densities.
    shared_rng = np.random.default_rng(1)
    time_bulk_draws(shared_rng, sys.argv[1])
    time_parameter_arrays(shared_rng)
    time_scalar_draws(shared_rng)
    time_set_up()
