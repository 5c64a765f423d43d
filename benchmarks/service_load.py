"""One server process on loopback, with SQLite: latency under 50 people, then memory over 2,000 interviews."""

import asyncio
import subprocess
import sys
import tempfile
import time

import httpx
import numpy as np
from common import CASES

import regretopt

PEOPLE, PAUSE, SECONDS, INTERVIEWS = 50, 3.0, 60, 2_000


async def interview(client, problem, rng, pause, latencies, going):
    weights = rng.dirichlet(np.ones(len(problem.parameters)))
    state = (await client.post("api/interviews", json={"problem": "computers"})).raise_for_status().json()
    while state["question"] and going(state):
        await asyncio.sleep(pause)
        utilities = [problem.point(option["id"]).features @ weights for option in state["question"]["options"]]
        body = {"question": state["question"]["id"], "choice": int(np.argmax(utilities))}
        started = time.perf_counter()
        state = (await client.post(f"api/interviews/{state['id']}/answers", json=body)).raise_for_status().json()
        latencies.append(time.perf_counter() - started)


async def measure(url):
    problem, rng, latencies = regretopt.load(CASES / "computers.toml"), np.random.default_rng(0), []
    async with httpx.AsyncClient(base_url=url, timeout=60) as client:
        end = time.perf_counter() + SECONDS

        async def person():
            await asyncio.sleep(rng.uniform(0, PAUSE))
            while time.perf_counter() < end:
                await interview(client, problem, rng, PAUSE, latencies, lambda _: time.perf_counter() < end)

        await asyncio.gather(*(person() for _ in range(PEOPLE)))
        median, high, most = np.percentile(latencies, [50, 95, 100])
        print(f"{len(latencies)} answers, no errors: median {median:.3f} s, 95% {high:.3f} s, slowest {most:.3f} s")
        for done in range(1, INTERVIEWS + 1):
            await interview(client, problem, rng, 0, [], lambda state: not state["answers"])
            if done % 500 == 0:
                lines = (await client.get("metrics")).text.splitlines()
                memory = next(float(line.split()[1]) for line in lines if line.startswith("process_resident"))
                print(f"after {done} more interviews: {memory / 2**20:.0f} MB", flush=True)


if __name__ == "__main__":
    command = [sys.executable, "-m", "regretopt", "serve", CASES / "computers.toml", "--port", "0"]
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE) as server,
    ):
        try:
            asyncio.run(measure(server.stderr.readline().split()[-1].decode()))
        finally:
            server.terminate()
