"""The service works without HTTP, on the same storage and with the same view of what is public."""

import asyncio
import re
import subprocess
import sys
from concurrent.futures import Future
from pathlib import Path

import pytest
from samples import catalog
from starlette.testclient import TestClient

from regretopt.deadline import NEVER
from regretopt.service import committees, core
from regretopt.service.app import create_app
from regretopt.service.commands import changes, queries
from regretopt.service.errors import ApiError
from regretopt.service.middleware import STATUS_OF_CODE
from regretopt.service.public.problem import PublicProblemView
from regretopt.service.storage import interviews
from regretopt.service.storage.database import Storage
from regretopt.service.workers import Workers


@pytest.fixture
def shop():
    rows = {"price": [50, 100, 150, 200], "battery": [10, 25, 45, 60], "margin": [7, 8, 9, 6]}
    return catalog(rows, {"price": {"prefer": "low"}, "battery": {}})


@pytest.fixture
def service(shop, tmp_path):
    return core.Service({"shop": PublicProblemView(shop)}, {"shop": {}}, Storage(str(tmp_path / "a.db")), Workers(4))


def start(service):
    return asyncio.run(service.start(changes.Start(problem="shop"))).id


def test_a_command_is_applied_once_and_http_sees_it(service, shop, tmp_path):
    id, key = start(service), interviews.IdempotencyKey("key", "undo")
    for rule in ("price < 200", "battery >= 20"):
        asyncio.run(service.execute(id, changes.Require(rule=rule)))
    first, repeat = (asyncio.run(service.execute(id, changes.Undo(), key)) for _ in range(2))
    assert first.requirements == repeat.requirements == ["price < 200"]
    assert asyncio.run(service.execute(id, queries.Search())).total == 3
    assert set(first.recommendation.option.attributes) == {"price", "battery"}
    client = TestClient(create_app({"shop": shop}, str(tmp_path / "a.db")), "http://localhost")
    assert client.get(f"/api/interviews/{id}").json()["requirements"] == ["price < 200"]


def test_states_and_errors_carry_the_condition_of_each_plain_rule(service):
    id = start(service)
    asyncio.run(service.execute(id, changes.Require(rule="price + battery <= 500")))
    state = asyncio.run(service.execute(id, changes.Require(name="price", operator="<", value=120)))
    expected = {"price < 120": {"name": "price", "operator": "<", "value": 120, "unit": None}}
    assert state.model_dump()["conditions"] == expected
    with pytest.raises(ApiError) as raised:
        asyncio.run(service.execute(id, changes.Require(rule="battery >= 40")))
    assert raised.value.code == "no_option"
    assert set(raised.value.members["conditions"]) == {"price < 120", "battery >= 40"}


def test_the_core_imports_no_web_framework():
    code = "import sys, regretopt.service.committees, regretopt.service.commands.configurator, regretopt.service.commands.queries; assert 'starlette' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_every_error_code_has_a_status():
    source = "".join(path.read_text() for path in Path(core.__file__).parent.rglob("*.py"))
    raised = set(re.findall(r'(?:Api|StaleState)Error\(\s*"(\w+)"', source))
    assert raised | {"already_answered"} == set(STATUS_OF_CODE)


def test_the_cache_keeps_only_the_latest_interviews(service, monkeypatch):
    monkeypatch.setattr(interviews, "MOST_CACHED", 2)
    ids = [start(service) for _ in range(3)]
    assert set(service.interviews._cache) == set(ids[1:])


def test_an_evicted_decision_is_cancelled():
    cache, jobs = committees._JobCache(2), {name: committees._Job({}, Future(), NEVER) for name in "abc"}
    cache.update(jobs)
    assert [job.future.cancelled() for job in jobs.values()] == [True, False, False]
