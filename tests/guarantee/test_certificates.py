"""Certificates prove the reported bound, the checker stands alone, and what is false or malformed is refused."""

import ast
import copy
import inspect
import json
import pickle
import random
import re
import shutil
import subprocess
import sys
from collections import Counter

import pytest

import regretopt
from regretopt.certificates import checker
from regretopt.service.public.problem import PublicProblemView
from regretopt.verification import compared, verified

from .certificates import ALTERATIONS, Claim, check_alteration

ROWS = """sku,price,battery,size,brand,grade,ram,cost,released
hidden,77,99,14,Zqbrand,a,8,7741,no
a,100,10,13,Acme,c,4,7741,yes
b,200,30,14,Bolt,b,,7741,yes
c,300,35,15,Acme,a,16,7741,yes
d,400,60,17,Bolt,b,8,7741,yes
e,250,22,16,Core,a,8,7741,yes
f,150,18,12,Core,c,16,7741,yes
g,380,20,13,Acme,c,8,7741,yes
h,330,50,14,Core,b,32,7741,yes
"""
SHOP = """rules = ["released"]
catalog = { file = "shop.csv", id = "sku", show = ["ram"] }
weights = { known = ["price >= 0.5 * battery"] }
[criteria]
price = { prefer = "low", weight = [0.1, 0.8] }
battery = {}
size = { prefer = "ideal" }
brand = { prefer = "any" }
grade = { order = ["c", "b", "a"] }
"""
KIT = """rules = ["size == 'l' -> zqpart == 'zqone'"]
[attributes]
size = { s = { price = 1, room = 1 }, m = { price = 2, room = 3 }, l = { price = 4, room = 4 } }
motor = { weak = { price = 1, power = 1 }, fair = { price = 3, power = 3 } }
zqpart = { zqone = { zqfee = 2 }, zqtwo = { zqfee = 1 }, zqthree = { zqfee = 1 } }
[display]
hide = ["zqpart"]
[criteria]
total = { value = "price + zqfee", prefer = "low" }
room = {}
power = {}
"""


def load(folder, text=SHOP, rows=ROWS, **settings):
    (folder / "shop.csv").write_text(rows)
    (folder / "shop.toml").write_text(text)
    return regretopt.load(folder / "shop.toml", **settings)


def utility(option):
    own = option.attributes
    return own["battery"] / 50 - own["price"] / 400 - abs(own["size"] - 14) / 9 + 0.1 * (own["brand"] == "Core")


def answer(interview, *forms):
    for form in forms:
        question = interview.ask()
        order = sorted(range(len(question.options)), key=lambda at: -utility(question.options[at]))
        if form == "best-worst":
            interview.tell(question, best=order[0], worst=order[-1])
        else:
            interview.tell(question, {"best": order[0], "top": order[:2], "ranking": order}.get(form, form))
    return interview


def talkative(problem, **settings):
    interview = regretopt.Interview(problem, k=4, tolerance=0.001, time_budget=None, **settings)
    interview.wish("brand == 'Core'")
    interview.wish("size == 14")
    interview.wish("ram >= 16")
    interview.enough("battery", 45)
    interview.assume("battery >= grade")
    interview.require("price <= 390 and brand != 'Bolt'")
    return answer(interview, "best-worst", "ranking")


@pytest.fixture(scope="module")
def problem(tmp_path_factory):
    return load(tmp_path_factory.mktemp("shop"))


@pytest.fixture(scope="module")
def original(problem):
    return talkative(problem).certificate()


@pytest.fixture
def certificate(original):
    return copy.deepcopy(original)


def assert_proves_the_bound(interview, problem):
    best, certificate = interview.recommend(), json.loads(json.dumps(interview.certificate(), allow_nan=False))
    assert regretopt.verify(certificate, problem) == pytest.approx(best.max_regret, abs=1e-7)
    assert Claim(certificate, certificate["members"][0]).max_regret() == pytest.approx(best.max_regret, abs=1e-6)
    return certificate


@pytest.mark.parametrize("mistakes", [0, 1])
def test_every_kind_of_statement_is_covered(problem, mistakes):
    interview = talkative(problem, mistakes=mistakes)
    assert assert_proves_the_bound(interview, problem)["option"] == interview.recommend().option.id


@pytest.mark.parametrize("forms", [(), ("best", "skip", "top"), ("none", "best"), ("tie", "ranking")])
def test_every_kind_of_answer_is_covered(problem, forms):
    interview = answer(regretopt.Interview(problem, k=3, tolerance=0.001, tie_margin=0.2, time_budget=None), *forms)
    assert len(assert_proves_the_bound(interview, problem)["answers"]) == len(forms)


def test_an_ignored_criterion_keeps_its_relations_on_an_absolute_scale(tmp_path):
    text = """catalog = { file = "shop.csv", id = "sku" }
    weights = { scale = "absolute", known = ["battery >= size"] }
    [criteria]
    price = { prefer = "low", weight = [1, 1] }
    battery = { weight = [0, 9], shape = "curved" }
    size = { weight = [3, 40] }
    brand = { prefer = "any", weight = [10, 300] }
    """
    interview = regretopt.Interview(problem := load(tmp_path, text), time_budget=None)
    interview.ignore("size")
    assert_proves_the_bound(answer(interview, "best"), problem)


def test_answers_keep_their_meaning_when_the_catalog_changes(tmp_path):
    interview = answer(regretopt.Interview(load(tmp_path), k=4, tolerance=0.001, time_budget=None), "ranking")
    gone, dearer = (option.id for option in interview.answers[0].question.options[:2])
    rows = re.sub(f"(?m)^{dearer},\\d+", f"{dearer},410", re.sub(f"(?m)^{gone},.*\n", "", ROWS))
    today = load(tmp_path, rows=rows)
    certificate = assert_proves_the_bound(regretopt.Interview.from_dict(interview.to_dict(), today), today)
    assert [each is None for each in certificate["answers"][0]["earlier_values"]] == [False, False, True, True]
    assert "the earlier values in answers 'q1'" in checker.check(certificate)[1]


def test_a_prior_with_item_effects_leaves_the_proof_to_the_criteria(problem):
    appeal = {"options": [(name, "") for name in "abcdefgh"], "rows": [[0.01 * at, 0.01 * (at % 3)] for at in range(8)]}
    prior = {"kind": "learned", "parts": [{"share": 1, "prior": {"kind": "default"}}], "appeal": appeal}
    interview = answer(
        regretopt.Interview(problem, k=3, tolerance=0.001, prior=prior, time_budget=None), "ranking", "best"
    )
    assert_proves_the_bound(interview, problem)


def test_a_committee_has_a_proof_for_each_member(problem):
    other = answer(regretopt.Interview(problem, k=3, mistakes=1), "best", "top")
    other.require("battery >= 12")
    decision = regretopt.decide({"Ann": talkative(problem), "Bo": other})
    other.require("battery >= 50")  # too late for this decision
    certificate = decision.certificate()
    assert certificate["option"] == decision.option.id
    assert regretopt.verify(certificate, problem) == pytest.approx(decision.max_regret, abs=1e-7)
    for member in certificate["members"]:
        true = Claim(certificate, member).max_regret()
        assert (
            true - 1e-6 <= member["max_regret"] == pytest.approx(decision.members[member["name"]].max_regret, abs=1e-7)
        )
    assert pickle.loads(pickle.dumps(decision)) == decision


@pytest.mark.parametrize("kind", ALTERATIONS)
def test_an_altered_certificate_fails_or_is_still_true(original, kind):
    rng, tally = random.Random(kind), Counter()
    for _ in range(12):
        check_alteration(original, kind, rng, tally)
    assert tally[f"altered {kind}: refused"]


def test_the_checker_runs_alone(certificate, tmp_path):
    tree = ast.parse(inspect.getsource(checker))
    imported = {node.module for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)}
    imported |= {each.name for node in ast.walk(tree) if isinstance(node, ast.Import) for each in node.names}
    assert {name.split(".")[0] for name in imported} <= sys.stdlib_module_names
    command = [sys.executable, "-I", "-S", shutil.copy(checker.__file__, tmp_path), tmp_path / "c.json"]
    for factor, code in [(1, 0), (0.99, 1)]:
        command[-1].write_text(json.dumps(certificate | {"max_regret": factor * certificate["max_regret"]}))
        done = subprocess.run(command, capture_output=True, text=True)
        assert (done.returncode, "The proof holds" in done.stdout, "Traceback" in done.stderr) == (
            code,
            not code,
            False,
        )


def criterion(certificate, name):
    return next(each for each in certificate["members"][0]["criteria"] if each["name"] == name)


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (lambda c: c["requirements"][0]["removes"].append(0), "option 'a' meets it"),
        (lambda c: c["requirements"][0].update(rule="price <= 999"), "meets it"),
        (lambda c: c["options"]["columns"]["ram"].__setitem__(0, 64), "wish 'ram >= 16': option 'a' meets it"),
        (lambda c: c.update(option="d"), "not among those that are left"),
        (lambda c: criterion(c, "size").update(ideal=16.0), "does not peak at the ideal"),
        (lambda c: criterion(c, "battery").update(enough=20.0), "beyond what is enough"),
        (lambda c: criterion(c, "price").update(prefer="high"), "runs the wrong way"),
        (lambda c: criterion(c, "price").update(prefer="High"), "must be high, low"),
        (lambda c: criterion(c, "price").update(ignored="false"), "must be true or false"),
        (lambda c: criterion(c, "price").update(curves=[]), "has no curve"),
        (lambda c: criterion(c, "brand").update(levels=["x", "y", "z"]), "lacks the level"),
        (lambda c: criterion(c, "battery").update(name="price"), "named differently"),
        (lambda c: c["answers"][0].update(options="ace"), "are a list"),
        (lambda c: c["answers"].clear(), "is missing"),
        (lambda c: c["members"][0]["proof"]["rivals"].__setitem__(0, None), "rival 'a': nothing bounds"),
        (lambda c: c["members"][0]["proof"]["rivals"].__setitem__(0, 0), "has no multipliers"),
        (lambda c: c["members"][0]["relations"].append({"terms": {}, "at_most": -1, "without_wishes": False}), "break"),
    ],
)
def test_the_checker_names_the_step_that_fails(certificate, change, complaint):
    change(certificate)
    with pytest.raises(regretopt.InputError, match=complaint):
        regretopt.verify(certificate)


@pytest.mark.parametrize("rows", [[({}, -1e-9)], [({"price": 1}, 0.5), ({"price": -1}, -0.5 - 1e-9)]])
def test_a_slight_contradiction_proves_nothing(problem, rows):
    certificate = regretopt.Interview(problem).certificate()
    member = certificate["members"][0]
    relations = [{"source": "assumed", "terms": t, "at_most": b, "without_wishes": False} for t, b in rows]
    member["relations"][:0] = relations
    firsts = {each["name"]: at for at, each in enumerate(member["criteria"])}
    person = checker.Person(member, certificate, checker.Table(certificate["options"], checker.Budget()))
    weights = [0.0] * person.size
    for name in ("price", "battery"):
        weights[person.criteria[firsts[name]].own.start] = 0.5
    member["proof"] = {
        "multipliers": [{f"relation {at}": 2.0**40 for at in range(len(rows))}],
        "rivals": [[0]] * len(certificate["options"]["ids"]),
        "example_weights": weights,
    }
    certificate["max_regret"] = member["max_regret"] = 0.0
    with pytest.raises(regretopt.InputError, match="but the proof gives only"):
        regretopt.verify(certificate, problem)


def test_the_summary_shows_what_lowers_the_bound(problem):
    (interview := talkative(problem)).ignore("size")
    text = checker.summary(interview.certificate(), [])
    for words in ["'size' does not count", "enough = 45", "-1 * 'battery' + 1 * 'grade' <= 0", "8, of which 6 are"]:
        assert words in text


def test_straight_curves_are_listed_as_given(problem):
    straight, curved = (regretopt.Interview(problem, shape=shape).certificate() for shape in ("straight", "curved"))
    assert any("'battery' is straight" in each for each in compared(*verified(straight), problem))
    assert compared(*verified(curved), problem) == [checker.STATEMENTS]


def test_only_the_problem_shows_what_a_complex_rule_removes(problem):
    interview = regretopt.Interview(problem)
    interview.require("price + 2 * battery <= 440")
    certificate = interview.certificate()
    assert checker.check(certificate)[1] == ["which options the requirement 'price + 2 * battery <= 440' removes (1)"]
    regretopt.verify(certificate, problem)
    certificate["requirements"][0]["rule"] = "price + battery <= 999"
    regretopt.verify(certificate)
    with pytest.raises(regretopt.InputError, match="removes other options"):
        regretopt.verify(certificate, problem)


@pytest.mark.parametrize(
    ("text", "rows", "complaint"),
    [
        (SHOP, ROWS + "i,120,50,14,Core,a,32,1,yes\n", "option 'i' is only in the problem"),
        (SHOP, ROWS.replace("g,380", "g,370"), "option 'g' has another value of 'price'"),
        (SHOP.replace("0.5 *", "0.4 *"), ROWS, "the known lines differ"),
        (SHOP.replace("0.8", "0.9"), ROWS, "'price' differs in its weight"),
        (SHOP + "cost = {}", ROWS, "the criteria differ"),
    ],
)
def test_another_problem_is_refused(certificate, tmp_path, text, rows, complaint):
    with pytest.raises(regretopt.InputError, match=complaint):
        regretopt.verify(certificate, load(tmp_path, text, rows))


def test_a_rejection_cannot_remove_a_rival_unseen(certificate, problem):
    forged = {"question": "q9", "options": ["b", "d"], "choice": "none", "removes": [0], "rule": "x", "plain": True}
    certificate["answers"].append(forged)
    with pytest.raises(regretopt.InputError, match="removes option 'a', which was not shown"):
        regretopt.verify(certificate)
    forged["plain"] = False
    assert "which options the answer 'q9' removes (1)" in compared(*verified(certificate), problem)


@pytest.mark.slow
def test_a_report_is_checked_like_its_certificate(problem, tmp_path):
    (interview := talkative(problem)).report(tmp_path / "decision.html")
    assert regretopt.verify(tmp_path / "decision.html", problem) == pytest.approx(interview.recommend().max_regret)


def test_the_order_of_rows_does_not_matter_and_a_missing_curve_does(certificate, tmp_path):
    header, *rows = ROWS.splitlines()
    problem = load(tmp_path, rows="\n".join([header, *rows[::-1]]))
    regretopt.verify(certificate, problem)
    criterion(certificate, "price")["axis"]["knots"].append(399.0)
    with pytest.raises(regretopt.InputError, match="'price' differs in its curves"):
        regretopt.verify(certificate, problem)


def test_any_malformed_part_gets_a_clear_error(original, problem):
    rng, refused = random.Random(0), 0
    for _ in range(150):
        part = certificate = json.loads(json.dumps(original))
        while True:
            key = rng.choice(list(part) if isinstance(part, dict) else range(len(part)))
            if not (isinstance(part[key], dict | list) and part[key]) or rng.random() < 0.2:
                break
            part = part[key]
        part[key] = rng.choice([None, "x", -1, 10**400, float("nan"), float("inf"), [], {}, [[]], True])
        try:
            assert regretopt.verify(certificate, problem) >= original["max_regret"] - 1e-9
        except regretopt.InputError:
            refused += 1
    assert refused > 100


@pytest.mark.parametrize(
    "content", [b"", b"[]", b"\xff\x00", b"[" * 100_000, b'{"a": 1, "a": 2}', b"<html>", b"9" * 9999], ids=len
)
def test_a_bad_file_gets_one_line(run, tmp_path, content):
    (tmp_path / "c.json").write_bytes(content)
    done = run("verify", "c.json")
    assert done.returncode and not done.stdout and len(done.stderr.splitlines()) == 1


def test_an_oversized_certificate_is_refused_before_the_work(certificate):
    certificate["members"][0]["proof"]["rivals"][0] = [0] * 4_000_000
    with pytest.raises(regretopt.InputError, match="too large"):
        regretopt.verify(certificate)


def test_the_commands_write_and_check_certificates(run, tmp_path):
    load(tmp_path)
    for name, typed in [("ann", "1\n2\n"), ("bo", "2\n")]:
        assert not run("ask", "shop.toml", "--save", f"{name}.json", "--certificate", "c.json", typed=typed).returncode
    assert "The proof holds" in run("verify", "c.json", "--against", "shop.toml").stdout
    decided = json.loads(run("decide", "shop.toml", "ann.json", "bo.json", "--certificate", "c.json", "--json").stdout)
    checked = json.loads(run("verify", "c.json", "--json").stdout)
    assert (checked["option"], checked["max_regret"]) == (decided["option"]["id"], pytest.approx(decided["max_regret"]))
    assert "holds something else" in run("decide", "shop.toml", "ann.json", "--certificate", "bo.json").stderr
    load(tmp_path, rows=ROWS.replace("g,380", "g,370"))
    assert run("verify", "c.json", "--against", "shop.toml").returncode


def test_a_model_has_a_certificate_only_if_its_options_can_be_listed(tmp_path):
    problem = load(tmp_path, KIT, space="compiled")
    assert_proves_the_bound(regretopt.Interview(problem, time_budget=None), problem)
    (tmp_path / "plan.lp").write_text("Maximize\n o: x\nSubject To\n c: x + y <= 1\nEnd\n")
    plans = load(tmp_path, 'model = { file = "plan.lp" }\ncriteria = { x = {}, y = {} }')
    with pytest.raises(regretopt.InputError, match="there is no certificate, since one must list every option"):
        regretopt.Interview(plans).certificate()


def public_certificate(problem):
    interview = regretopt.Interview(PublicProblemView(problem).problem, time_budget=None)
    interview.tell(interview.ask(), 0)
    return assert_proves_the_bound(interview, problem)


def test_a_public_catalog_does_not_depend_on_what_is_private(tmp_path):
    text = SHOP.replace('id = "sku", ', "").replace("battery = {}", 'battery = { value = "battery + 0 * cost" }')
    certificate = public_certificate(load(tmp_path, text))
    assert not re.search("zq|hidden|cost|released", json.dumps(certificate), re.IGNORECASE)
    assert public_certificate(load(tmp_path, text, re.sub("hidden.*\n", "", ROWS).replace("7741", "5"))) == certificate


def test_a_public_model_reveals_no_hidden_part(tmp_path):
    certificate = public_certificate(load(tmp_path, KIT))
    assert "zq" not in json.dumps(certificate)
    # Two of the three hidden parts cost the same, so a customer can tell only two apart.
    assert [each for each in certificate["options"]["ids"] if "size=s,motor=weak" in each] == [
        "size=s,motor=weak",
        "size=s,motor=weak #2",
    ]
