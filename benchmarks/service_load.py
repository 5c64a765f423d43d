"""A server on loopback, with SQLite: latency under 50 people, then memory over 2,000 interviews."""

import argparse
import asyncio
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import aclosing

import httpx
import numpy as np
from common import CASES

import regretopt

PAUSE = 3.0


async def post(client, path, body):
    response = await client.post(path, json=body, headers={"Idempotency-Key": str(uuid.uuid4())})
    return response.raise_for_status().json()


async def interview(client, case, problem, rng, pause, latencies, going):
    weights = rng.dirichlet(np.ones(len(problem.space.basis)))
    state = await post(client, "api/interviews", {"problem": case})
    while state["question"] and going(state):
        await asyncio.sleep(pause * rng.uniform(0.5, 1.5))  # people do not answer in step
        utilities = [problem.point(option["id"]).features @ weights for option in state["question"]["options"]]
        body = {"question": state["question"]["id"], "choice": int(np.argmax(utilities))}
        started = time.perf_counter()
        state = await post(client, f"api/interviews/{state['id']}/answers", body)
        latencies.append(time.perf_counter() - started)


async def report_memory(client, when):
    lines = (await client.get("metrics")).text.splitlines()
    memory = next(float(line.split()[1]) for line in lines if line.startswith("process_resident"))
    print(f"{when}: {memory / 2**20:.0f} MB", flush=True)


async def measure(url, given):
    problem, rng, latencies = regretopt.load(CASES / f"{given.case}.toml"), np.random.default_rng(0), []
    # Each person has a connection, as a browser does.
    limits = httpx.Limits(keepalive_expiry=60)
    clients = [httpx.AsyncClient(base_url=url, timeout=60, limits=limits) for _ in range(given.people)]
    await interview(clients[0], given.case, problem, rng, 0, [], lambda state: not state["answers"])
    if given.workers == 1:
        await report_memory(clients[0], "after one interview")
    end = time.perf_counter() + given.seconds

    async def person(client):
        await asyncio.sleep(rng.uniform(0, PAUSE))
        async with aclosing(client):
            while time.perf_counter() < end:
                await interview(client, given.case, problem, rng, PAUSE, latencies, lambda _: time.perf_counter() < end)

    await asyncio.gather(*map(person, clients))
    median, high, most = np.percentile(latencies, [50, 95, 100])
    print(f"{len(latencies)} answers, no errors: median {median:.3f} s, 95% {high:.3f} s, slowest {most:.3f} s")
    async with httpx.AsyncClient(base_url=url, timeout=60) as client:
        for done in range(1, given.interviews + 1):
            await interview(client, given.case, problem, rng, 0, [], lambda state: not state["answers"])
            if done % 500 == 0:
                await report_memory(client, f"after {done} more interviews")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", nargs="?", default="laptop_shop")
    for name, default in {"workers": 1, "people": 50, "seconds": 60, "interviews": 2_000}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    given = parser.parse_args()
    command = [sys.executable, "-m", "regretopt", "serve", CASES / f"{given.case}.toml", "--port", "0"]
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen([*command, f"--workers={given.workers}"], cwd=folder, stderr=subprocess.PIPE) as server,
    ):
        try:
            url = next(line for line in server.stderr if line.startswith(b"Serving")).split()[-1].decode()
            asyncio.run(measure(url, given))
        finally:
            server.terminate()
