"""What a shopper types, and what they are told."""

import json
import re
from pathlib import Path

import pytest

import regretopt
from regretopt.cli import output
from regretopt.cli.terminal import parsing, prompts
from regretopt.cli.terminal.dialogue import PURPOSE_KEYS, STOP_KEYS, Dialogue
from regretopt.cli.terminal.output import print_statements
from regretopt.explain.messages import ENGLISH
from regretopt.explain.phrases import loss, rule_in_words
from regretopt.interview.questions.stopping import STOP_REASONS

ROWS = """id,model,cost,ram,inches,maker,disk,grade,ports
1,Air,900,8,13,Apple,128GB SSD,good,2
2,Air,1300,16,13,Apple,256GB SSD,best,2
30,Work Horse,700,16,15,Dell,1TB HDD,fair,4
40,Slim\x1b[2J [bold],1100,32,14,Dell,512GB SSD,good,3
50,Basic,300,4,15,HP,500GB HDD,fair,1
60,Giant,2000,64,17,HP,1TB SSD,best,6
70,Lesser,800,8,15,Dell,1TB HDD,fair,4
"""
SHOP = """catalog = { file = "rows.csv", id = "id", title = "model", show = ["disk"] }
[criteria]
cost = { prefer = "low", label = "Price", unit = "EUR", money = true }
ram = { label = "Main memory" }
inches = { prefer = "ideal", label = "Screen" }
maker = { prefer = "any", label = "Brand" }
grade = { order = ["fair", "good", "best"] }
"""


@pytest.fixture
def problem(tmp_path):
    (tmp_path / "rows.csv").write_text(ROWS)
    (tmp_path / "shop.toml").write_text(SHOP)
    return regretopt.load(tmp_path / "shop.toml")


@pytest.fixture
def talk(run, problem, tmp_path):
    """Gives the output on one line, and the interview that was saved."""

    def talk(*lines, flags=("--no-openers",)):
        done = run("ask", "shop.toml", "--save", "mine.json", *flags, typed="".join(f"{line}\n" for line in lines))
        assert done.returncode == 0, done.stderr
        assert "\x1b" not in done.stdout
        return " ".join(done.stdout.split()), regretopt.Interview.load(tmp_path / "mine.json", problem)

    return talk


def test_a_plot_of_levels_ideals_and_tastes(talk, run, tmp_path):
    talk("1", "wish ports > 2", "2", flags=("--no-openers", "--plot", "seen.svg"))
    assert all(f"<!-- {text} -->" in (tmp_path / "seen.svg").read_text() for text in ("Price (EUR)", "Brand", "fair"))
    refused = run("ask", "shop.toml", "--plot", "seen.txt")
    assert refused.returncode == 2 and "Question" not in refused.stdout


def test_a_failing_optimiser_can_be_tried_again(untraced, monkeypatch, capsys):
    trips, faults, lines = [{"speed": at, "room": 100 - at**2} for at in range(10)], [], iter(["1", "", "quit"])

    def best_trip(weights):
        if faults:
            raise faults.pop()
        return max(trips, key=lambda trip: sum(weights[name] * trip[name] for name in weights))

    def read(_):
        if (line := next(lines)) == "1":
            faults.append(OSError("no licence"))
        return line

    monkeypatch.setattr(prompts, "is_terminal", lambda: True)
    monkeypatch.setattr(prompts, "read", read)
    problem = regretopt.load(optimise=best_trip, criteria={"speed": {}, "room": {}})
    Dialogue(interview := regretopt.Interview(problem, shape="straight"), None).run(1)
    printed = capsys.readouterr().out
    assert len(interview.answers) == 1 and printed.index("no licence") < printed.index("Question 2")


@pytest.fixture
def terminal(monkeypatch):
    monkeypatch.setattr(prompts, "is_terminal", lambda: True)


def said(interview):
    return [(each.kind, each.about, each.value) for each in interview.statements]


def test_a_terminal_begins_with_the_openers_and_asks_again_after_a_slip(talk, terminal):
    shown, interview = talk("1,200", "wide", "14", "del", "dell", flags=())
    assert "did you mean 'Dell'" in shown
    assert said(interview) == [
        ("requirement", "cost <= 1200", None),
        ("favourite", "inches", 14),
        ("favourite", "maker", "Dell"),
    ]


def test_enter_skips_an_opener_and_no_favourite_answers_it(talk):
    assert said(talk("", "", "no favourite", flags=["--openers"])[1]) == [("favourite", "maker", None)]


def test_a_pipe_is_asked_only_for_the_budget(talk):
    _, interview = talk("1000", "1", "2", flags=())
    assert (interview.requirements, [answer.choice for answer in interview.answers]) == (["cost <= 1000"], [0, 1])


def test_a_flag_leaves_the_openers_out_and_a_command_asks_them(talk, terminal):
    _, interview = talk("2", "openers", "", "13", "")
    assert said(interview) == [("answer", "q1", 1), ("favourite", "inches", 13)]


@pytest.mark.parametrize(
    ("phrase", "rule"),
    [
        ("ram >= 8", "ram >= 8"),
        ("Price <= 900 and Brand == 'HP'", "cost <= 900 and maker == 'HP'"),
        ("dell", "maker == 'Dell'"),
        ("brand is not hp", "maker != 'HP'"),
        ("brand = HP", "maker == 'HP'"),
        ("SSD", "disk contains 'SSD'"),
        ("main memory 16", "ram >= 16"),
        ("main memory>16", "ram > 16"),
        ("price 900", "cost <= 900"),
        ("screen 14", "inches == 14"),
        ("grade good", "grade in ['good', 'best']"),
    ],
)
def test_a_phrase_is_read_as_a_rule(problem, phrase, rule):
    assert parsing.rule_of(problem, phrase) == rule


def test_statements_are_listed_and_taken_back(talk):
    lines = (
        "wish apple",
        "wish ports >= 3",
        "enough main memory 16",
        "screen doesn't matter",
        "1",
        "said",
        "take back 2",
    )
    shown, interview = talk(*lines)
    assert "2 Brand: ideally Apple 3 Nice to have: ports at least 3 4 Main memory: 16 is enough" in shown
    assert " ports " in shown.split("Question 2")[1].split(">")[0]
    assert [each[:2] for each in said(interview)] == [
        ("wish", "ports >= 3"),
        ("enough", "ram"),
        ("favourite", "inches"),
        ("answer", interview.answers[0].question.id),
    ]


def test_a_higher_budget_replaces_a_lower_one(talk):
    assert talk("budget 800", "budget 1500")[1].requirements == ["cost <= 1500"]


@pytest.mark.parametrize(
    ("lines", "wanted"),
    [
        (["consider 50"], "50"),
        (["consider #1"], "1"),
        (["consider horse"], "30"),
        (["consider air 256"], "2"),
        (["budget 1000", "consider air"], "1"),
    ],
)
def test_consider_finds_an_option(talk, lines, wanted):
    shown, interview = talk(*lines)
    assert "what you asked to see" in shown
    assert wanted in [option.id for option in interview.ask().options]


def test_several_matches_are_listed(talk):
    shown, interview = talk("consider air")
    assert "Air (#1) Price 900 EUR" in shown
    assert "2 options match" in shown
    assert not interview.can_undo


def test_a_critique_shows_an_option_that_is_so(talk):
    costs = {option.id: option.attributes["cost"] for option in talk("less price than #1")[1].ask().options}
    assert costs.pop("1") > max(costs.values())


def test_choosing_the_cheaper_option_is_noted_as_a_must(talk):
    options = talk("less price than #1")[1].ask().options
    shown, interview = talk("less price than #1", "2" if options[0].id == "1" else "1")
    assert len(interview.requirements) == 1 and "Noted. Must have: Price at most 800 EUR" in shown


def test_a_bare_critique_goes_beyond_all_that_are_shown(talk):
    shown = max(option.attributes["ram"] for option in talk("consider #50")[1].ask().options)
    assert max(option.attributes["ram"] for option in talk("more main memory")[1].ask().options) > shown


def test_reasons_and_ranking(talk):
    shown, interview = talk("budget 1500", "1", "why not giant", "why not 70", "ranking 3", "worst", "consider slim")
    assert "It misses what you must have: Price at most 1500 EUR." in shown
    assert "Why not Lesser (#70)?" in shown
    assert "Slim\ufffd[2J [bold]" in shown
    places = [shown.split("rank option")[1].index(f"(#{place.option.id})") for place in interview.ranking(3)]
    assert places == sorted(places)


def test_the_probable_loss_comes_before_the_worst_case(run, problem):
    done = run("ask", "shop.toml", "--json", typed="\n1\n1\n")
    best, shown = json.loads(done.stdout)["recommendation"], " ".join(done.stderr.split()).split("Recommended")[-1]
    probable, worst = (loss(problem, best[name]) for name in ("probable_loss", "max_regret"))
    assert shown.index(f"comes within {probable}") < shown.index(f"At worst it falls {worst} short")
    assert ("worth roughly" in shown) == bool(best["probable_loss_money"])


def test_commands_still_work_after_the_recommendation(talk, terminal):
    shown, interview = talk("require price <= 300", "why", "undo", "1")
    assert "Nothing else is on offer" in shown
    assert (interview.requirements, len(interview.answers)) == ([], 1)


def test_slips_change_nothing(talk):
    slips = ["wish", "wish unicorns", "enough", "enough ram", "enough ram lots", "ignore", "ignore disk", "more"]
    slips += ["more brand", "less disk", "consider", "consider #9", "why not zebra", "ranking x", "ranking 0"]
    assert not talk(*slips, "take back 1", "consider rank 99", "wish \x1b[2J", "?")[1].can_undo


def test_shape_is_passed_on(talk):
    assert talk(flags=["--shape", "straight"])[1].settings.curved == ()


def test_check_and_solve_speak_of_ideal_values(run, problem, tmp_path):
    assert "their own best value" in " ".join(run("check", "shop.toml").stdout.split())
    (tmp_path / "one.toml").write_text('catalog = { file = "rows.csv", id = "id" }\ncriteria.inches.prefer = "ideal"')
    assert "Whatever your weights and ideal values" in run("solve", "one.toml").stdout
    assert "inches 100% (ideally 17)" in run("evaluate", "one.toml", "--id", 1, "--id", 40).stdout


def test_simulate_passes_its_flags_on(run, problem):
    flags = "--users", 2, "--questions", 2, "--workers", 1, "--values", "straight", "--shape", "straight", "--openers"
    expected = regretopt.simulate(problem, 2, values="straight", shape="straight", openers=True, max_questions=2)
    assert json.loads(run("simulate", "shop.toml", *flags, "--json").stdout)["curves"] == expected.to_dict()["curves"]


def test_simulate_replays_ratings_and_plots_the_probable_loss(run, problem, tmp_path):
    ratings = "".join(f"Ann,{item},{at}\n" for at, item in enumerate((1, 2, 30, 40, 50, 60, 70)))
    (tmp_path / "ratings.csv").write_text("person,item,rating\n" + ratings)
    done = run("simulate", "shop.toml", "--users", "ratings.csv", "--questions", 2, "--workers", 1, "--plot", "p.svg")
    assert "% lost more than their probable loss" in done.stdout
    assert "probable loss" in (tmp_path / "p.svg").read_text()


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        ("cost < 89", "Price below 89 EUR"),
        ("89.125 < cost", "Price above 89.125 EUR"),
        ("cost <= 1234.5678", "Price at most 1234.5678 EUR"),
        ("maker != 'HP'", "Brand is not HP"),
        ("cost < 89 or ram > 8", "Price below 89 EUR or Main memory above 8"),
    ],
)
def test_a_condition_reads_as_words(problem, rule, words):
    assert rule_in_words(problem, rule) == words


def test_the_wording_has_every_sentence_that_the_terminal_asks_for():
    source = "".join(path.read_text(encoding="utf-8") for path in Path(output.__file__).parent.rglob("*.py"))
    keys = {*re.findall(r"""\bmessage\(["'](\w+)""", source), *STOP_KEYS.values(), *PURPOSE_KEYS.values()}
    assert "guarantee" in keys and keys <= set(ENGLISH)
    assert set(STOP_KEYS) == set(STOP_REASONS)


@pytest.mark.parametrize(
    ("lines", "answer"),
    [
        (["3", "best 3"], {"choice": 2}),
        (["3 4 2 1", "3421", "3, 4, 2, 1", "3>4>2>1"], {"choice": [2, 3, 1, 0]}),
        (["3 1"], {"choice": [2, 0]}),
        (["3/1", "Best 3 worst 1", "best 3, worst 1", "worst 1 best 3"], {"best": 2, "worst": 0}),
        (["3 3", "3/3", "1 5", "0", "3/", "1/2/3", "worst 2", "1 tie", "²"], None),
    ],
)
def test_ranked_answers_as_typed(problem, lines, answer):
    question = regretopt.Interview(problem, k=4).ask()
    for line in lines:
        if answer:
            assert parsing.parse_answer(line, question) == answer
        else:
            with pytest.raises(regretopt.InputError):
                parsing.parse_answer(line, question)


def test_making_sure_asks_for_favourites_and_then_takes_rankings(talk):
    lines = ["make sure", "14", "Dell", "best 2 worst 1", "change 1", "4 2", "said", "undo", "q"]
    text, interview = talk(*lines, flags=("--no-openers", "--margin", "0.002"))
    assert text.index("Your ideal value") < text.index("Your favourite") < text.index("Making sure: 1 of at most 12")
    assert re.search(r"Worst case now [\d.]+% \[-{24}\] Goal 3%", text)
    (answer,) = interview.answers
    assert (answer.choice, answer.ranking, answer.worst) == (1, None, 0)
    assert (interview.k, interview.margin, interview.unstated) == (4, 0.002, [])
    ids = [option.id for option in answer.question.options]
    assert "You said best 2 worst 1." in text
    assert re.search(rf"what you said.* Best: [^#]+#{ids[3]}\)\. No\. 2: [^#]+#{ids[1]}\)\. Then: ", text)


def test_the_list_marks_the_rankings_that_disagree(capsys):
    interview = regretopt.Interview(regretopt.load("example:headphones"), k=4, tolerance=0)
    while not interview.conflict:
        question, sign = interview.ask(), (-1) ** len(interview.answers)
        prices = [sign * option.attributes["price"] for option in question.options]
        interview.tell(question, sorted(range(len(prices)), key=prices.__getitem__))
    print_statements(interview)
    entries = capsys.readouterr().out.split("Best:")[1:]
    assert ["Disagrees" in entry for entry in entries] == [each in interview.conflict for each in interview.answers]
