"""Fitting recorded choices, and the prior that comes of it."""

import json

import numpy as np
import pandas as pd
import pytest
from oracle import rescaled
from places import FIXTURES
from pytest import approx
from samples import catalog
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from scipy.stats import t as student
from starlette.testclient import TestClient

import regretopt
from regretopt import InputError, Interview
from regretopt.bayes.likelihood import Response
from regretopt.bayes.posterior import Posterior
from regretopt.bayes.priors import LogisticNormal, Ratios, blocks_of
from regretopt.bench.users import user_weights
from regretopt.context import fit
from regretopt.learning.fitting import hierarchy
from regretopt.learning.fitting.observations import ChoiceArrays
from regretopt.service.app import create_app


def survey(people=150, questions=10, k=3):
    """Weights (1 + age / 2, -1) with a personal sd of 0.5; `shoe` says nothing."""
    rng = np.random.default_rng(0)
    about = rng.normal(size=(people, 2))
    weights = np.array([1, -1]) + np.outer(about[:, 0], [0.5, 0]) + rng.normal(0, 0.5, (people, 2))
    features = rng.normal(0, 1.5, (people, questions, k, 2))
    chosen = (np.einsum("pqkd,pd->pqk", features, weights) + rng.gumbel(size=(people, questions, k))).argmax(axis=2)
    rows = [
        (p, q, int(chosen[p, q] == o), *features[p, q, o], *about[p]) for p, q, o in np.ndindex(people, questions, k)
    ]
    return pd.DataFrame(rows, columns=["person", "question", "choice", "a", "b", "age", "shoe"])


def test_the_logit_against_a_general_optimiser_and_the_hierarchy_against_the_truth():
    table = survey()
    summary = fit(table, features=["a", "b"], context=["age", "shoe"]).to_dict()
    features, marks = table[["a", "b"]].to_numpy().reshape(-1, 3, 2), table.choice.to_numpy().reshape(-1, 3)
    best = minimize(lambda w: -(log_softmax(features @ w, axis=1) * marks).sum(), np.zeros(2))
    assert summary["log_likelihood"] == approx(-best.fun)
    assert list(summary["coefficients"].values()) == [approx(best.x[0], abs=1e-4), approx(best.x[1], abs=1e-4)]
    assert list(summary["classical_standard_errors"].values()) == approx(np.sqrt(np.diag(best.hess_inv)), rel=0.2)
    assert summary["population"]["mean"] == approx({"a": 1, "b": -1}, abs=0.25)
    assert summary["context"]["age"]["change"] == approx({"a": 0.5, "b": 0}, abs=0.17)
    assert (summary["context"]["age"]["clear"], summary["context"]["shoe"]["clear"]) == (True, False)


def shoppers_table(spreads):
    """100 people choose 8 times among 3 options. Their coefficients are (-0.3, 1, 1.5), with these spreads."""
    rng, shape = np.random.default_rng(0), (100, 8, 3)
    features = np.stack([rng.integers(low, high, shape) for low, high in ((5, 15), (1, 4), (0, 2))], axis=-1)
    weights = rng.normal([-0.3, 1, 1.5], spreads, (100, 3))
    chosen = (np.einsum("pqkd,pd->pqk", features, weights) + rng.gumbel(size=shape)).argmax(axis=2)
    rows = [(p, q, int(chosen[p, q] == o), *features[p, q, o]) for p, q, o in np.ndindex(shape)]
    return pd.DataFrame(rows, columns=["person", "question", "choice", *"abc"])


def test_identical_people_have_no_spread():
    summary = fit(shoppers_table(0), features=list("abc")).to_dict()
    assert summary["population"]["sd"] == {"a": 0, "b": 0, "c": 0}
    assert summary["population"]["mean"] == approx({"a": -0.3, "b": 1, "c": 1.5}, abs=0.2)
    assert all(low == 0 < high for low, high in summary["population_intervals"]["sd"].values())
    assert "no clear sign that people differ" in summary["notes"][0]


def test_a_real_spread_is_found_where_it_is():
    summary = fit(shoppers_table([0, 1, 0]), features=list("abc")).to_dict()
    (a, b, c), means = summary["population_intervals"]["sd"].values(), summary["population_intervals"]["mean"]
    assert summary["population"]["sd"]["b"] == approx(1, abs=0.25)
    assert (a[0], c[0], summary["notes"]) == (0, 0, [])
    assert 0.5 < b[0] < 1 < b[1]
    assert means["b"][0] < 1 < means["b"][1] < 1.5


def test_choices_that_say_nothing_leave_the_samplers_prior(monkeypatch):
    """So every step, with its Jacobian, leaves the posterior unchanged."""
    monkeypatch.setattr(hierarchy, "SWEEPS", 2_000)
    monkeypatch.setattr(hierarchy, "STEPS_A_SWEEP", 1)
    monkeypatch.setattr(hierarchy, "KEPT_DRAWS", 1_000)
    monkeypatch.setattr(hierarchy, "MEAN_COEFFICIENT_SD", 1.0)
    leads, places = np.zeros((5, 2, 2)), np.arange(5)
    recorded = ChoiceArrays(["a", "b"], leads, np.ones((5, 2), bool), 0 * places, places, [], np.empty((5, 0)), ())
    model = hierarchy.Specification(lambda at: at, np.zeros(2), are_ratios=False, may_be_alike=True)
    found = hierarchy.fit_hierarchy(recorded, model, np.random.default_rng(0))
    sds = np.sqrt(found.covariance_draws.diagonal(axis1=1, axis2=2))
    half_t = hierarchy.USUAL_SD * student.ppf([0.625, 0.75, 0.875], hierarchy.SD_FREEDOM)
    assert np.quantile(sds, [0.25, 0.5, 0.75]) == approx(half_t, rel=0.2)
    assert found.mean_draws.std() == approx(1, rel=0.15)


@pytest.mark.slow
def test_a_shared_favourite_takes_no_weight_from_the_other_criteria():
    rng = np.random.default_rng(0)
    raw, colours = np.vstack([[0, 1], [1, 0], rng.random((28, 2))]), rng.choice(["red", "green", "blue"], 30)
    table = {"a": raw[:, 0].tolist(), "b": raw[:, 1].tolist(), "colour": colours.tolist()}
    problem, rows = catalog(table, {"a": {}, "b": {}, "colour": {"prefer": "any"}}), []
    values, people = np.column_stack([raw, colours == "red"]), rng.dirichlet([18, 9, 3], 60)
    for person, question in np.ndindex(60, 6):
        pair = rng.choice(30, 2, replace=False)
        chosen = pair[np.argmax(values[pair] @ people[person])]
        rows += [(person, question, int(option == chosen), *raw[option], colours[option]) for option in pair]
    frame = pd.DataFrame(rows, columns=["person", "question", "choice", *table])
    means = fit(frame, problem=problem, person="person").to_dict()["population"]["mean"]
    assert [means[name] for name in table] == approx(people.mean(axis=0), abs=0.05)


def test_wide_and_long_tables_agree():
    table = survey(20, 5, 2)
    first, second = (table[at::2].reset_index() for at in (0, 1))
    wide = pd.DataFrame(
        {
            "pick": np.where(first.choice, "Option A", "Option B"),
            "a_A": first.a,
            "a_B": second.a,
            "b_A": first.b,
            "b_B": second.b,
        }
    )
    assert fit(wide, "pick", features=["a", "b"]).coefficients == approx(fit(table, features=["a", "b"]).coefficients)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"choice": 1}, "rows 2, 3, 4: a question needs one chosen option"),
        ({"choice": 2}, "marked 1 or 0"),
        ({"a": None}, "missing"),
    ],
)
def test_faulty_tables(change, message):
    with pytest.raises(InputError, match=message):
        fit(survey(2, 2).assign(**change), features=["a", "b"])


def test_the_published_wide_table(data):
    fitted = fit(data / "choices/train_ecdat.csv", person="id", features=["price", "time", "change", "comfort"])
    assert fitted.log_likelihood == approx(-1724.15, abs=0.005)


@pytest.mark.slow
def test_six_answers_predict_a_new_persons_later_choices_better_than_the_logit(data):
    table, names = pd.read_csv(data / "choices/electricity_long.csv"), ["pf", "cl", "loc", "wk", "tod", "seas"]
    fitted, logs = fit(table[table.id % 4 > 0], question="chid", person="id", features=names), []
    for _, rows in table[table.id % 4 == 0].groupby("id"):
        answers = [
            (question[names].to_numpy(), question.choice.to_numpy().argmax()) for _, question in rows.groupby("chid")
        ]
        for options, chosen in answers[6:]:
            plain = softmax(options @ list(fitted.coefficients.values()))
            logs.append(np.log([fitted.predict(options, answers[:6])[chosen], plain[chosen]]))
    personal, population = -np.mean(logs, axis=0)
    print(f"NLL {personal:.3f} against {population:.3f}")
    assert personal < population - 0.1


@pytest.mark.slow
@pytest.mark.parametrize("absolute", [False, True])
def test_the_logistic_normal_density_matches_direct_draws(absolute):
    criteria = {"a": {"breaks": [1]}, "b": {}, "c": {"prefer": "any"}}
    sections = {"weights": {"scale": "absolute"}} if absolute else {}
    criteria = {name: keys | ({"weight": [1, 4]} if absolute else {}) for name, keys in criteria.items()}
    problem, rng = catalog({"a": [0, 3], "b": [1, 0], "c": ["x", "y"]}, criteria, **sections), np.random.default_rng(0)
    ratios = Ratios(problem.scale, blocks_of(problem.scale))
    mean = rng.normal(0, 0.7, ratios.dimension)
    coordinates = mean + rng.normal(0, 0.5, (50_000, ratios.dimension))
    direct = ratios.weights(coordinates)
    assert problem.weights.contains(direct).all()
    assert ratios.coordinates(direct)[0] == approx(coordinates)
    prior = LogisticNormal(
        blocks=blocks_of(problem.scale), mean=mean.tolist(), covariance=(0.25 * np.eye(len(mean))).tolist()
    )
    drawn = Posterior.before_answers(prior, problem.weights, problem.scale, 3000, rng).weights
    assert (drawn.mean(axis=0), drawn.std(axis=0)) == (
        approx(direct.mean(axis=0), abs=0.015),
        approx(direct.std(axis=0), rel=0.12),
    )


@pytest.mark.slow
def test_a_fitted_prior_helps_and_never_breaks_the_bound(run, tmp_path):
    rng = np.random.default_rng(0)
    problem, segments = regretopt.load(FIXTURES / "shop.toml"), rng.choice(["thrifty", "sporty"], 70)
    weights = [rng.dirichlet([12, 2, 2] if segment == "thrifty" else [2, 2, 12]) for segment in segments]
    users = pd.DataFrame(weights, columns=problem.parameters).assign(**{"context.segment": segments})
    points, rows = problem.space.sample(9, rng), []
    features, behaviour = np.array([point.features for point in points]), Response.parse("constant:0.05", 2)
    for person, question in np.ndindex(50, 10):  # random pairs: interviewing these people would only add time
        pair = rng.choice(len(points), 2, replace=False)
        chosen = behaviour.answer(features[pair] @ weights[person], rng)
        rows += [
            (
                person,
                f"{person}-q{question}",
                problem.space.option(points[o]).id,
                int(at == chosen),
                *features[o],
                segments[person],
            )
            for at, o in enumerate(pair)
        ]
    columns = ["person", "question", "option", "choice", *problem.parameters, "context.segment"]
    pd.DataFrame(rows, columns=columns).to_csv(tmp_path / "choices.csv", index=False)
    summary = json.loads(
        run("fit", "choices.csv", "--instance", FIXTURES / "shop.toml", "-o", "prior.json", "--json").stdout
    )
    assert summary["context"]["segment[thrifty]"]["change"]["price"] > 0
    prior = tmp_path / "prior.json"
    with_prior, without = (
        regretopt.simulate(problem, users[50:], prior=each, max_questions=0) for each in (prior, None)
    )
    assert with_prior.curve("loss")[0] < without.curve("loss")[0] / 2
    mislabelled = users[50:][segments[50:] == "sporty"].assign(**{"context.segment": "thrifty"})
    for each in regretopt.simulate(problem, mislabelled, prior=prior).runs:
        assert np.all(np.array(each.loss) <= np.array(each.max_regret) + 1e-9)
    client = TestClient(
        create_app({"shop": problem}, str(tmp_path / "a.db"), priors={"shop": str(prior)}), "http://localhost"
    )
    state = client.post("/api/interviews", json={"problem": "shop", "context": {"segment": "Thrifty"}}).json()
    assert state["recommendation"]["expected_weights"]["price"] > 0.55
    with pytest.raises(InputError, match="did you mean 'segment'"):
        Interview(problem, prior=prior, context={"segmnet": "sporty"})


@pytest.mark.parametrize(
    ("response", "kind", "level"), [("constant:0.15", "constant", 0.15), ("logistic:8", "logistic", 8)]
)
def test_the_response_model_is_recovered(response, kind, level):
    """Sixty simulated users each choose within 16 random pairs. Interviewing them would only add time."""
    rng = np.random.default_rng(0)
    raw = rng.random((40, 3))
    problem, behaviour, rows = catalog(raw), Response.parse(response, 2), []
    features = rescaled(raw, [1, 1, 1])
    for person, weights in enumerate(user_weights(problem, 60, seed=0)):
        for question in range(16 * person, 16 * person + 16):
            pair = rng.choice(len(raw), 2, replace=False)
            chosen = behaviour.answer(features[pair] @ weights, rng)
            rows += [(person, question, int(at == chosen), *raw[option]) for at, option in enumerate(pair)]
    table = pd.DataFrame(rows, columns=["person", "question", "choice", *"abc"])
    found, _, number = fit(table, problem=problem, person="person").response["model"].partition(":")
    assert (found, float(number)) == (kind, approx(level, rel=0.4))


def test_a_survey_in_raw_units_is_put_on_the_instances_scale():
    problem = catalog({"a": [0, 10], "b": ["bad", "good"]}, {"a": {"prefer": "low"}, "b": {"order": ["bad", "good"]}})
    table = pd.DataFrame(
        {"question": [1, 1, 2, 2], "choice": [1, 0, 0, 1], "a": [2, 10, 5, 6], "b": ["bad", "good", "bad", "Good"]}
    )
    assert fit(table, problem=problem).recorded.features == approx(np.array([[[0.8, 0], [0, 1]], [[0.5, 0], [0.4, 1]]]))


def test_a_version_1_prior_opens():
    problem = regretopt.load(FIXTURES / "shop.toml")
    young, old = (
        Interview(problem, prior=FIXTURES / "prior_v1.json", context={"age": age}).recommend() for age in (25, 65)
    )
    assert young.expected_weights["price"] > old.expected_weights["price"] + 0.1


def test_a_surveys_units_are_converted_to_the_instances():
    problem = catalog({"a": ["1 kg", "2 kg"], "b": [0, 1]})
    table = pd.DataFrame({"question": [1, 1], "choice": [1, 0], "a": ["1500 g", "1000 g"], "b": [0, 1]})
    assert fit(table, problem=problem).recorded.features == approx(np.array([[[0.5, 0], [0, 1]]]))


def test_stray_text_in_numeric_context_is_a_gap_and_equal_options_are_refused():
    table = survey(40, 1)
    fitted = fit(
        table.assign(age=table.age.astype(object).where(table.person > 0, "unknown")), features=["a"], context=["age"]
    )
    assert ([regressor.label for regressor in fitted.recorded.regressors], fitted.recorded.contexts[0, 0]) == (
        ["age"],
        0,
    )
    with pytest.raises(InputError, match="nothing to learn"):
        fit(table.assign(a=1), features=["a"])


@pytest.mark.parametrize(
    "words",
    [
        ("fit", "c.csv", "--instance", "example:lunch", "-o"),
        ("simulate", "example:lunch", "--choices"),
        ("export", "example:lunch", "-o"),
    ],
)
def test_an_output_never_replaces_other_data(run, tmp_path, words):
    (tmp_path / "c.csv").write_text("name,price\n")
    assert "already holds something else" in run(*words, "c.csv").stderr
    assert (tmp_path / "c.csv").read_text() == "name,price\n"
