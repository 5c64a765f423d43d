import numpy as np
import pytest
from samples import catalog
from scipy.optimize import linprog

import regretopt
from regretopt import ClashError, Committee, InputError, Interview

TASTES = {"Ann": (0.6, 0.3, 0.1), "Bo": (0.1, 0.6, 0.3), "Cy": (0.3, 0.1, 0.6)}
RAW = np.random.default_rng(5).dirichlet(np.ones(3), 30).round(3) ** 0.7
VALUES = (RAW - RAW.min(axis=0)) / np.ptp(RAW, axis=0)
IDS = [f"o{at}" for at in range(len(RAW))]


@pytest.fixture(scope="module")
def problem():
    columns = {"id": IDS, **dict(zip("abc", RAW.T.tolist(), strict=True))}
    return catalog(columns, {name: {} for name in "abc"}, catalog={"id": "id"})


def rows(question):
    return [IDS.index(option.id) for option in question.options]


def interviewed(committee, rounds, ask=Committee.ask, misjudgement=0.0):
    """Returns each member's rankings, as lists of rows with the best first."""
    rng, rankings = np.random.default_rng(0), {name: [] for name in committee.interviews}
    for name in list(rankings) * rounds:
        shown = rows(question := ask(committee, name))
        order = np.argsort(-VALUES[shown] @ TASTES[name] + rng.uniform(-misjudgement, misjudgement, len(shown)))
        committee.tell(name, question, order.tolist())
        rankings[name].append([shown[at] for at in order])
    return rankings


def max_regrets(rankings, margin, accepted, mistakes):
    """Each accepted row's max regret, from the raw table and the rankings alone, by one LP for all rivals."""
    regrets, blocks = [], np.eye(len(accepted))
    for wrong in range(len(rankings)) if mistakes else [None]:
        kept = [ranking for at, ranking in enumerate(rankings) if at != wrong]
        cuts = np.array([VALUES[b] - VALUES[a] for each in kept for at, a in enumerate(each) for b in each[at + 1 :]])
        region = np.kron(blocks, cuts), np.full(len(cuts) * len(blocks), margin), np.kron(blocks, np.ones(3))
        leads = [VALUES[accepted] - VALUES[own] for own in accepted]
        solved = [linprog(-lead.ravel(), *region, np.ones(len(blocks))).x.reshape(-1, 3) for lead in leads]
        regrets.append([(lead * weights).sum(axis=1).max() for lead, weights in zip(leads, solved, strict=True)])
    return np.max(regrets, axis=0)


@pytest.mark.slow
@pytest.mark.parametrize(("margin", "mistakes"), [(0.0, 0), (0.005, 0), (0.04, 0), (0.005, 1)])
def test_the_joint_bound_after_rankings_agrees_with_brute_force(problem, margin, mistakes):
    committee = Committee(problem, list(TASTES), shape="straight", margin=margin, mistakes=mistakes, time_budget=None)
    committee.interviews["Bo"].require("a <= 0.6")
    rankings, accepted = interviewed(committee, 3, misjudgement=margin / 2), np.flatnonzero(RAW[:, 0] <= 0.6)
    assert {len(each) for own in rankings.values() for each in own[1:]} == {4}
    regrets = np.array([max_regrets(own, margin, accepted, mistakes) for own in rankings.values()])
    decision = committee.decide(time_limit=None)
    chosen = IDS.index(decision.option.id)
    assert (decision.max_regret, decision.lower) == pytest.approx([regrets.max(axis=0).min()] * 2, abs=2e-6)
    for own, (name, member) in zip(regrets, decision.members.items(), strict=True):
        assert member.max_regret == pytest.approx(own[accepted == chosen][0], abs=2e-6)
        assert ((VALUES[accepted] - VALUES[chosen]) @ TASTES[name]).max() <= member.max_regret + 1e-9


@pytest.mark.slow
def test_aimed_questions_tighten_the_joint_bound_more_than_ordinary_ones(problem):
    aimed, ordinary = (Committee(problem, list(TASTES), time_budget=None) for _ in range(2))
    interviewed(aimed, 6)
    interviewed(ordinary, 6, lambda committee, name: committee.interviews[name].ask())
    assert aimed.decide().max_regret < ordinary.decide().max_regret


def test_what_a_member_gives_up_is_measured_against_their_own_favourite():
    columns = {"id": ["p", "q", "fair"], "a": [10, 0, 7], "b": [0, 10, 6], "c": [1, 0, 1]}
    committee = Committee(
        catalog(columns, {n: {} for n in "abc"}, catalog={"id": "id"}), ["Ann", "Bo"], shape="straight"
    )
    for name, criterion in (("Ann", "a"), ("Bo", "b")):
        committee.interviews[name].assume(f"{criterion} >= 0.9")
    decision = committee.decide()
    ann, bo = decision.members.values()
    assert (decision.option.id, ann.favourite.id, bo.favourite.id) == ("fair", "p", "q")
    assert [(each.criterion, each.favourite, each.chosen) for each in (*ann.gives_up, *ann.gains)] == [
        ("a", 10, 7),
        ("b", 0, 6),
    ]
    assert ([each.criterion for each in bo.gives_up], {each.criterion for each in bo.gains}) == (["b"], {"a", "c"})
    weights = committee.interviews["Ann"].recommend().expected_weights
    assert (ann.gives_up[0].worth, ann.gains[0].worth) == pytest.approx((-0.3 * weights["a"], 0.6 * weights["b"]))


def test_members_can_answer_while_their_requirements_clash_and_go_on_from_their_records(problem):
    committee = Committee(problem, ["Ann", "Bo"], shape="straight", max_questions=3)
    committee.interviews["Ann"].require("a >= 0.5")
    committee.interviews["Bo"].require("a <= 0.4")
    interviewed(committee, 2)
    with pytest.raises(ClashError):
        committee.decide()
    committee.interviews["Bo"].lift("a <= 0.4")
    records = {name: each.to_dict() for name, each in committee.interviews.items()}
    resumed = Committee.of({name: Interview.from_dict(record, problem) for name, record in records.items()})
    interviewed(resumed, 1)
    assert [resumed.ask(name) for name in records] == [None, None]
    assert resumed.decide().option.attributes["a"] >= 0.5


@pytest.mark.parametrize("members", ["Ann", [], ["Ann", "Ann"], [1], 3, {"Ann": None}])
def test_members_must_be_different_names(problem, members):
    with pytest.raises(InputError, match="different names"):
        Committee(problem, members)


def test_an_unknown_member_is_named(problem):
    with pytest.raises(InputError, match="Anne"):
        regretopt.Committee(problem, ["Ann"]).ask("Anne")


@pytest.mark.parametrize(("rankings", "chosen", "status"), [(3, "poor", "optimal"), (4, "good", "heuristic")])
def test_a_much_fairer_option_is_chosen_where_rankings_leave_every_bound_wide(rankings, chosen, status):
    # Nobody is ever shown a trade against c, so it may be all that matters, and "poor" has slightly more of it.
    rows = {"good": (10, 10, 0), "poor": (0, 0, 1), "odd": (0, 0, 0)} | {f"s{at}": (at, at, 0) for at in range(1, 7)}
    rows |= {"a": (10, 0, 0), "b": (0, 10, 0)}
    columns = {"id": list(rows), **{name: [row[at] for row in rows.values()] for at, name in enumerate("abc")}}
    problem = catalog(columns, {name: {} for name in "abc"}, catalog={"id": "id"}, weights={"known": ["c >= 0.05"]})
    sets = [["odd", "s1", "s2", f"s{at}"] for at in range(3, 7)]
    ann = Interview(problem, k=4, shape="straight", strategy=lambda view: sets, stop="max_questions")
    for _ in range(rankings):
        question = ann.ask()
        ann.tell(question, np.argsort([-option.attributes["a"] for option in question.options]).tolist())
    decision = regretopt.decide({"Ann": ann})
    assert (decision.option.id, decision.status) == (chosen, status)
    # The worst case of "poor" is a weight of 0.05 on c: it loses 0.95 and gains 0.05.
    assert (decision.lower, decision.max_regret) == pytest.approx((0.9, 0.9 if chosen == "poor" else 1), abs=1e-6)
