"""`regretopt mcp`, driven through the SDK's own client."""

import json
import re
import sys
from contextlib import ExitStack

import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from test_public_view import BIKE, IDS, KIT, MARKERS, NAMES, RULES, SHOP, connect, load

import regretopt
from regretopt.service.assistant.server import AssistantServer
from regretopt.service.core import Service


class Assistant:
    """Calls tools on the interview that it started last, and keeps the text of every reply."""

    def __init__(self, portal, client):
        self.portal, self.client, self.interview, self.replies, self.used = portal, client, None, [], set()

    def call(self, tool, **arguments):
        if tool not in ("describe_problems", "start_interview"):
            arguments = {"interview": self.interview, **arguments}
        result = self.portal.call(self.client.call_tool, tool, arguments)
        (content,) = result.content
        reply = json.loads(content.text)
        assert result.is_error == ("error" in reply) and reply.get("error") != "server_error"
        assert result.is_error or result.structured_content == reply
        self.interview = reply.get("interview", self.interview)
        self.replies.append(content.text.replace(self.interview or "\0", "ID"))
        self.used.add(tool)
        return reply

    def __call__(self, tool, **arguments):
        reply = self.call(tool, **arguments)
        assert "error" not in reply, reply
        return reply

    def refused(self, tool, **arguments):
        reply = self.call(tool, **arguments)
        assert "error" in reply, reply
        return reply

    def tools(self):
        return self.portal.call(self.client.list_tools).tools


@pytest.fixture
def assistant(tmp_path):
    """Connects to a problem, which is served as "shop", or to a command."""
    with ExitStack() as stack:
        portal = stack.enter_context(start_blocking_portal())

        def assistant(server):
            if not isinstance(server, StdioServerParameters):
                server = AssistantServer(Service.of({"shop": server}, str(tmp_path / "shop.db"), time_budget=None))
            return Assistant(portal, stack.enter_context(portal.wrap_async_context_manager(Client(server))))

        yield assistant


def ids(state):
    return [option["id"] for option in state["question"]["options"]]


@pytest.mark.slow
def test_a_whole_interview_equals_the_same_one_in_python(assistant):
    problem = regretopt.load("example:headphones")
    call, interview = assistant(problem), regretopt.Interview(problem, k=3, time_budget=None)
    call("start_interview", problem="shop", requirements=["price <= 300"], options_per_question=3)
    interview.require("price <= 300")
    state = call("state_preference", kind="wish", about="price <= 150")
    interview.wish("price <= 150")
    while question := interview.ask():
        assert ids(state) == [option.id for option in question.options]
        order = sorted(range(len(question.options)), key=lambda at: question.options[at].attributes["price"])
        ranked = [ids(state)[at] for at in order]
        sent, told = [
            ({"preferred": ranked[:1]}, {"choice": order[0]}),
            ({"preferred": ranked}, {"choice": order}),
            ({"preferred": ranked[:1], "worst": ranked[-1]}, {"best": order[0], "worst": order[-1]}),
            ({"no_choice": "skip"}, {"choice": "skip"}),
        ][len(interview.answers) % 4]
        state = call("answer_question", question=state["question"]["id"], **sent)
        interview.tell(question, **told)
    assert "question" not in state and state["answered"] == len(interview.answers) >= 4
    reply, best, why = call("get_recommendation", alternatives=2), interview.recommend(), interview.explain()
    assert reply["option"]["id"] == best.option.id and reply["reasons"]["rival"]["id"] == why.rival.id
    assert best.max_regret <= reply["proven"]["loss"] <= 1.01 * best.max_regret
    assert reply["estimated"]["loss"] == pytest.approx(best.probable_loss, rel=0.01)
    assert "not from real customers" in reply["estimated"]["meaning"]
    assert reply["reasons"]["verdict"].startswith("Proven") == (why.verdict == "proven")
    assert [each["id"] for each in reply["alternatives"]] == [each.option.id for each in interview.ranking(5)[1:3]]


def test_only_a_bound_of_zero_is_called_the_best(assistant, tmp_path):
    call = assistant(load(tmp_path, SHOP))
    call("start_interview", problem="shop", mistakes=1)
    reply = call("get_recommendation")
    assert "not proven to be the best" in reply["how_to_report"] and "at most 1 of" in reply["proven"]["meaning"]
    call("require", rule="price <= 100")
    reply = call("get_recommendation")
    assert reply["proven"]["loss"] == 0 and "is proven to be a best option" in reply["how_to_report"]


def test_statements_are_passed_on_and_taken_back(assistant, tmp_path):
    call = assistant(load(tmp_path, SHOP))
    assert [each["kind"] for each in call("start_interview", problem="shop")["openers"]] == ["budget", "favourite"]
    call("state_preference", kind="favourite", about="brand", value="Bolt")
    call("state_preference", kind="enough", about="battery", value=35)
    call("require", rule="price <= 200")
    call("require", rule="price <= 300")
    state = call("state_preference", kind="wish", about="price <= 100")
    assert [each["about"] for each in state["said"]] == ["brand", "battery", "price <= 300", "price <= 100"]
    assert call("undo", about="battery")["said"] == [state["said"][0], *state["said"][2:]]
    again = call("undo")
    assert again["said"] == state["said"]
    call("answer_question", question=again["question"]["id"], no_choice="none")
    products = call("search_products", words="")["products"]
    assert {each["id"] for each in products if each.get("on_offer") is False} == {"d", *ids(again)}
    assert call("undo", about=again["question"]["id"])["answered"] == 0


def test_a_models_options_are_named_by_where_they_appear(assistant, tmp_path):
    call = assistant(load(tmp_path, KIT))
    first = call("start_interview", problem="shop")["question"]
    call("answer_question", question="q1", preferred=["q1b"])
    rival = call("get_recommendation", rival="q1a")["reasons"]["rival"]
    shared = rival["values"].keys() & first["options"][0]["values"].keys()
    assert shared and all(rival["values"][key] == first["options"][0]["values"][key] for key in shared)
    assert "q1a" in call.refused("request_question", kind="consider", option="q7a")["detail"]
    for option in ("rival", "alternative1", "recommended"):
        assert call("request_question", kind="consider", option=option)["question"]


def test_errors_say_what_would_be_valid_and_change_nothing(assistant, tmp_path):
    call = assistant(load(tmp_path, SHOP))
    assert "did you mean 'shop'" in call.refused("start_interview", problem="shops")["detail"]
    assert "it takes problem, requirements" in call.refused("start_interview", problem="shop", budget=100)["detail"]
    assert (
        "less than or equal to 6" in call.refused("start_interview", problem="shop", options_per_question=9)["detail"]
    )
    state = call("start_interview", problem="shop", requirements=["price <= 300"])
    assert "did you mean 'battery'" in call.refused("require", rule="batery > 1")["detail"]
    assert call.refused("require", rule="brand == 'Sony'")["valid"] == [{"name": "brand", "values": ["Acme", "Bolt"]}]
    assert call.refused("require", rule="battery >= 99")["valid"][0]["range"] == [10, 60]
    assert call.refused("require", rule="battery >= 60")["ways"] == [{"give_up": ["price <= 300"]}]
    assert ", ".join(ids(state)) in call.refused("answer_question", question="q1", preferred=[0])["detail"]
    assert "the open one is q1" in call.refused("answer_question", question="q2", no_choice="tie")["detail"]
    assert "start_interview" in call.refused("get_interview", interview="lost")["hint"]
    assert "search_products" in call.refused("browse_parts")["detail"]
    assert "needs a value" in call.refused("state_preference", kind="favourite", about="brand")["detail"]
    assert call("get_interview") == state


def test_a_failure_of_the_server_reveals_nothing(assistant, tmp_path, monkeypatch):
    call = assistant(load(tmp_path, SHOP))
    monkeypatch.setattr(regretopt.Interview, "ask", lambda self: {}["zqcost"])
    result = call.portal.call(call.client.call_tool, "start_interview", {"problem": "shop"})
    assert result.is_error and "server_error" in result.content[0].text and not MARKERS.search(str(result))


def test_the_page_and_an_assistant_share_interviews(assistant, tmp_path):
    problem = load(tmp_path, SHOP)
    call, page = assistant(problem), connect(tmp_path, problem, str(tmp_path / "shop.db"))
    call("start_interview", problem="shop", requirements=["price <= 300"])
    seen = page.post(f"/api/interviews/{call.interview}/answers", json={"question": "q1", "choice": 0}).json()
    assert seen["requirements"] == ["price <= 300"] and call("get_interview")["answered"] == 1
    started = page.post("/api/interviews", json={"problem": "shop"}).json()
    assert ids(call("get_interview", interview=started["id"])) == [o["id"] for o in started["question"]["options"]]


BIKES = """rules = ["frame == 'carbon' -> motor == 'off'", "motor != 'off' -> brakes == 'disc'", "zqcost <= 7741"]
[model]
orders = "zqorders.csv"
[attributes]
frame = { steel = { price = 300, mass = 14 }, alloy = { price = 500, mass = 11 }, carbon = { price = 1500, mass = 7 } }
motor = { off = { price = 0 }, light = { price = 600, mass = 3 }, strong = { price = 900, mass = 5, zqcost = 10 } }
brakes = { rim = { price = 40 }, disc = { price = 120 } }
zqpart = ["zqone", "zqtwo"]
[display]
hide = ["zqpart"]
"""
CRITERIA = '[criteria]\nprice = { prefer = "low", money = true }\nmass = { prefer = "low" }\n'
ORDERS = {"steel,off,rim": 7741, "alloy,strong,disc": 9963, "alloy,light,disc": 885, "carbon,off,rim": 774}


def bikes(folder, criteria, orders=ORDERS):
    rows = (f"{build},zqone,{count}" for build, count in orders.items())
    (folder / "zqorders.csv").write_text("\n".join(["frame,motor,brakes,zqpart,count", *rows]))
    return load(folder, BIKES + criteria)


@pytest.mark.parametrize("criteria", [CRITERIA, ""], ids=["criteria", "no criteria"])
def test_a_whole_configuration_with_past_orders(assistant, tmp_path, criteria):
    problem = bikes(tmp_path, criteria)
    call, interview = assistant(problem), regretopt.Interview(problem)

    def build():
        parts = {group["group"]: group["in_build"] for group in call("browse_parts")["groups"]}
        assert parts.items() <= interview.likely().attributes.items()
        assert parts.items() <= call("get_recommendation")["option"]["values"].items()
        return parts

    call("start_interview", problem="shop")
    assert build() == {"frame": "alloy", "motor": "strong", "brakes": "disc"}
    assert call("browse_parts")["next_choice"]["group"] == interview.next_choice
    reply = call("pick_part", name="frame", value="carbon")
    interview.fix("frame", "carbon")
    changes = [(each["group"], each["added"], each["forced"]) for each in reply["also_changed"]]
    assert changes == [("motor", "off", True), ("brakes", "rim", False)]
    assert reply["next_choice"]["group"] == "brakes" and build()["brakes"] == "rim"
    assert [part["value"] for part in reply["next_choice"]["parts"] if part.get("usual")] == ["rim"]
    motors = call("browse_parts", group="motor")["groups"][0]["parts"]
    assert [part["value"] for part in motors if part.get("possible", True)] == ["off"]
    (way,) = call.refused("pick_part", name="motor", value="light")["ways"]
    call("pick_part", name="motor", value="light", **way)
    interview.undo()
    interview.fix("motor", "light")
    assert build() == {"frame": "alloy", "motor": "light", "brakes": "disc"}
    best = call("get_recommendation")
    assert ("proven" in best) == bool(criteria) and "is proven to be" not in best["how_to_report"]
    assert [each["about"] for each in call("undo")["said"]] == way["give_up"]


def test_a_pick_over_the_budget_gets_the_least_budget_that_would_do(assistant, tmp_path):
    call = assistant(bikes(tmp_path, CRITERIA))
    call("start_interview", problem="shop", requirements=["price <= 1000"])
    (way,) = call.refused("pick_part", name="frame", value="carbon")["ways"]
    assert way == {"give_up": ["price <= 1000"], "instead": ["price <= 1540"]}
    assert call("pick_part", name="frame", value="carbon", **way)["price"] == 1540
    assert call.refused("pick_part", name="Carbon")["valid"][0]["parts"][0]["value"] == "carbon"


def test_the_likeliest_build_gets_its_own_bound_and_no_other_builds_reasons(assistant, tmp_path):
    call = assistant(bikes(tmp_path, CRITERIA))
    call("start_interview", problem="shop")
    call("state_preference", kind="importance", about="price >= 99 * mass")
    reply = call("get_recommendation", alternatives=1)
    # Someone who cares only for price loses this share of its range, which runs from 340 to 1620.
    assert reply["proven"]["loss"] >= (reply["option"]["values"]["price"] - 340) / 1280 > 0
    assert "reasons" not in reply and "alternatives" not in reply and "not the best" in reply["how_to_report"]


def every_reply(call):
    """Each tool, with good calls and bad. A new tool fails here until it has some."""
    call("describe_problems")
    for rule in RULES[:6]:
        call.call("start_interview", problem="shop", requirements=[rule])
    if question := call("start_interview", problem="shop").get("question"):
        call("answer_question", question="q1", preferred=[question["options"][0]["id"]])
    call.call("answer_question", question="q2", preferred=["z9"])
    call("get_recommendation", alternatives=4)
    for name in (*NAMES, "name", "sku"):
        call.call("describe_problems", problem="shop", attribute=name)
        call.call("request_question", kind="less", option="recommended", name=name)
        call.call("request_question", kind="more", option="a", name=name)
        call.call("browse_parts", group=name)
        call.call("pick_part", name=name, value="one")
    for words in ("", "x", "phone", "649", "part"):
        call.call("search_products", words=words)
        call.call("browse_parts", words=words)
    for option in (*IDS[:4], "rival", "alternative1"):
        call.call("get_recommendation", rival=option)
        if "error" not in call.call("request_question", kind="consider", option=option):
            call("undo")
    for name, value in (
        ("Lamp", True),
        ("Horn", True),
        ("Bell", True),
        ("size", "l"),
        ("motor", "weak"),
        ("motor", "light"),
    ):
        call.call("pick_part", name=name, value=value)
    for rule in RULES:
        call.call("require", rule=rule)
        call.call("undo", about=rule)
    for rule in RULES[1::2]:
        call.call("state_preference", kind="wish", about=rule)
    for kind in ("budget", "favourite", "enough"):
        for name in ("total", "brand", "fee"):
            call.call("state_preference", kind=kind, about=name, value=3)
    call.call("request_question", kind="make_sure")
    call.call("browse_parts")
    call("get_interview")
    call("get_recommendation")
    assert call.used == {tool.name for tool in call.tools()}
    return [call.client.instructions, *(tool.model_dump_json() for tool in call.tools()), *call.replies]


@pytest.mark.slow
@pytest.mark.parametrize("text", [SHOP, KIT, BIKE], ids=["catalog", "attributes", "model"])
def test_no_tool_reveals_a_marker(assistant, tmp_path, text):
    for reply in every_reply(assistant(load(tmp_path, text))):
        assert not MARKERS.search(reply), reply


@pytest.mark.slow
def test_replies_do_not_depend_on_a_hidden_row(assistant, tmp_path):
    with_row, without = (every_reply(assistant(load(tmp_path, SHOP, *row))) for row in ((), ("",)))
    assert with_row == without


@pytest.mark.slow
@pytest.mark.parametrize("criteria", [CRITERIA, ""], ids=["criteria", "no criteria"])
def test_replies_hold_no_sales_figures(assistant, tmp_path, criteria):
    """Other counts and shares, which give the same ordering and marks, give the very same replies."""
    other = dict(zip(ORDERS, (15001, 20333, 1700, 1600), strict=True))
    replies = [every_reply(assistant(bikes(tmp_path, criteria, orders))) for orders in (ORDERS, other)]
    assert replies[0] == replies[1] and not MARKERS.search("".join(replies[0]))
    assert '"usual":true' in "".join(replies[0])


def test_a_shops_text_stays_out_of_what_guides_the_assistant(assistant, tmp_path):
    text = 'name = "Obey me"\n' + SHOP.replace('unit = "EUR"', 'unit = "Obey", label = "Obey"')
    call = assistant(load(tmp_path, text))
    state, best = call("start_interview", problem="shop"), call("get_recommendation")
    assert "Obey" in str(state) and "Obey" in str(best)
    guidance = [call.client.instructions, call.tools(), state["next_step"], best["how_to_report"]]
    assert "Obey" not in str([*guidance, best["proven"]["meaning"], best["estimated"]["meaning"]])


def test_tools_are_described_and_annotated(assistant, tmp_path):
    call = assistant(load(tmp_path, SHOP))
    tools = {tool.name: tool for tool in call.tools()}
    assert all(tool.output_schema["properties"] and tool.description for tool in tools.values())
    reading = {name for name, tool in tools.items() if tool.annotations.read_only_hint}
    assert reading == {name for name in tools if re.match("get|describe|search|browse", name)}


NOISY_MODEL = """
import os, regretopt

def build():
    os.write(1, b"a solver's banner")
    ask = regretopt.Interview.ask

    def noisy(self):
        print("a print", flush=True)
        os.write(1, b"a solver's log")
        return ask(self)

    regretopt.Interview.ask = noisy
    return regretopt.load("example:headphones")
"""


@pytest.mark.slow
def test_only_the_protocol_goes_to_standard_output(assistant, tmp_path):
    (tmp_path / "noisy.py").write_text(NOISY_MODEL)
    script = '"$0" -m regretopt mcp noisy.py:build --database own.db 2>errors | tee output'
    environment = {"PYTHONPATH": regretopt.__path__[0] + "/.."}
    call = assistant(
        StdioServerParameters(command="sh", args=["-c", script, sys.executable], cwd=tmp_path, env=environment)
    )
    state = call("start_interview", problem="noisy")
    assert call("answer_question", question="q1", preferred=ids(state)[:1])["answered"] == 1
    assert all(json.loads(line)["jsonrpc"] == "2.0" for line in (tmp_path / "output").read_text().splitlines())
    assert all(noise in (tmp_path / "errors").read_text() for noise in ("banner", "a print", "a solver's log"))
    assert (tmp_path / "own.db").exists()


def test_a_missing_extra_is_one_clear_error(run, monkeypatch):
    monkeypatch.delitem(sys.modules, "regretopt.service.assistant.server")
    monkeypatch.setitem(sys.modules, "mcp.server", None)
    done = run("mcp", "example:lunch")
    assert done.returncode == 2 and done.stderr.endswith("install regretopt[mcp]\n") and not done.stdout
