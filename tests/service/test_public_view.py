"""Customers learn nothing of what the instance does not name for them."""

import csv
import io
import json
import re
import uuid

import pytest
from starlette.testclient import TestClient

import regretopt
from regretopt.io.records import SavedScale
from regretopt.service.app import create_app
from regretopt.service.public.problem import PublicProblemView
from regretopt.service.storage.database import Storage

MARKERS = re.compile(r"zq|7741|8852|9963", re.IGNORECASE)
HIDDEN_ROW = "z9,Zqphone x,Zqbrand,649,9963,8,8852,1,no"
CATALOG = """sku,name,brand,price,battery,ram,zqcost,zqfee,zqreleased
{hidden}
a,Alpha,Acme,100,10,4,7741,5,yes
b,Beta x,Bolt,200,30,,7741,6,yes
c,Gamma,Acme,300,35,16,7741,20,yes
d,Delta,Bolt,400,60,8,7741,9,yes
"""
SHOP = """rules = ["zqreleased", "zqcost < 8852"]
catalog = { file = "zqfile.csv", id = "sku", title = "name", show = ["price", "ram"] }
[criteria]
total = { value = "price + zqfee", prefer = "low", money = true, unit = "EUR" }
battery = {}
brand = { prefer = "any" }
"""
KIT = """rules = ["zqcost <= 7741", "size == 'l' -> zqpart == 'zqone'", "zqpart != 'zqone' or motor != 'weak'"]
[attributes]
size = { s = { price = 1, room = 1, mass = 2 }, m = { price = 2, room = 3, mass = 3 }, l = { price = 4, room = 4 } }
motor = { weak = { price = 1, power = 1 }, fair = { price = 3, power = 3 }, strong = { power = 9, zqcost = 8852 } }
zqpart = { zqone = { zqfee = 2 }, zqtwo = { zqfee = 1 } }
[display]
show = ["mass"]
hide = ["zqpart"]
labels = { size = "Size", "size=s" = "Small", mass = "Mass", zqcost = "Zq cost", "zqpart=zqone" = "Zq one" }
groups = { Body = ["size", "zqpart"], Zqgroup = ["zqpart"] }
[criteria]
total = { value = "price + zqfee", prefer = "low" }
room = {}
power = {}
"""
UVL = """features
  Bike
    optional
      Bell {price 1, fun 2, zqcost 7741}
      Lamp {price 3, fun 5, zqcost 7741}
      Horn {price 2, fun 3, zqcost 1}
      Zqpart {price 1, fun 1}
constraints
  Bell => !Horn
  Lamp => Zqpart
  Zqpart => !Horn
  sum(zqcost) <= 8852
"""
BIKE = """model = { file = "zqfile.uvl", hide = ["Zqpart"] }
criteria = { price = { prefer = "low" }, fun = {} }
"""
RULES = [
    "name == '?'", "brand == '?'", "sku == '?'", "name contains 'x' and price == 649", "price <= 300", "price < 0",
    "name > 1", "brand", "ram >= 8", "cost > 1", "released", "fee > 1", "part == 'one'", "nonsense", "battery > 9000",
    "total <= 4", "motor == 'strong'", "size == 'l' and motor == 'weak'", "size == '?'", "Bell and Lamp",
    "Lamp and Horn", "Bell and Horn", "Lamp", "price <",
]  # fmt: skip
NAMES = ["total", "battery", "brand", "ram", "mass", "power", "fun", "Lamp", "size", "cost", "fee", "part", "?"]
IDS = [
    "a", "d", "z", "1", "4", "5", "size=s,motor=weak", "size=l,motor=fair", "size=l,motor=weak", "size=s,motor=strong", "size=s",
    "Bike=true,Bell=true,Lamp=true,Horn=false", "Bike=true,Bell=false,Lamp=true,Horn=true", "",
]  # fmt: skip


def load(folder, text, hidden=HIDDEN_ROW):
    (folder / "zqfile.csv").write_text(CATALOG.format(hidden=hidden))
    (folder / "zqfile.uvl").write_text(UVL)
    (folder / "shop.toml").write_text(text)
    return regretopt.load(folder / "shop.toml")


def connect(folder, problem, database=None, **settings):
    database = database or str(folder / f"{uuid.uuid4().hex}.db")
    return TestClient(create_app({"shop": problem}, database, **settings), "http://localhost")


def start(client, **body):
    state = client.post("/api/interviews", json={"problem": "shop", "tolerance": 0, **body}).json()
    return f"/api/interviews/{state['id']}", state


def every_reply(client):
    """Each route that the app describes, with good requests and bad. A new route fails here until it has some."""
    one, values = "/api/interviews/{id}", [{"name": "?"}, {"motor": "strong"}, {"price": 649}, {"Lamp": True}, {}]
    _, state = start(client)
    shown = state["question"]["options"][0]["id"]
    committee = client.post("/api/committees", json={"problem": "shop", "title": "Ours"}).json()
    joining = "/api/invitations/{invitation}/members"
    for name, choice in (("Ann", 0), ("Bo", 1)):
        member = client.post(joining.format(**committee), json={"name": name}).json()["id"]
        client.post(f"/api/interviews/{member}/answers", json={"question": "q1", "choice": choice})
    requests = {
        ("post", "/api/committees"): [{"json": {"problem": name, "title": "Ours"}} for name in ("shop", "?")],
        ("get", "/api/committees/{id}/decision"): [{}],
        ("get", "/api/committees/{id}/report"): [{}],
        ("get", "/api/invitations/{invitation}"): [{}],
        ("get", f"{one}/committee"): [{}],
        ("get", f"{one}/committee/decision"): [{}],
        ("post", joining): [{"json": {"name": name}} for name in ("Cy", "Ann")],
        ("get", "/api/committees/{id}"): [{}],
        ("delete", "/api/committees/{id}/members/{seat}"): [{}],
        ("delete", "/api/committees/{id}"): [{}, {}],
        ("get", "/api/problems"): [{}],
        ("get", "/api/problems/{name}"): [{}],
        ("post", "/api/interviews"): [{"json": {"problem": "shop", "require": rule}} for rule in RULES[:6]],
        ("post", f"{one}/answers"): [{"json": {"question": "q1", "choice": choice}} for choice in (9, 0, 1)],
        ("get", f"{one}/recommendation"): [{"params": {"k": k}} for k in (6, 0)],
        ("get", f"{one}/possible"): [{}],
        ("post", f"{one}/completion"): [{"json": {"values": each}} for each in values],
        ("post", f"{one}/critiques"): [
            {"json": {"option": shown, "name": name, "direction": "less"}} for name in NAMES
        ],
        ("post", f"{one}/requirements"): [{"json": {"rule": rule}} for rule in RULES],
        ("get", f"{one}/parts"): [{}, {"params": {"q": "part"}}, {"params": {"group": "part"}}],
        ("get", f"{one}/build"): [{}],
        ("post", f"{one}/remedies"): [{"json": {"rule": rule}} for rule in RULES[8:]],
        ("get", f"{one}/blocked"): [{"params": {"name": name, "at_least": True}} for name in (*NAMES, "brand", "part")],
        ("get", f"{one}/options"): [{"params": {"q": q, "excluded": True}} for q in ("", "x", "phone", "649")],
        ("get", f"{one}/explanation"): [{}, *({"params": {"rival": option}} for option in IDS)],
        ("post", f"{one}/considered"): [{"json": {"option": option}} for option in IDS],
        ("delete", f"{one}/requirements"): [{"params": {"rule": rule}} for rule in RULES],
        ("post", f"{one}/picks"): [
            {"json": {"rule": rule}} for rule in ("part == 'one'", "Lamp", "Horn", "total <= 1")
        ],
        ("post", f"{one}/wishes"): [{"json": {"rule": rule}} for rule in RULES[1::2]],
        ("post", f"{one}/openers"): [{"json": {"name": name, "value": 350}} for name in (*NAMES[:3], "price", "cost")],
        ("post", f"{one}/enough"): [{"json": {"name": name, "value": 3}} for name in ("total", "fun", "fee", "part")],
        ("get", f"{one}/ranking"): [{}, {"params": {"size": 0}}],
        ("post", f"{one}/ignored"): [{"json": {"name": name}} for name in ("brand", "cost")],
        ("post", f"{one}/assumptions"): [{"json": {"relation": r}} for r in ("total >= 0.1", "cost > 0", "total >= 2")],
        ("put", f"{one}/answers/{{question}}"): [{"json": {"choice": choice}} for choice in ("none", 9, "tie")],
        ("get", f"{one}/choices.csv"): [{}],
        ("get", f"{one}/report"): [{}],
        ("get", f"{one}/statements"): [{}],
        ("delete", f"{one}/statements"): [{"params": {"kind": "enough", "about": name}} for name in ("total", "fee")],
        ("delete", f"{one}/answers/{{question}}"): [{}, {}],
        ("post", f"{one}/undo"): [{}],
        ("post", f"{one}/continue"): [{"json": {}}],
        ("post", f"{one}/make-sure"): [{}],
        ("get", one): [{}],
        ("delete", one): [{}, {}],
        ("get", "/health"): [{}],
        ("get", "/metrics"): [],  # figures of the process, which differ from run to run
    }
    described = client.app.openapi()["paths"]
    assert set(requests) == {(method, path) for path in described for method in described[path]}
    assert "zq" not in client.get("/metrics").text
    key, replies = state["id"], [client.get(path).text for path in ("/", "/openapi.json")]
    for (method, path), variants in requests.items():
        for arguments in variants:
            names = (
                committee
                | {"seat": "a"}
                | ({} if "committees" in path else {"id": member if "/committee" in path else key})
            )
            response = client.request(method, path.format(name="shop", question="q1", **names), **arguments)
            assert response.status_code < 500
            replies.append(
                re.sub(
                    r'"(id|invitation|seat|revision)": ?"[\w-]{16,32}"', "", f"{response.status_code} {response.text}"
                )
            )
    return replies


@pytest.mark.parametrize("text", [SHOP, KIT, BIKE], ids=["catalog", "attributes", "model"])
def test_no_route_reveals_a_marker(tmp_path, text):
    for reply in every_reply(connect(tmp_path, load(tmp_path, text))):
        assert not MARKERS.search(re.sub(r"\d\.\d{6,}", "", reply))
        assert not re.search(r"\b(rows?|line) \d", reply)


@pytest.mark.parametrize(
    "text", [SHOP, SHOP.replace('id = "sku", ', ""), KIT, BIKE], ids=["catalog", "no ids", "attributes", "model"]
)
def test_a_downloaded_report_and_its_certificate_hold_nothing_private(tmp_path, text):
    problem = load(tmp_path, text)
    client = connect(tmp_path, problem)
    path, _ = start(client, k=3)
    assert client.post(f"{path}/answers", json={"question": "q1", "choice": [1, 0]}).is_success
    assert client.post(f"{path}/requirements", json={"rule": "price <= 350" if text != KIT else "mass < 9"}).is_success
    client.post(f"{path}/wishes", json={"rule": "total <= 250"})
    reply = client.get(f"{path}/report")
    assert reply.headers["content-disposition"].startswith("attachment")
    assert not MARKERS.search(re.sub(r"\d\.\d{6,}", "", reply.text))
    assert path.rpartition("/")[2] not in reply.text  # the id would let any reader change the interview
    (report := tmp_path / "download.html").write_bytes(reply.content)
    assert regretopt.verify(report) == pytest.approx(client.get(path).json()["recommendation"]["max_regret"], abs=1e-6)
    if text.startswith(SHOP[:20]):
        assert ('"ids":["a","b","c","d"]' if text == SHOP else '"ids":["1","2","3","4"]') in reply.text

    regretopt.Interview(problem).report(report)
    assert MARKERS.search(report.read_text("utf-8"))  # the owner's own copy hides nothing


def test_replies_are_the_same_whatever_rows_are_hidden(tmp_path):
    others = "y1,Other,Bolt,5,1,unknown yet,1,1,no\ny2,Beta X,BOLT,7,2,2,9000,1,yes"
    first, second = (every_reply(connect(tmp_path, load(tmp_path, SHOP, rows))) for rows in (HIDDEN_ROW, others))
    assert first == second


def test_rows_without_an_id_are_numbered_as_if_none_were_hidden(tmp_path):
    text = SHOP.replace('id = "sku", title = "name", ', "").replace('["price", "ram"]', '["name", "price", "ram"]')
    first, second = (every_reply(connect(tmp_path, load(tmp_path, text, rows))) for rows in (HIDDEN_ROW, ""))
    assert first == second


def test_an_interview_stored_with_the_files_row_numbers_goes_on(tmp_path):
    problem, database = load(tmp_path, SHOP.replace('id = "sku", ', "")), str(tmp_path / "old.db")
    old = regretopt.Interview(problem)
    old.consider("5")  # Delta, which is the fourth that customers see
    question = old.ask()
    Storage(database).create("old", "shop", old.to_dict())
    client, path = connect(tmp_path, problem, database), "/api/interviews/old"
    shown = client.get(path).json()["question"]
    assert shown["id"] == question.id
    assert [int(option["id"]) for option in shown["options"]] == [int(option.id) - 1 for option in question.options]
    assert client.get(f"{path}/explanation", params={"rival": "4"}).json()["rival"]["title"] == "Delta"
    assert client.post(f"{path}/considered", json={"option": "5"}).status_code == 422
    client.post(f"{path}/answers", json={"question": question.id, "choice": 0})
    without_delta = load(tmp_path, SHOP.replace('id = "sku", ', "").replace("zqcost < 8852", "price < 400"))
    assert "gone" in connect(tmp_path, without_delta, database).get(path).json()["answers"][0]["options"]


def test_a_hidden_name_or_id_is_refused_like_one_that_does_not_exist(tmp_path):
    client = connect(tmp_path, load(tmp_path, KIT))
    path, _ = start(client)

    def refusals(name, value):
        option = "size=s,motor=weak"
        requests = [
            ("critiques", {"option": option, "name": name, "direction": "more"}),
            ("wishes", {"name": name, "value": value}),
            ("enough", {"name": name, "value": 1}),
            ("considered", {"option": f"{option},{name}={value}"}),
        ]
        replies = [client.post(f"{path}/{route}", json=body) for route, body in requests]
        assert {reply.status_code for reply in replies} == {422}
        return [reply.text.replace(name, "").replace(value, "") for reply in replies]

    assert refusals("zqpart", "zqone") == refusals("zqfee", "zqone") == refusals("zqnone", "zqnil")


@pytest.mark.parametrize("spares", [0, 70], ids=["readable", "packed"])
def test_public_ids_lead_back_to_their_options(tmp_path, spares):
    fixed = "".join(f"spare{at} = {{ only = {{}} }}\n" for at in range(spares))
    client = connect(tmp_path, load(tmp_path, KIT.replace("[display]", f"{fixed}[display]")))
    options = [place["option"] for place in client.get(f"{start(client)[0]}/ranking").json()["places"]]
    path, _ = start(client, require="size != 'm'")
    assert len({option["id"] for option in options}) == 5
    for option in options:
        reply = client.post(f"{path}/considered", json={"option": option["id"]})
        why = client.get(f"{path}/explanation", params={"rival": option["id"]})
        assert not MARKERS.search(re.sub(r"\d\.\d{6,}|[\w-]{32,}", "", reply.text + why.text))
        if option["attributes"]["size"] == "m":
            assert (reply.status_code, reply.json()["conflict"]) == (409, ["size != 'm'"])
            assert option["id"] in reply.json()["detail"]
            assert (why.json()["rival"]["id"], why.json()["excluded_by"]) == (option["id"], ["size != 'm'"])
        else:
            assert option["id"] in [shown["id"] for shown in reply.json()["question"]["options"]]


def test_a_catalog_shows_what_is_named_and_an_expression_as_a_column(tmp_path):
    client = connect(tmp_path, load(tmp_path, SHOP))
    assert client.get("/api/problems/shop").json()["criteria"][0]["range"] == [105, 409]
    best = start(client, require="total <= 105")[1]["recommendation"]
    shown = {"sku": "a", "name": "Alpha", "brand": "Acme", "price": 100, "battery": 10, "ram": 4, "total": 105}
    assert best["option"]["attributes"] == shown
    assert [best["lines"][0][key] for key in ("label", "unit", "values")] == ["total", "EUR", [105]]


def test_units_stay_as_the_whole_table_has_them(tmp_path):
    (tmp_path / "c.csv").write_text("disk,price,sold\n128GB,1,no\n256GB,2,no\n512GB,3,no\n1TB,4,yes\n2TB,5,yes\n")
    text = 'rules = ["sold"]\ncatalog.file = "c.csv"\ncriteria = { disk = {}, price = { prefer = "low" } }'
    problem = load(tmp_path, text)
    (disk, _), axis = connect(tmp_path, problem).get("/api/problems/shop").json()["criteria"], problem.scale.axes[0]
    assert (disk["unit"], disk["range"]) == ("GB", [axis.low, axis.high])


def test_a_model_shows_labels_and_groups_and_quotes_only_public_rules(tmp_path):
    client = connect(tmp_path, load(tmp_path, KIT))
    described = client.get("/api/problems/shop").json()
    assert described["labels"] == {"size": "Size", "size=s": "Small", "mass": "Mass"}
    assert described["groups"] == {"Body": ["size"]}
    best = start(client, require="total <= 3")[1]["recommendation"]
    assert best["option"]["id"] == "size=s,motor=weak"
    assert best["option"]["attributes"] == {"size": "s", "motor": "weak", "total": 3, "room": 1, "power": 1, "mass": 2}
    assert [(line["label"], line["value_labels"], line["group"]) for line in best["lines"][3:]] == [
        ("Mass", [None], None),
        ("motor", [None], None),
        ("Size", ["Small"], "Body"),
    ]
    client = connect(tmp_path, load(tmp_path, BIKE))
    for rule, reason in [("Bell and Horn", "Bell => !Horn"), ("Lamp and Horn", "what the shop offers")]:
        refused = client.post("/api/interviews", json={"problem": "shop", "require": rule})
        assert sorted(refused.json()["conflict"]) == sorted([rule, reason])


@pytest.mark.parametrize(("key", "cause"), [("sise", "did you mean 'size'"), ("size=xl", "unknown value of size")])
def test_a_label_for_nothing_is_refused(tmp_path, key, cause):
    with pytest.raises(regretopt.InputError, match=f"labels.*{cause}"):
        load(tmp_path, KIT.replace('"size=s"', f'"{key}"'))


@pytest.mark.parametrize("text", [SHOP, KIT], ids=["catalog", "attributes"])
def test_an_interview_stored_with_every_column_goes_on_without_them(tmp_path, text):
    problem, database = load(tmp_path, text), str(tmp_path / "old.db")
    old = regretopt.Interview(problem, tolerance=0)
    old.require("(price + zqfee) <= 350")
    old.tell(old.ask(), 0)
    old.ask()
    Storage(database).create("old", "shop", old.to_dict())
    assert MARKERS.search(json.dumps(old.to_dict()))
    client = connect(tmp_path, problem, database)
    state = client.get("/api/interviews/old").json()
    assert state["requirements"] == ["total <= 350"]
    assert state["set_aside"] == []
    assert state["recommendation"]["max_regret"] == pytest.approx(old.recommend().max_regret, abs=1e-6)
    for method, path in [("get", "/choices.csv"), ("delete", "/answers/q1"), ("get", "/recommendation?k=4")]:
        response = client.request(method, f"/api/interviews/old{path}")
        assert response.is_success
        assert not MARKERS.search(re.sub(r"\d\.\d{6,}", "", response.text))


def test_the_shops_own_tools_fit_what_the_service_stores(tmp_path, run):
    problem = load(tmp_path, SHOP.replace("total =", "zqfee =").replace('brand = { prefer = "any" }', ""))
    client = connect(tmp_path, problem, str(tmp_path / "a.db"))
    assert SavedScale.of(problem) == SavedScale.of(PublicProblemView(problem).problem)  # so a fitted prior fits
    path, state = start(client)
    assert "zqfee" not in state["question"]["options"][0]["attributes"]  # the column, which the criterion's name hides
    client.post(f"{path}/answers", json={"question": "q1", "choice": 0})
    totals = {"a": 105, "b": 206, "c": 320, "d": 409}
    rows = list(csv.DictReader(io.StringIO(run("answers", "shop.toml", "--database", "a.db").stdout)))
    assert len(rows) == 2
    assert [float(row["zqfee"]) for row in rows] == pytest.approx([(409 - totals[r["option"]]) / 304 for r in rows])


def test_a_stored_requirement_on_a_private_column_is_set_aside(tmp_path):
    problem, database = load(tmp_path, SHOP), str(tmp_path / "old.db")
    old = regretopt.Interview(problem)
    old.require("zqfee <= 6")
    Storage(database).create("old", "shop", old.to_dict())
    client = connect(tmp_path, problem, database)
    state = client.get("/api/interviews/old").json()
    assert [(each["kind"], each["subject"]) for each in state["set_aside"]] == [("requirement", "zqfee <= 6")]
    assert client.get("/api/interviews/old/possible").json()["sku"] == ["a", "b", "c", "d"]
    assert client.delete("/api/interviews/old/requirements", params={"rule": "zqfee <= 6"}).json()["set_aside"] == []


PUBLIC_SUM, PRIVATE_SUM = "(price + battery) <= 350", "(price + zqfee) <= 350"


@pytest.mark.parametrize("kind", ["requirement", "wish"])
def test_a_rule_with_a_criterions_expression_is_taken_back_as_it_was_typed(tmp_path, kind):
    problem, database = load(tmp_path, SHOP.replace("price + zqfee", "price + battery")), str(tmp_path / "a.db")
    first, second = connect(tmp_path, problem, database), connect(tmp_path, problem, database)
    path, _ = start(first)
    for rule in (PUBLIC_SUM, "total <= 350"):
        state = first.post(f"{path}/{'wishes' if kind == 'wish' else 'requirements'}", json={"rule": rule}).json()
    assert second.get(path).json()["statements"] == state["statements"]
    for client, rule in ((second, PUBLIC_SUM), (first, "total <= 350")):
        assert client.delete(f"{path}/statements", params={"kind": kind, "about": rule}).status_code == 200
    assert connect(tmp_path, problem, database).get(path).json()["statements"] == []


@pytest.mark.parametrize(
    ("take_back", "left"),
    [(lambda i: i.retract(i.statements[0]), []),
     (lambda i: i.lift(PRIVATE_SUM), []),
     (lambda i: i.require("(price + zqfee) <= 250", replace=True), ["total <= 250"]),
     (lambda i: i.exchange(i.statements, ["(price + zqfee) >= 200"]), ["total >= 200"])],
    ids=["retract", "lift", "replace", "exchange"],
)  # fmt: skip
def test_a_stored_rule_with_a_private_expression_stays_taken_back(tmp_path, take_back, left):
    problem, database = load(tmp_path, SHOP), str(tmp_path / "old.db")
    old = regretopt.Interview(problem)
    old.require(PRIVATE_SUM)
    take_back(old)
    Storage(database).create("old", "shop", old.to_dict())
    assert connect(tmp_path, problem, database).get("/api/interviews/old").json()["requirements"][-1:] == left


def test_a_log_that_takes_a_rule_back_by_its_column_opens(tmp_path):
    problem, database = load(tmp_path, SHOP.replace("price + zqfee", "price + battery")), str(tmp_path / "old.db")
    old = regretopt.Interview(problem)
    old.require(PUBLIC_SUM)
    Storage(database).create("old", "shop", old.to_dict())
    Storage(database).append("old", 1, [{"event": "lifted", "rule": "total <= 350"}])
    assert connect(tmp_path, problem, database).get("/api/interviews/old").json()["requirements"] == []
