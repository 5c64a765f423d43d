"""Priors that learn curves, tastes and item effects."""

import io
import json
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from samples import catalog
from scipy.stats import norm

import regretopt
from regretopt import InputError, Interview, fit
from regretopt.bayes.likelihood import Observation, Response
from regretopt.bayes.posterior import Posterior
from regretopt.bayes.priors import Default
from regretopt.interview.export import choices_csv
from regretopt.interview.log.answers import Answered
from regretopt.interview.log.preferences import Favoured, SatiationLevel, Wished
from regretopt.interview.log.questions import Asked, Shown
from regretopt.learning.fitting import hierarchy, refinement
from regretopt.learning.fitting.sources import read_source
from regretopt.learning.surveys.layouts import Survey

SHELF = {"id": ["p", "q", "r", "s", "cult"], "a": [10, 0, 7, 4, 5], "b": [0, 10, 6, 8, 5]}
"""On paper r beats cult."""


@pytest.fixture(autouse=True)
def short_chains(monkeypatch):
    monkeypatch.setattr(hierarchy, "SWEEPS", 120)
    monkeypatch.setattr(refinement, "DRAWS", 600)


def shelf(columns=SHELF):
    keys = {"catalog": {"id": "id"}} if "id" in columns else {}
    return catalog(columns, {"a": {}, "b": {}}, weights={"shape": "straight"}, **keys)


def saved(problem, utilities, rng, said=(), pairs=8):
    """Interviews as they are saved, in which each person says these things and chooses within random pairs."""
    blank = Interview(problem).to_dict()
    shown = [Shown.of(problem, problem.space.option(problem.space.point(at))) for at in range(problem.space.count())]
    for own in utilities:
        events = list(said)
        for number in range(pairs):
            pair = rng.choice(len(shown), 2, replace=False)
            options = tuple(shown[at] for at in pair)
            events += [
                Asked(id=f"q{number}", options=options, column_units={}, criterion_units={}, max_regret=1),
                Answered(question=f"q{number}", choice=int(own[pair].argmax())),
            ]
        yield blank | {"events": [event.model_dump(mode="json") for event in events]}


def on_shelf(rng, people, cult=0.0):
    return rng.dirichlet([3, 3], people) @ np.array([SHELF["a"], SHELF["b"]]) / 10 + cult * np.eye(5)[4]


def ratings(utilities, items=SHELF["id"]):
    rows = [(person, items[at], utilities[person, at]) for person, at in np.ndindex(utilities.shape)]
    return pd.DataFrame(rows, columns=["person", "item", "rating"])


def test_an_option_with_an_item_effect_is_recommended_with_a_true_bound_and_a_changed_catalog_is_handled(tmp_path):
    rng, problem = np.random.default_rng(0), shelf()
    records = list(saved(problem, on_shelf(rng, 40, 0.4), rng))
    for number, record in enumerate(records):
        (tmp_path / f"{number:02}.json").write_text(json.dumps(record))
    for source in (pd.read_csv(io.StringIO(choices_csv(records, problem))), tmp_path):
        prior = fit(source, problem=problem).prior
        interview = Interview(problem, prior=prior)
        best = interview.recommend()
        # Someone who cares only for one criterion loses half of the scale.
        assert (best.option.id, best.max_regret) == ("cult", approx(0.5))
        assert best.probable_loss <= best.max_regret
    assert sum(each.chance for each in interview.ranking()) == approx(1)
    why = interview.explain("r")
    assert (why.verdict, why.gains) == ("likely", ())
    assert why.appeal > -sum(each.worth for each in why.losses) > 0
    assert Interview.from_dict(json.loads(json.dumps(interview.to_dict())), problem).recommend() == best
    question = interview.ask()
    ids = [option.id for option in question.options]
    interview.tell(question, 1 - ids.index("cult"))
    assert interview.recommend().option.id != "cult"
    renamed = shelf(SHELF | {"id": ["p", "q", "r", "s", "new"]})
    assert Interview(renamed, prior=prior).recommend().option.id == "r"
    twins = shelf({name: [values[-1], *values] for name, values in SHELF.items()} | {"id": ["copy", *SHELF["id"]]})
    assert Interview(twins, prior=prior).recommend().option.id == "cult"


def test_no_item_effect_is_found_where_the_criteria_say_everything():
    rng, problem = np.random.default_rng(0), shelf()
    assert fit(saved(problem, on_shelf(rng, 40), rng), problem=problem).prior.appeal is None


def test_a_wish_explains_choices_that_would_otherwise_look_like_an_item_effect():
    rng, problem = np.random.default_rng(0), shelf()
    earlier = {f"q{number}": (None, None) for number in range(8)}
    records = list(saved(problem, on_shelf(rng, 40, 0.4), rng, [Wished(rule="a == 5", units={}, earlier=earlier)]))
    for wish, *events in (record["events"] for record in records):
        wish["earlier"] = {e["id"]: [o["id"] == "cult" for o in e["options"]] for e in events if "options" in e}
    others = list(saved(problem, on_shelf(rng, 20), rng))
    assert fit(records + others, problem=problem).prior.appeal is None
    unsaid = [record | {"events": record["events"][1:]} for record in records]
    assert fit(unsaid + others, problem=problem).prior.appeal.of([("cult", "")])[0, 0] > 0


def test_an_item_effect_does_not_pass_to_another_row_with_the_same_number():
    columns, rng = {name: SHELF[name] for name in "ab"}, np.random.default_rng(0)
    problem = shelf(columns)
    ids = [problem.space.option(problem.space.point(at)).id for at in range(5)]
    prior = fit(ratings(on_shelf(rng, 30, 0.6), ids), problem=problem).prior
    assert Interview(problem, prior=prior).recommend().option.id == ids[4]
    changed = shelf(columns | {"b": [0, 10, 6, 8, 4]})
    assert Interview(changed, prior=prior).recommend().option.id != ids[4]


def test_ratings_show_which_options_are_liked_together():
    """Half of the people love p and q, at opposite ends of both criteria, and half loathe them."""
    rng, problem = np.random.default_rng(0), shelf()
    table = ratings(on_shelf(rng, 40) + np.outer(np.resize([1, -1], 40), [1, 1, 0, 0, 0]))
    prior = fit(table.drop(index=[3, 7, 11]), problem=problem).prior
    for liked in (True, False):
        interview = Interview(problem, prior=prior, strategy=lambda view: [["p", "r"]])
        question = interview.ask()
        interview.tell(question, [option.id for option in question.options].index("p" if liked else "r"))
        order = [each.option.id for each in interview.ranking()]
        assert (order.index("q") < order.index("s")) == liked
    with pytest.raises(InputError, match="person 0 rated p twice"):
        fit(pd.concat([table, table[:1]]), problem=problem)
    with pytest.raises(InputError, match="no option has the id"):
        fit(table.assign(item=table.item + "x"), problem=problem)


def test_the_posterior_of_a_leaning_is_a_truncated_gaussian():
    problem, rng = shelf(), np.random.default_rng(0)
    start = Posterior.before_answers(Default(), problem.weights, problem.scale, 4000, rng).with_factor_scores(1, rng)
    seen = Observation.of_choice(np.array([[0, 0, -1, 1], [0, 0, 0, 0.0]]), 0)  # so z >= 1
    factor_scores = start.responding(Response()).after(seen, rng).factor_scores[:, 1]
    assert (factor_scores.min(), factor_scores.mean()) == (
        approx(1, abs=0.01),
        approx(norm.pdf(1) / norm.sf(1), abs=0.04),
    )


def test_curves_are_learned_from_choices():
    """Everybody has enough of a at 3, which no straight line can say."""
    rng, a = np.random.default_rng(0), np.arange(11.0)
    problem = catalog({"a": a, "b": 10 - a}, {"a": {}, "b": {"shape": "straight"}})
    utilities = rng.dirichlet([8, 8], 40) @ np.array([np.minimum(a / 3, 1), 1 - a / 10])
    prior = fit(saved(problem, utilities, rng), problem=problem).prior
    names = problem.scale.bending(["a"]).names
    assert names[np.argmax(prior.curves["a"])] in ("a[enough at 2]", "a[enough at 3]", "a[enough at 4]")
    blind = prior.model_copy(update={"curves": {}, "appeal": None})
    knowing, guessing = (
        Interview(problem, prior=each).recommend() for each in (prior.model_copy(update={"appeal": None}), blind)
    )
    assert knowing.option.attributes["a"] in (2, 3, 4)
    true_means = [utilities[:, int(each.option.attributes["a"])].mean() for each in (knowing, guessing)]
    assert true_means[0] > true_means[1]
    sated = Interview(problem, prior=prior.model_copy(update={"appeal": None}))
    sated.enough("a", 1)
    assert sated.recommend().option.attributes["a"] <= 1


def test_what_people_say_outright_is_learned():
    """Their one choice each is a toss of a coin."""
    rng = np.random.default_rng(0)
    rows = [(size, brand, extra, 9 - size % 3) for size in range(10, 18) for brand in "xyz" for extra in (0, 1)]
    criteria = {"size": {"prefer": "ideal"}, "brand": {"prefer": "any"}, "extra": {}}
    problem = catalog(dict(zip([*criteria, "other"], zip(*rows, strict=True), strict=True)), criteria)
    said = [
        Favoured(criterion=name, value=value) for name, value in {"size": 16.0, "brand": "z", "extra": None}.items()
    ]
    prior = fit(saved(problem, rng.random((30, len(rows))), rng, said, 1), problem=problem).prior
    best = Interview(problem, prior=prior).recommend()
    assert (best.option.attributes["size"], best.option.attributes["brand"]) == (16, "z")
    assert best.expected_weights["extra"] < 0.15
    problem = catalog({"a": np.arange(11.0), "b": np.arange(11.0)[::-1]})
    prior = fit(
        saved(problem, rng.random((30, 11)), rng, [SatiationLevel(criterion="a", value=8.0)], 1), problem=problem
    ).prior
    assert (
        problem.scale.bending(["a"]).names[np.argmax(prior.curves["a"])].startswith(("a[enough at 7", "a[enough at 8"))
    )


def weighing(records, weights):
    return [r | {"settings": r["settings"] | {"context": {"w": w}}} for r, w in zip(records, weights, strict=True)]


@pytest.mark.parametrize("source", ["interviews", "export", "ratings"])
def test_weights_decide_between_groups_that_disagree_on_an_item_effect(source):
    """The two are the same on paper, and each has the one group's favour."""
    columns = {name: [*values, "fad" if name == "id" else values[-1]] for name, values in SHELF.items()}
    rng, problem = np.random.default_rng(0), shelf(columns)
    utilities = on_shelf(rng, 60)[:, [0, 1, 2, 3, 4, 4]] + 0.4 * np.eye(6)[[4] * 30 + [5] * 30]
    records = list(saved(problem, utilities, rng))
    for fans, others in ((19, 1), (1, 19)):
        weights = [fans] * 30 + [others] * 30
        if source == "interviews":
            given = weighing(records, weights)
        else:
            table = (
                pd.read_csv(io.StringIO(choices_csv(records, problem)))
                if source == "export"
                else ratings(utilities, columns["id"])
            )
            given = table.assign(w=np.array(weights)[table.person - table.person.min()])
        prior = fit(given, problem=problem, weights="w").prior
        liked, other = prior.appeal.of([("cult", ""), ("fad", "")])[:: 1 if fans > others else -1, 0]
        assert liked > max(other, 0) + 0.1
        assert not prior.population.regressors


@pytest.mark.parametrize("most_people", [1000, 20])
def test_weights_decide_between_groups_that_disagree_on_curves_and_tastes(monkeypatch, most_people):
    monkeypatch.setattr(refinement, "MOST_PEOPLE", most_people)
    rng, rows = np.random.default_rng(0), [(a, b, brand) for a in range(11) for b in (0, 1) for brand in "xyz"]
    criteria = {"a": {}, "b": {}, "brand": {"prefer": "any"}}
    problem, records = catalog(dict(zip(criteria, zip(*rows, strict=True), strict=True)), criteria), []
    for enough, brand in ((3.0, "x"), (8.0, "z")):
        said = [SatiationLevel(criterion="a", value=enough), Favoured(criterion="brand", value=brand)]
        records += saved(problem, rng.random((25, len(rows))), rng, said, 1)
    found = []
    for first, second in ((19, 1), (1, 19)):
        prior = fit(weighing(records, [first] * 25 + [second] * 25), problem=problem, weights="w").prior
        best = Interview(problem, prior=prior).recommend()
        bend = problem.scale.bending(["a"]).names[np.argmax(prior.curves["a"])]
        found.append((float(bend.split()[-1][:-1]), best.option.attributes["brand"]))
    assert found == [(approx(3, abs=1), "x"), (approx(8, abs=1), "z")]
    with pytest.raises(InputError, match="interview 50: its context needs the weight w"):
        fit([*weighing(records[:-1], [1] * 49), records[-1]], problem=problem, weights="w")


def test_learning_curves_does_not_draw_the_weights_back_to_the_unweighted_sample():
    rng, problem = np.random.default_rng(0), catalog({"a": np.arange(11.0), "b": np.arange(11.0)[::-1]})
    shares = np.repeat([[0.8, 0.2], [0.2, 0.8]], 25, axis=0)
    records = list(saved(problem, shares @ [np.linspace(0, 1, 11), np.linspace(1, 0, 11)], rng, pairs=4))
    weighted = fit(weighing(records, [1] * 25 + [0] * 25), problem=problem, weights="w").prior
    assert weighted.population.mean == approx(fit(records[:25], problem=problem).prior.population.mean, abs=0.3)
    assert Interview(problem, prior=weighted).recommend().expected_weights["a"] > 0.7


def test_interviews_need_an_instance_and_a_choice():
    problem = regretopt.load("example:lunch")
    with pytest.raises(InputError, match="need the instance"):
        fit([Interview(problem)])
    with pytest.raises(InputError, match="no interview has a choice"):
        fit([Interview(problem)], problem=problem)


@pytest.mark.parametrize("form", ["interviews", "export"])
def test_curves_are_fitted_around_the_weights_that_each_persons_context_gives(form):
    """Everybody's values are straight, and their age tells their weights almost exactly."""
    rng, angles = np.random.default_rng(0), np.linspace(0, np.pi / 2, 12)
    values = np.column_stack([np.cos(angles), np.sin(angles)])
    problem = catalog({"id": list("abcdefghijkl"), "a": values[:, 0], "b": values[:, 1]}, {"a": {}, "b": {}})
    ages = rng.normal(size=60)
    shares = 1 / (1 + np.exp(-2 * ages - rng.normal(0, 0.2, 60)))
    records = [
        record | {"settings": record["settings"] | {"context": {"age": age}}}
        for age, record in zip(ages, saved(problem, np.column_stack([shares, 1 - shares]) @ values.T, rng), strict=True)
    ]
    source = records if form == "interviews" else pd.read_csv(io.StringIO(choices_csv(records, problem)))
    with mock.patch.object(
        refinement, "_posterior_and_gradients", wraps=refinement._posterior_and_gradients
    ) as weighed:
        prior = fit(source, problem=problem).prior
    drawn_for_each = [
        call.args[1][:, : problem.scale.bending(["a", "b"]).starts[1]] for call in weighed.mock_calls[:60]
    ]
    assert np.corrcoef([drawn.sum(axis=1).mean() for drawn in drawn_for_each], shares)[0, 1] > 0.95
    for age in (-1, 0, 1):
        learned = Interview(problem, prior=prior, context={"age": age}).recommend().expected_weights["a"]
        assert learned == approx(1 / (1 + np.exp(-2 * age)), abs=0.08)


def test_interviews_and_their_export_give_the_same_choices():
    problem = catalog({"id": list("abcd"), "a": [0, 1, 2, 3], "b": [9, 8, 5, 0]}, {"a": {}, "b": {}})
    rng, records = np.random.default_rng(0), []
    for at, record in enumerate(saved(problem, rng.random((6, 4)), rng)):
        context = {"age": str(20 + at), "use": ["gym", "office"][at % 2], "w": at % 3}
        records.append(record | {"settings": record["settings"] | {"context": context}})
    export = pd.read_csv(io.StringIO(choices_csv(records, problem)))
    typed, parsed = (read_source(source, Survey(weights="w"), problem)[0] for source in (records, export))
    for name in ("features", "chosen", "person", "contexts", "weights"):
        assert getattr(typed, name) == approx(getattr(parsed, name))
    assert typed.notes == parsed.notes
    assert [regressor.label for regressor in typed.regressors] == ["age", "use[gym]", "use[office]"]
    with pytest.raises(InputError, match="not a survey's table"):
        fit(records, problem=problem, none="a")


@pytest.mark.slow
def test_a_ranking_keeps_its_order_and_margin_beside_item_effects():
    rng, problem = np.random.default_rng(0), shelf()
    choices = pd.read_csv(io.StringIO(choices_csv(saved(problem, on_shelf(rng, 40, 0.4), rng), problem)))
    prior = fit(choices, problem=problem).prior
    interview = Interview(problem, 4, prior=prior, strategy=lambda view: [SHELF["id"][-4:]], time_budget=None)
    question = interview.ask()
    order = sorted(range(4), key=lambda at: question.options[at].id == "cult")
    interview.tell(question, order)
    (evidence,) = interview._state.belief.posterior.observations
    assert (evidence.order.top, evidence.margin) == (tuple(order), approx(0.005))
    assert evidence.features.shape[1] > len(problem.parameters)
    assert interview.recommend().option.id != "cult"
