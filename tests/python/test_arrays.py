"""Broadcasting, `out=` and `rng=`."""

import os
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import entrodraw


def test_methods_agree_with_closed_forms(exponential):
    x = np.random.default_rng(1).exponential(size=(50, 400))[::2, ::3].T
    assert_allclose(exponential.cdf(x), -np.expm1(-x), atol=1e-10, rtol=0)
    assert_allclose(exponential.logsf(x), -x, atol=1e-6, rtol=0)
    assert_allclose(exponential.logpdf(x), -x, atol=1e-6, rtol=0)
    assert_allclose(exponential.ppf(-np.expm1(-x)), x, atol=1e-5, rtol=0)
    assert exponential.isf(1e-14) == pytest.approx(14 * np.log(10), rel=1e-6)
    assert exponential.interval(0.5) == pytest.approx((np.log(4 / 3), np.log(4)))
    assert exponential.probability(1, [2, np.inf]) == pytest.approx(
        [np.exp(-1) - np.exp(-2), np.exp(-1)]
    )
    for value in (
        exponential.mean(),
        exponential.std(),
        exponential.entropy(),
        exponential.integral(),
    ):
        assert value == pytest.approx(1)


def test_numbers_give_numbers_and_sizes_give_shapes(exponential, power_law):
    assert type(exponential.cdf(1)) is type(exponential.rvs()) is type(power_law.rvs(2)) is float
    for size, shape in [(0, (0,)), (np.int32(3), (3,)), ((2, 3), (2, 3)), ([1], (1,))]:
        assert exponential.rvs(size).shape == power_law.rvs(a=2, size=size).shape == shape
    assert power_law.rvs(5, a=2.0).shape == (5,)
    assert exponential.cdf([]).shape == power_law.rvs([]).shape == (0,)


@pytest.mark.parametrize("seed", range(20))
def test_random_shapes_broadcast_as_in_numpy(power_law, seed):
    rng = np.random.default_rng(seed)
    shape = rng.integers(1, 20, rng.integers(1, 4))
    x = rng.random(np.where(rng.random(len(shape)) < 0.5, shape, 1))
    a = rng.uniform(
        1, 4, np.where(rng.random(len(shape)) < 0.5, shape, 1)[rng.integers(len(shape)) :]
    )
    assert_allclose(power_law.cdf(x, a=a), x**a, atol=1e-7, rtol=0, strict=True)
    engine = entrodraw.Engine(seed)
    singles = [power_law.rvs(value, rng=engine) for value in np.broadcast_to(a, shape).flat]
    assert_array_equal(power_law.rvs(a, size=shape, rng=seed).ravel(), singles)


def test_out_may_be_strided_or_overlap_the_input(exponential):
    matrix = np.zeros((100, 3))
    column = matrix[:, 1]
    assert exponential.rvs(out=column, rng=1) is column
    assert_array_equal(matrix.sum(axis=1), exponential.rvs(100, rng=1))
    u = np.linspace(0.1, 0.9, 1000)
    expected = exponential.ppf(u[:-1])
    assert_array_equal(exponential.ppf(u[:-1], out=u[1:]), expected)


def test_invalid_arguments_are_refused(exponential, power_law):
    read_only = np.zeros(3)
    read_only.flags.writeable = False
    for error, message, call in [
        (TypeError, "float64", lambda: exponential.rvs(out=np.zeros(3, np.float32))),
        (ValueError, "shape", lambda: exponential.rvs(4, out=np.zeros(3))),
        (ValueError, "read-only", lambda: exponential.rvs(out=read_only)),
        (ValueError, "broadcast", lambda: power_law.rvs([1, 2], size=1)),
        (TypeError, "real numbers", lambda: exponential.cdf([1j])),
        (TypeError, "NoneType", lambda: exponential.cdf(None)),
        (ValueError, "masked", lambda: exponential.cdf(np.ma.masked_less([0.0, 2.0], 1))),
        (entrodraw.InvalidArgument, "1.5", lambda: exponential.ppf([0.5, 1.5])),
        (entrodraw.InvalidArgument, "a = 5", lambda: power_law.rvs([2, 5])),
        (TypeError, "'b'", lambda: power_law.rvs(b=2)),
        (TypeError, "tolerance", lambda: entrodraw.Distribution("x", (0, 1), tol=1)),
        (ValueError, "domain", lambda: entrodraw.Distribution("x")),
        (ValueError, "negative", lambda: exponential.rvs(rng=-1)),
    ]:
        with pytest.raises(error, match=message):
            call()


def test_a_seed_gives_the_draws_of_the_program(exponential, run_program):
    text = run_program("sample", "exp(-x)", "--domain", "0:inf", "-n", 1000, "--seed", 7)
    assert_array_equal(exponential.rvs(1000, rng=7), np.array(text.split(), float))
    assert exponential.rvs(random_state=np.int64(7)) == float(text.split()[0])
    assert_array_equal(exponential.rvs(10**6, rng=7, threads=3), exponential.rvs(10**6, rng=7))


@pytest.mark.parametrize("size", [None, 5])
@pytest.mark.parametrize(
    "make_rng",
    [np.random.default_rng, np.random.MT19937, np.random.RandomState, entrodraw.Engine],
)
def test_a_generator_advances_and_repeats(exponential, make_rng, size):
    rng = make_rng(3)
    first = exponential.rvs(size, rng=rng)
    restored = pickle.loads(pickle.dumps(rng))
    second = exponential.rvs(size, rng=rng)
    assert np.all(first != second)
    assert_array_equal(exponential.rvs(size, rng=make_rng(3)), first)
    assert_array_equal(exponential.rvs(size, rng=restored), second)


def test_threads_that_share_an_engine_take_each_word_once(exponential):
    engine = entrodraw.Engine(1)
    with ThreadPoolExecutor(4) as pool:
        parts = list(pool.map(lambda _: exponential.rvs(50_000, rng=engine), range(16)))
    assert_array_equal(np.sort(parts, axis=None), np.sort(exponential.rvs(800_000, rng=1)))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_forked_process_does_not_repeat_the_default_draws(exponential):
    exponential.rvs()
    read_end, write_end = os.pipe()
    if (child := os.fork()) == 0:
        os.write(write_end, exponential.rvs(4).tobytes())
        os._exit(0)
    os.waitpid(child, 0)
    assert np.all(np.frombuffer(os.read(read_end, 32)) != exponential.rvs(4))


def test_cuts_broadcast(exponential, power_law):
    lower = np.arange(20.0)
    draws = exponential.rvs((1000, 20), cut=(lower, np.inf), rng=1)
    assert np.all(draws >= lower)
    assert np.mean(draws - lower) == pytest.approx(1, abs=0.04)
    assert_allclose(exponential.ppf(0.5, cut=(lower, np.inf)), lower + np.log(2), atol=1e-5)
    assert power_law.ppf(0.25, a=2, cut=(0, 0.5)) == pytest.approx(0.25, abs=1e-6)
    assert np.all(power_law.rvs([1, 2, 3], cut=(0.9, 1)) >= 0.9)
