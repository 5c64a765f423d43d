import json

import pytest
from starlette.testclient import TestClient

import regretopt
from regretopt.service.app import create_app


@pytest.mark.slow
def test_fit_reads_what_customers_told_the_service(run, tmp_path):
    database, name = str(tmp_path / "shop.db"), "example:headphones"
    with TestClient(create_app({"headphones": regretopt.load(name)}, database), "http://localhost") as client:
        for seed in range(3):
            state = client.post("/api/interviews", json={"problem": "headphones", "seed": seed}).json()
            for _ in range(2):
                answer = {"question": state["question"]["id"], "choice": 0}
                state = client.post(f"/api/interviews/{state['id']}/answers", json=answer).json()
    summary = json.loads(run("fit", "--database", database, "--instance", name, "--json").stdout)
    assert (summary["people"], summary["questions"]) == (3, 6)
