"""Contextual experimental design."""

import itertools
import json

import numpy as np
import pytest
from places import FIXTURES
from pytest import approx
from scipy.optimize import approx_fprime
from scipy.special import softmax
from scipy.stats import entropy

from regretopt import InputError
from regretopt.bench.studies import StudyRun, run_study
from regretopt.context import METHODS, Study
from regretopt.learning.choice_models import LinearUtility, MeanVariance, Observed, log_softmax
from regretopt.learning.experiments import study as study_files
from regretopt.learning.experiments.evidence import Laplace
from regretopt.learning.experiments.networks import Perceptron, Variational, information_gain

MODELS = [MeanVariance(), MeanVariance(positive=True), LinearUtility(2)]


def toy(rng, n=12, k=3):
    return Observed(rng.uniform(-1, 1, (n, 3)), rng.uniform(0, 2, (n, k, 2)), rng.integers(k, size=n))


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("planned", [False, True])
def test_the_variational_gradient(model, planned):
    rng, network = np.random.default_rng(0), Perceptron((3, 4, 4, 2))
    data, size = toy(rng), len(network.tensor_of)
    state, noise = np.array([rng.normal(size=size), rng.normal(-1, 0.3, size)]), rng.normal(size=(5, size))
    learner, plan = (
        Variational(model, network, state * 0.5, rng.normal(size=size), 2.0),
        (data.contexts[:5], data.offered[0]),
    )
    loss = lambda flat: learner.loss(flat.reshape(2, -1), data, noise * 0.3, plan if planned else None)  # noqa: E731
    assert loss(learner.state)[1].ravel() == approx(
        approx_fprime(learner.state.ravel(), lambda x: loss(x)[0], 1e-7), rel=1e-3, abs=1e-4
    )


@pytest.mark.parametrize("model", MODELS)
def test_the_gradient_and_the_jacobian_of_a_smooth_network(model):
    rng, network = np.random.default_rng(1), Perceptron((3, 4, 2), smooth=True)
    data, weights = toy(rng), rng.normal(size=len(network.tensor_of))
    at = lambda w: Laplace(model, network, data, w, np.full(len(w), 2.0), np.linspace(-0.2, 0.2, 48).reshape(2, 12, 2))  # noqa: E731
    assert at(weights).gradient == approx(approx_fprime(weights, lambda w: at(w).energy, 1e-7), rel=1e-3, abs=1e-4)
    directions = rng.normal(size=(1, 12, 2))
    numeric = approx_fprime(
        weights, lambda w: (network.forward(w[None], data.contexts)[-1] * directions).sum(axis=2)[0], 1e-7
    )
    assert network.jacobian(weights[None], network.forward(weights[None], data.contexts), directions)[0] == approx(
        numeric, abs=1e-5
    )


def test_the_curvature_of_a_linear_logit_is_its_hessian():
    rng = np.random.default_rng(2)
    at = lambda w, data=toy(rng): Laplace(LinearUtility(2), Perceptron((3, 2)), data, w, np.ones(8))  # noqa: E731
    weights = rng.normal(size=8)
    assert at(weights).curvature == approx(approx_fprime(weights, lambda w: at(w).gradient, 1e-7), abs=1e-4)


def test_the_information_gain_is_the_expected_fall_in_entropy():
    hypotheses = np.array(list(itertools.product([-0.5, 0.4, 1.2], [0.3, 1.5])))
    design = np.array([[0, 0], [3, 2], [5, 7.0]])
    likelihoods = np.array(
        [softmax(rationality * (design[:, 0] - risk * design[:, 1])) for risk, rationality in hypotheses]
    )
    left = sum(likelihoods[:, y].mean() * entropy(likelihoods[:, y]) for y in range(3))
    logs = log_softmax(MeanVariance().logits(hypotheses[:, None], design[None]))
    assert information_gain(logs) == approx([np.log(6) - left])


@pytest.mark.parametrize("method", METHODS)
def test_every_method_runs_and_resumes(method, tmp_path):
    rng, study = np.random.default_rng(0), Study(seed=1, method=method)
    contexts, designs = rng.uniform(-1, 1, (30, 3)), rng.uniform(1, 9, (4, 3, 2))
    assert study.ask(contexts, designs) == 0
    study.tell(contexts, designs[0], rng.integers(3, size=30))
    study.save(tmp_path / "s.json")
    assert Study.load(tmp_path / "s.json").ask(contexts, designs) == study.ask(contexts, designs)
    assert study.predict(contexts, designs[study.ask_each(contexts, designs)]).sum(axis=1) == approx(np.ones(30))
    assert study.parameters(contexts).shape == (30, 2)


@pytest.mark.parametrize(("method", "index"), [("MaxMean", 0), ("MaxVar", 1), ("MaxMean+Var", 2), ("MaxMean-Var", 3)])
def test_the_fixed_rules(method, index):
    study = Study(method=method)
    designs = [[[0, 0], portfolio] for portfolio in ([9, 6], [1, 9], [8.5, 8], [7, 2])]
    study.tell([[0.0], [1.0]], designs[0], [0, 1])
    assert study.ask([[0.5]], designs) == index


@pytest.mark.parametrize("units", [(1, 1), (0.01, 0.0001)])
def test_parameters_are_recovered_in_any_units(units):
    rng = np.random.default_rng(0)
    ages = rng.uniform(20, 80, (1500, 1))
    risk, offered = (ages[:, 0] - 20) / 40, np.stack([np.zeros((1500, 2)), rng.uniform(1, 10, (1500, 2))], axis=1)
    choices = rng.logistic(size=1500) < 0.8 * (offered[:, 1, 0] - risk * offered[:, 1, 1])
    study = Study()
    study.tell(ages, offered * units, choices)
    estimates = study.parameters([[30], [70]]) * [units[1] / units[0], units[0]]
    assert estimates == approx(np.array([[0.25, 0.8], [1.25, 0.8]]), abs=0.15)


def test_linear_utilities_through_the_same_interface():
    rng = np.random.default_rng(0)
    contexts, offered = rng.uniform(-1, 1, (1200, 2)), rng.normal(size=(1200, 3, 3)) * [1, 10, 1]
    weights = np.column_stack([1 + contexts[:, 0], np.full(1200, -0.1), np.zeros(1200)])
    study = Study(model="linear")
    study.tell(
        contexts, offered, (np.einsum("nkf,nf->nk", offered, weights) + rng.gumbel(size=(1200, 3))).argmax(axis=1)
    )
    assert study.parameters([[0.8, 0], [-0.8, 0]]) * [1, 10, 1] == approx(
        np.array([[1.8, -1, 0], [0.2, -1, 0]]), abs=0.25
    )


@pytest.mark.slow
def test_the_evidence_finds_a_non_linear_mapping():
    flexible, linear = (
        run_study(StudyRun("non-linear", method, 0, scoring="own")) for method in ("default", "default-linear")
    )
    assert flexible["own_nll"] < linear["own_nll"] - 0.15


@pytest.mark.parametrize(
    "arguments",
    [
        ([[1]], [[0, 0], [1, 1]], [2]),
        ([[1]], [[0, 0], [1, 1]], [0.5]),
        ([[np.nan]], [[0, 0], [1, 1]], [0]),
        ([[1]], [[0], [1]], [0]),
        ([[1], [1, 2]], [], []),
    ],
)
def test_bad_input_is_not_recorded(arguments):
    study = Study()
    with pytest.raises(InputError):
        study.tell(*arguments)
    assert study.data is None


def test_a_real_study_from_tables(run, tmp_path):
    (tmp_path / "people.csv").write_text("person,age\n" + "".join(f"=p{at},{20 + at}\n" for at in range(40)))
    (tmp_path / "designs.csv").write_text("design,mean,variance\nsafe,0,0\nsafe,4,3\nbold,0,0\nbold,6,9\n")
    (tmp_path / "choices.csv").write_text(
        "person,choice\n" + "".join(f"'=p{at},{2 if at < 20 else 1}\n" for at in range(39))
    )
    ask = ("study", "ask", "s.json", "--people", "people.csv", "--designs", "designs.csv")
    assert run(*ask).stdout.splitlines()[:2] == ["person,design", "'=p0,safe"]
    assert "still out" in run(*ask, "--personal").stderr
    assert json.loads(run("study", "tell", "s.json", "--choices", "choices.csv", "--json").stdout) == {
        "answered": 39,
        "unanswered": 1,
    }
    assert "no period is out" in run("study", "tell", "s.json", "--choices", "choices.csv").stderr
    estimates = json.loads(run("study", "estimate", "s.json", "--people", "people.csv", "--json").stdout)["people"]
    assert estimates["=p0"]["risk_aversion"] < 4 / 3 < estimates["=p39"]["risk_aversion"]


@pytest.mark.slow
def test_a_simulation_prints_a_table_and_curves(run, tmp_path):
    done = run("study", "--method", "Random", "--method", "MaxVar", "--seeds", 2, "--periods", 2, "--plot", "c.svg")
    assert done.stdout.count("MaxVar") == 2
    assert "<svg" in (tmp_path / "c.svg").read_text()


def test_a_version_1_study_opens():
    study = Study.load(FIXTURES / "study_v1.json")
    assert (study.method, study.data.choices.tolist(), study.notes["context"]) == ("default", [0, 1], ["age"])
    assert study.predict([[40]], [[0, 0], [5, 5]]).shape == (1, 2)


def test_later_periods_keep_the_studys_units_and_shape(tmp_path):
    def write(name, text):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    study, people = Study(), write("p.csv", "person,mass\nA,70 kg\nB,90 kg\n")
    with pytest.raises(InputError, match="in order"):
        study_files.assign(study, people, write("d.csv", "design,option,mean,variance\ns,2,4,3\ns,1,0,0\n"), False)
    designs = write("d.csv", "design,mean,variance\nsafe,0,0\nsafe,4,3\naverage,0,0\naverage,5,5\n")
    assert study_files.assign(study, people, designs, True) == {"A": "safe", "B": "average"}
    study_files.record(study, write("c.csv", "person,choice\nA,1\nB,2\n"))
    assert study_files.read_people(study, write("p.csv", "person,mass\nC,80000 g\n"))[1].tolist() == [[80]]
    with pytest.raises(InputError, match="2 options each"):
        study_files.assign(study, people, write("d.csv", "design,mean,variance\ns,0,0\ns,1,1\ns,2,2\n"), False)
    assert "pending" not in study.notes
