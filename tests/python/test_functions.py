"""f as a Python function, and the interruption of compiled work."""

import gc
import math
import signal
import subprocess
import sys
import threading
import weakref

import numpy as np
import pytest
import scipy.stats
from scipy.integrate import quad
from scipy.stats._distr_params import distcont

import entrodraw
from entrodraw import _progress

SLOW_OR_INVALID = {"levy_stable", "studentized_range", "kstwo", "ksone", "vonmises", "jf_skew_t"}
# SciPy's cdf of these differs from the integral of its pdf by more than 1e-10.
INEXACT_CDF = {"geninvgauss", "kstwobign", "norminvgauss"}


@pytest.mark.parametrize("name, shapes", [row for row in distcont if row[0] not in SLOW_OR_INVALID])
def test_a_scipy_pdf_meets_the_tolerance(name, shapes):
    reference = getattr(scipy.stats, name)(*shapes)
    sampler = entrodraw.Distribution(reference.pdf, reference.support())
    u = np.concatenate([[1e-9, 1e-5], np.linspace(0.02, 0.98, 25), [1 - 1e-5, 1 - 1e-9]])
    x = sampler.ppf(u)
    if name in INEXACT_CDF:
        edges = [reference.support()[0], *x, reference.support()[1]]
        parts = [
            quad(reference.pdf, *ends, epsabs=1e-13)[0]
            for ends in zip(edges, edges[1:], strict=False)
        ]
        below = above = np.cumsum(parts)[:-1] / sum(parts)
    else:
        below, above = (reference.cdf(np.nextafter(x, side)) for side in (-np.inf, np.inf))
    assert np.maximum(below - u, u - above).max() < 1e-10


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x**3 / np.expm1(x),
        lambda x: math.pow(x, 3) / math.expm1(x),
        lambda x: x**3 / np.expm1(x) if x < 700 else 0,
        np.vectorize(lambda x: 0 if x > 700 else x**3 / math.expm1(x)),
        lambda x: np.multiply(x**3, 1 / np.expm1(x), out=x),
        entrodraw.log_density(lambda x: 3 * math.log(x) - x - math.log(-math.expm1(-x))),
    ],
)
def test_each_style_of_function_gives_the_planck_spectrum(function):
    sampler = entrodraw.Distribution(function, (0, np.inf))
    assert sampler.median() == pytest.approx(3.503018825885, abs=1e-9)


@pytest.mark.parametrize(
    "function",
    [lambda x: np.exp(-x) / np.exp(-x).max(), lambda x: 0 * x if np.any(x > 3) else np.exp(-x)],
)
def test_a_function_that_mixes_its_points_is_refused(function):
    with pytest.raises(entrodraw.InvalidArgument, match="np.vectorize"):
        entrodraw.Distribution(function, (0, 5))


@pytest.mark.parametrize(
    "function, upper",
    [
        (lambda x, mu=0, scale=1: np.exp(-(((x - mu) / scale) ** 2) / 2), 20),
        (
            lambda scale, energy: np.exp(-((energy / scale) ** 2) / 2),
            lambda unused=0, scale=1: 10 * scale,
        ),
        (lambda x, s: np.exp(-((x / s) ** 2) / 2), lambda s: 10 * s),
        (scipy.stats.norm.pdf, 20),
    ],
)
def test_a_parameter_reaches_the_argument_of_its_name(function, upper):
    family = entrodraw.Family(function, (0, upper), {"scale": (1, 2)}, tolerance=1e-3)
    assert family.cdf(2, scale=2) == pytest.approx(math.erf(0.5**0.5), abs=1e-3)


def test_a_daemon_thread_in_the_library_lets_the_interpreter_exit():
    program = """
import threading, entrodraw
sampler = entrodraw.Distribution("x", (0, 1))
started = threading.Event()
def draw():
    while sampler.rvs(10**5).size:
        started.set()
threading.Thread(target=draw, daemon=True).start()
started.wait()
"""
    assert subprocess.run([sys.executable, "-B", "-c", program], timeout=60).returncode == 0


@pytest.fixture
def interrupt_handler():
    """A background job inherits an ignored SIGINT."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)


def test_a_signal_stops_an_integral(interrupt_handler):
    sampler = entrodraw.Multivariate("x+y", {"x": (0, 1), "y": (0, 1)})
    threading.Timer(0.1, signal.pthread_kill, (threading.get_ident(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        sampler.integrate(10**10)


def test_a_constant_is_a_function():
    assert entrodraw.Distribution(lambda x: 2, (0, 4)).cdf(1) == pytest.approx(0.25)


@pytest.mark.parametrize(
    "train",
    [
        lambda f: entrodraw.Distribution(f, (0, np.inf)),
        lambda f: entrodraw.Discrete(f, (0, np.inf)),
        lambda f: entrodraw.Family(lambda x, a: f(a * x), (0, 1), {"a": (1, 2)}),
        lambda f: entrodraw.Multivariate(lambda x, y: f(x + y), [(0, 1), (0, 1)]),
    ],
)
class TestEverySampler:
    def test_a_vectorized_function_gets_batches(self, train):
        sizes = []
        train(lambda x: sizes.append(x.size) or np.exp(-x))
        assert np.mean(sizes) > 50

    @pytest.mark.parametrize("call_count", [0, 10])
    @pytest.mark.parametrize(
        "error_type", [KeyError, ValueError, ZeroDivisionError, KeyboardInterrupt]
    )
    def test_an_exception_reaches_the_caller(self, train, error_type, call_count):
        error = error_type("from f")
        calls = iter(range(call_count))

        def fail(x):
            if next(calls, None) is None:
                raise error
            return np.exp(-x)

        with pytest.raises(error_type) as caught:
            train(fail)
        assert caught.value is error


def test_a_range_error_within_the_mass_is_raised():
    with pytest.raises(ValueError, match="domain|nonnegative") as caught:
        entrodraw.Distribution(lambda x: math.sqrt(x), (-1, 1))
    assert not isinstance(caught.value, entrodraw.Error)
    with pytest.raises(TypeError, match="real numbers"):
        entrodraw.Distribution(lambda x: np.exp(1j * x), (0, 1))


def test_arguments_are_matched_by_name():
    family = entrodraw.Family(
        lambda x, b, a: 1 + a * x if b > 0 else 0,
        (0, lambda b: b),
        {"a": (0, 1), "b": (1, 2)},
        tolerance=1e-3,
    )
    assert family.integral(a=0.5, b=2) == pytest.approx(3, rel=1e-3)
    result = entrodraw.integrate(
        lambda height, x: height, {"x": (0, 1), "y": (0, 4)}, max_evaluations=1e5
    )
    assert result == pytest.approx(8, rel=1e-2)


def test_a_scalar_mass_function_gets_integers():
    assert entrodraw.Discrete(lambda n: math.comb(4, n), (0, 4)).pmf(2) == pytest.approx(6 / 16)
    poisson = entrodraw.Discrete(lambda n: 3**n / math.factorial(n), (0, np.inf))
    assert poisson.pmf(0) == pytest.approx(math.exp(-3))


def test_a_sampler_keeps_its_function_without_a_leak():
    class Owner:
        def __init__(self):
            self.sampler = entrodraw.Multivariate(self.evaluate, [(0, 1), (0, 1)])

        def evaluate(self, point):
            return 1 + point[..., 0]

    sampler = Owner().sampler
    gc.collect()
    assert sampler.rvs(20_000, rng=1).mean(axis=0) == pytest.approx([5 / 9, 0.5], abs=0.01)
    reference = weakref.ref(sampler)
    del sampler
    gc.collect()
    assert reference() is None


def test_an_interrupt_from_another_thread_stops_training(interrupt_handler):
    """The other thread runs only if the GIL is released."""
    started = threading.Event()

    def interrupt():
        started.wait()
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    threading.Thread(target=interrupt).start()
    ranges = {"a": (0.5, 50), "b": (0.5, 50), "c": (0, 9)}
    with pytest.raises(KeyboardInterrupt):
        entrodraw.Family(
            "x^(a-1)*(1-x)^(b-1)*exp(c*x)",
            (0, 1),
            ranges,
            sampling="inversion",
            progress=lambda stage, count: started.set(),
        )


def test_the_progress_callback_cancels():
    with pytest.raises(entrodraw.Cancelled):
        entrodraw.Distribution("exp(-x)", (0, 1), progress=lambda stage, count: False)
    with pytest.raises(entrodraw.Cancelled):
        problem = entrodraw.maxent.Problem(3).expect([1, 2, 3], 1.75)
        entrodraw.maxent.solve(problem, progress=lambda stage, count: False)


@pytest.mark.parametrize("progress", [True, False])
def test_long_work_shows_progress_and_erases_it(monkeypatch, capsys, progress):
    monkeypatch.setitem(sys.modules, "ipykernel", sys)
    monkeypatch.setattr(_progress, "INTERACTIVE_DELAY", 0)

    def evaluate_slowly(x):
        threading.Event().wait(0.02)
        return 1 + x

    entrodraw.Distribution(evaluate_slowly, (0, 1), progress=progress)
    text = capsys.readouterr().err
    assert ("entrodraw: " in text and text.endswith(" \r")) if progress else text == ""
