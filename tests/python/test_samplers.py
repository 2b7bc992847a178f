"""Each kind of model against a closed form, and through files, pickles and notebooks."""

import base64
import gzip
import pickle
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import scipy.stats
from numpy.testing import assert_allclose, assert_array_equal

import entrodraw
from entrodraw import maxent

ROOT = Path(__file__).parents[2]
CASES = ROOT / "tests/data/cases"
FLAT = entrodraw.table([0, 1], [1, 1], "linear")
RAMP = entrodraw.table([0, 1], [0, 2], "linear")
RNG = np.random.default_rng(1)
X = RNG.uniform(0, 1, 2000)
Y = X + 0.1 * RNG.normal(size=2000)


def evaluate_plane(x, y):
    return x + 0 * y


def evaluate_power(x, k):
    return x**k


# Each is a constructor, the parameters of a draw, and the expected mean.
SAMPLERS = {
    "formula": (lambda: entrodraw.Distribution("x < 1 ? x : 0", (0, 1)), (), 2 / 3),
    "bins": (lambda: entrodraw.Distribution(entrodraw.bins([0, 1, 3], [1, 1], "counts")), (), 1.25),
    "discrete": (lambda: entrodraw.Discrete("0.5^n", (0, np.inf)), (), 1),
    "weights": (lambda: entrodraw.Discrete([1, 0, 3]), (), 1.5),
    "family": (lambda: entrodraw.Family("x", (0, "q"), {"q": (1, 3)}), (3,), 2),
    "kept function": (
        lambda: entrodraw.Family(
            evaluate_power, (0, 1), {"k": entrodraw.integer(1, 2)}, keep_callable=True
        ),
        (2,),
        0.75,
    ),
    "tables": (
        lambda: entrodraw.Family.from_tables([(0, FLAT), (1, RAMP)], "linear"),
        (0.5,),
        7 / 12,
    ),
    "poisson": (
        lambda: entrodraw.DiscreteFamily("m^n/n!", (0, np.inf), {"m": (1, 2)}),
        (1.5,),
        1.5,
    ),
    "choice": (lambda: entrodraw.DiscreteFamily.from_alternatives([FLAT, RAMP]), (0.25,), 1 / 3),
    "joint": (
        lambda: entrodraw.JointFamily("1+a*x", {"x": (0, 1), "y": (0, "x")}, {"a": (0, 1)}),
        (0,),
        [2 / 3, 1 / 3],
    ),
    "correlated": (
        lambda: entrodraw.CorrelatedFamily([(p, FLAT, [RAMP, RAMP]) for p in (0, 1)], "linear"),
        (0.5,),
        [1 / 2, 2 / 3],
    ),
    "multivariate": (
        lambda: entrodraw.Multivariate(evaluate_plane, [(0, 1), (0, 1)]),
        (),
        [2 / 3, 0.5],
    ),
    "integer variable": (
        lambda: entrodraw.Multivariate("x+h", {"x": (0, 1), "h": entrodraw.integer(0, 1)}),
        (),
        [7 / 12, 0.75],
    ),
    "estimate": (lambda: entrodraw.estimate(X, (0, 1), weights=X), (), 2 / 3),
    "estimate_joint": (lambda: entrodraw.estimate_joint(np.c_[X, Y]), (), [0.5, 0.5]),
    "estimate_family": (lambda: entrodraw.estimate_family(Y, X), (0.3,), 0.3),
    "conditional": (lambda: entrodraw.estimate_conditional({"y": Y}, {"x": X}), (0.3,), 0.3),
    "network": (lambda: entrodraw.estimate_network(Y[:500]), (), 0.5),
    "transformed": (lambda: entrodraw.transformed(entrodraw.Distribution(FLAT), "x^2"), (), 1 / 3),
    "estimate_output": (lambda: entrodraw.estimate_output("2*x", X, (0, 1)), (), 1),
    "estimate_input": (lambda: entrodraw.estimate_input(lambda x: x / 2, X, (0, 2)), (), 1),
    "estimate_noise": (lambda: entrodraw.estimate_noise("additive", X, Y + 1), (), 1),
    "moments": (lambda: maxent.from_moments([0.3], (0, 1)), (), 0.3),
}


@pytest.mark.parametrize("name", SAMPLERS)
def test_a_sampler_draws_pickles_and_displays(name):
    make_sampler, values, mean = SAMPLERS[name]
    sampler = make_sampler()
    draws = sampler.rvs(*values, size=40_000, rng=1)
    assert draws.mean(axis=0) == pytest.approx(mean, abs=0.03)
    restored = pickle.loads(pickle.dumps(sampler))
    assert type(restored) is type(sampler)
    assert_array_equal(restored.rvs(*values, size=40_000, rng=1), draws)
    page = ElementTree.fromstring(re.sub(r"(<img[^>]*)>", r"\1/>", sampler._repr_html_()))
    assert str(sampler.report()) in page.find("pre").text
    image = ElementTree.fromstring(base64.b64decode(page.find("img").get("src").split(",")[1]))
    assert image.tag.endswith("svg")


def test_integer_probabilities_agree_with_scipy():
    k, m = np.array([[-1], [0], [2.5], [7]]), np.array([0.5, 3, 20])
    family = entrodraw.DiscreteFamily("m^n/n!", (0, np.inf), {"m": (0.5, 20)})
    single = entrodraw.Discrete(scipy.stats.poisson(3).pmf, (0, np.inf))
    for method, x in [("pmf", k), ("cdf", k), ("sf", k), ("ppf", np.array([[0.1], [0.9]]))]:
        expected = getattr(scipy.stats.poisson, method)(x, m)
        assert_allclose(getattr(family, method)(x, m), expected, atol=1e-7)
        assert_allclose(getattr(single, method)(x), expected[:, [1]], atol=1e-10)
    assert single.rvs(3).dtype == family.rvs(m).dtype == np.int64


def test_events_and_integrals_of_a_signed_function():
    box = [(0, 1), (0, 1)]
    options = {"unweighting": "partial", "max_evaluations": 10**5}
    sampler = entrodraw.Multivariate(
        lambda x, y: x - 0.25, box, cut=lambda x, y: y < 0.5, **options
    )
    assert sampler.integral() == pytest.approx(1 / 8, abs=5 * sampler.integral().error)
    points, weights = sampler.generate_events(1000, rng=1)
    assert_array_equal(np.sign(weights), np.sign(points[:, 0] - 0.25))
    (moment,) = sampler.integrate_observables([lambda point: point[1]], 10**4, rng=1)
    assert moment == pytest.approx(1 / 32, abs=5 * moment.error)


def test_the_map_of_several_variables_inverts():
    sampler = entrodraw.Multivariate("x*y", {"x": (0, 1), "y": (0, 1)})
    points, densities = sampler.generate_weighted((4, 5), rng=1)
    assert_allclose(sampler.map_density(points), densities, rtol=1e-5)
    assert_allclose(sampler.decode(sampler.encode(points)), points, atol=1e-6)
    assert_allclose(sampler.pdf(points), 4 * points.prod(axis=-1), rtol=1e-2)
    similar = entrodraw.Multivariate("x*y+0.01", sampler.variables, warm_start=sampler)
    assert similar.integral() == pytest.approx(0.26, rel=1e-2)


def test_a_calibration_recovers_its_function():
    g = entrodraw.estimate_calibration(X, 3 - 2 * X, "falling", (0, 1), (1, 3))
    assert_allclose(g([0.25, 0.5]), [2.5, 2], atol=0.05)
    assert g.inverse()(g(0.3)) == pytest.approx(0.3)


def test_maximum_entropy():
    solution = pickle.loads(pickle.dumps(maxent.solve(maxent.Problem(3).expect([0, 1, 2], 4 / 7))))
    assert_allclose(solution.probabilities, np.array([4, 2, 1]) / 7)
    assert solution.entropy == pytest.approx(maxent.entropy([4, 2, 1]))
    assert solution.multipliers == pytest.approx([-np.log(2)])
    problem = (
        maxent.Problem(3).expect([0, 1, 2], 0.5).expect(maxent.indicator([2]), maxent.at_least(0.5))
    )
    with pytest.raises(maxent.Infeasible) as caught:
        maxent.solve(problem)
    assert pickle.loads(pickle.dumps(caught.value)).conflict == [0, 1]
    events = [("a", {"f": 1.0})] * 3 + [("b", ["f"])]
    model = entrodraw.from_bytes(maxent.train(events, l2=0).to_bytes())
    assert_allclose(model.probabilities(["f"]), [0.75, 0.25], atol=1e-5)
    assert model.evaluate(events).accuracy == 0.75


def test_models_pass_between_python_and_the_program(tmp_path, power_law, run_program):
    entrodraw.save(power_law, tmp_path / "power.edraw")
    text = run_program("sample", "-m", tmp_path / "power.edraw", "-p", "a=2", "-n", 5, "--seed", 1)
    assert_array_equal(np.array(text.split(), float), power_law.rvs(2, size=5, rng=1))
    with pytest.raises(entrodraw.FileError, match="missing.edraw"):
        entrodraw.load(tmp_path / "missing.edraw")


@pytest.mark.parametrize(
    "path", sorted(ROOT.glob("tests/data/format*/*.edraw")), ids=lambda p: p.stem
)
def test_a_saved_model_opens_whole(path):
    model = entrodraw.load(path)
    if path.stem.endswith("_float"):  # Python draws doubles, so the decoder is fitted again.
        assert model.cdf(model.median()) == pytest.approx(0.5, abs=model.report().tolerance)
    else:
        assert model.to_bytes() == path.read_bytes()


def test_spectrum_files(tmp_path):
    path = tmp_path / "edges.txt.gz"
    path.write_bytes(gzip.compress((CASES / "upper_edges.txt").read_bytes()))
    macro, blocks = CASES / "source_macro.mac", CASES / "two_blocks.txt"
    for source, x, expected in [
        (entrodraw.read_bins(path, "densities", skip_rows=2, edges="upper", first_edge=0), 1, 0.5),
        (entrodraw.read_bins(CASES / "bin_centres.csv", "counts", edges="centre"), 1, 0.25),
        (entrodraw.read_table(macro, "linear", line_prefix="/gps/hist/point"), 2, 1 / 3),
        (entrodraw.read_table(blocks, "log-log", block=2, columns=["E(MeV)", 2]), 10, 10 / 11),
    ]:
        assert entrodraw.Distribution(source).cdf(x) == pytest.approx(expected)
    missing = CASES / "missing_values.csv"
    assert len(entrodraw.read_columns(missing, columns="level", drop_missing=True)["level"]) == 6
    with pytest.raises(entrodraw.InvalidArgument, match="drop_missing") as caught:
        entrodraw.read_columns(missing)
    assert "--" not in str(caught.value)
