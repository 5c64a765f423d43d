"""Times a pick over HTTP on Renault big with its past orders, and the request for the parts that follows it.

Each customer wants one of the orders, and picks its value in the group that the service names next.
"""

import argparse
import tempfile

import httpx
import numpy as np
import pandas as pd
from common import DATA, timed
from starlette.testclient import TestClient

import regretopt
from regretopt.service.app import create_app


def configure(client: httpx.Client, order: pd.Series, most_picks: int) -> list[tuple[float, float]]:
    """Returns the seconds of each pick, and of the page of parts after it."""
    path = f"/api/interviews/{client.post('/api/interviews', json={'problem': 'car'}).json()['id']}"
    view, seconds = client.get(f"{path}/parts?part_size=0").json(), []
    while len(seconds) < most_picks and view["next_group"] and (name := view["next_group"]["name"]) in order:
        body = {"name": name, "value": int(order[name])}
        reply, picking = timed(lambda: client.post(f"{path}/picks", json=body))  # noqa: B023
        if reply.is_error:  # some orders break the model's rules
            break
        view, browsing = timed(lambda: client.get(f"{path}/parts?part_size=0").json())
        seconds.append((picking, browsing))
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--customers", type=int, default=10)
    parser.add_argument("--picks", type=int, default=10)
    arguments = parser.parse_args()
    source = DATA / "orders" / "renault_big.csv"
    problem = regretopt.load({"model": {"file": str(DATA / "models" / "renault_big.xml"), "orders": str(source)}})
    orders = pd.read_csv(source).apply(pd.to_numeric, errors="coerce").sample(arguments.customers, random_state=0)
    with tempfile.TemporaryDirectory() as folder:
        client = TestClient(create_app({"car": problem}, f"{folder}/shop.db"), "http://localhost")
        found = [each for _, order in orders.iterrows() for each in configure(client, order.dropna(), arguments.picks)]
    for name, seconds in zip(("pick", "parts"), 1000 * np.array(found).T, strict=True):
        print(f"{name}: median {np.median(seconds):.0f} ms, 95% {np.quantile(seconds, 0.95):.0f} ms, n={len(seconds)}")


if __name__ == "__main__":
    main()
