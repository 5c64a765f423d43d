"""Several processes: on PostgreSQL behind nginx under a path prefix, and behind one port."""

import asyncio
import os
import re
import shutil
import socket
import subprocess
import tempfile
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from urllib.parse import urljoin, urlsplit

import httpx
import psutil
import pytest

from regretopt.service import processes
from regretopt.service.storage.database import Storage

NGINX = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
CONFIGURATION = """
daemon off;
master_process off;
pid nginx.pid;
error_log error.log info;
events {{}}
http {{
    access_log access.log;
    client_body_temp_path body;
    proxy_temp_path proxy;
    fastcgi_temp_path fastcgi;
    scgi_temp_path scgi;
    uwsgi_temp_path uwsgi;
    {block}
}}
"""
MANUAL = Path(__file__).parents[2] / "docs" / "guides" / "deployment.md"
LINKED = re.compile(r'''(?:<link [^>]*href=|<script [^>]*src=|^import [^;]*?from )"(?!data:)([^"]+)"''', re.MULTILINE)


@pytest.fixture
def nginx():
    """Starts it with the manual's block, never as root, in front of some servers. Gives their address and its log."""
    if NGINX is None:
        pytest.skip("needs nginx")
    started = []
    with tempfile.TemporaryDirectory() as folder:

        def start(urls):
            with socket.create_server(("127.0.0.1", 0)) as free:
                port = free.getsockname()[1]
            servers = " ".join(f"server {urlsplit(url).netloc};" for url in urls)
            block = re.search(r"```nginx\n(.*?)```", MANUAL.read_text(encoding="utf-8"), re.DOTALL)[1]
            block = re.sub(r"(server [\d.:]+; )+", servers, block).replace("/var/log/nginx/", "")
            block = block.replace("server {", f"server {{ listen 127.0.0.1:{port};")
            Path(folder, "nginx.conf").write_text(CONFIGURATION.format(block=block))
            if user := "nobody" if os.geteuid() == 0 else None:
                for path in (folder, Path(folder, "nginx.conf")):
                    shutil.chown(path, user)
            started.append(subprocess.Popen([NGINX, "-p", folder, "-c", "nginx.conf"], user=user, cwd=folder))
            url = f"http://127.0.0.1:{port}/advice/"
            with httpx.Client(transport=httpx.HTTPTransport(retries=7), timeout=60) as client:
                client.get(url).raise_for_status()
            return url, Path(folder, "regretopt.log")

        yield start
        for process in started:
            process.kill()
            process.wait()


@pytest.mark.slow
def test_no_step_is_lost_or_doubled_when_one_of_two_processes_is_killed(postgres, nginx, serve):
    database, people, midway = postgres(), 3, threading.Event()
    with ThreadPoolExecutor(2) as both:
        servers = list(both.map(lambda _: serve("example:headphones", "--database", database), range(2)))
    url, log = nginx([server.url for server in servers])
    killed = threading.Event()

    def interview(_):
        with httpx.Client(headers={"Origin": url.removesuffix("/advice/")}, timeout=60) as client:

            def once(address, body):
                """Until two replies have come, as if the first were lost."""
                replies, key = [], {"Idempotency-Key": str(uuid.uuid4())}
                for _ in range(20):
                    if (reply := client.post(address, json=body, headers=key)).status_code != 502:
                        replies.append(reply.raise_for_status())
                    if len(replies) == 2:
                        break
                    time.sleep(0.01)
                first, second = replies
                assert all(first.json()[name] == second.json()[name] for name in ("id", "revision", "undone"))
                return second

            begun = once(f"{url}api/interviews", {"problem": "headphones", "tolerance": 0, "mistakes": 1})
            address, state, given = urljoin(str(begun.url), begun.headers["Location"]), begun.json(), []
            for turn in range(6):
                if turn == 2:
                    midway.set()
                if turn == 4:
                    killed.wait(60)
                if turn % 3 == 2:
                    state = once(f"{address}/undo", {}).json()
                    assert state["undone"]["about"] == given.pop()["question"]
                else:
                    given.append({"question": state["question"]["id"], "choice": turn % 2})
                    state = once(f"{address}/answers", given[-1]).json()
            state = client.get(address).json()
            assert [{"question": a["question"], "choice": a["choice"]} for a in state["answers"]] == given

    with ThreadPoolExecutor(people) as pool:
        interviews = pool.map(interview, range(people))
        midway.wait(60)
        used = {line.split()[-1] for line in log.read_text().splitlines()}
        servers[0].kill()
        killed.set()
        list(interviews)
    assert used == {urlsplit(server.url).netloc for server in servers}
    steps = [
        [e["event"] for e in r["events"] if e["event"] != "asked"] for r in Storage(database).records("headphones")
    ]
    assert steps == [["answered", "answered", "undone"] * 2] * people

    with httpx.Client() as client:
        page = [url]
        for address in page:
            links = {urljoin(address, link) for link in LINKED.findall(client.get(address).raise_for_status().text)}
            page += links.difference(page)
    assert f"{url}static/shared/dom.js" in page

    assert {httpx.get(url + path).status_code for path in ("metrics", "metrics/", "/metrics", "%6detrics")} == {404}
    logged = "".join(each.read_text() for each in log.parent.glob("*.log"))
    assert not [key for key in Storage(database).interviews("headphones") if key in logged]


@pytest.mark.slow
def test_workers_share_a_port_and_their_metrics_are_replaced_and_end_with_the_supervisor(serve):
    server = serve("example:lunch", "--workers", 2)
    workers = [each for each in psutil.Process(server.pid).children() if "spawn_main" in " ".join(each.cmdline())]

    def get(path):
        return httpx.get(server.url + path, timeout=60)

    def await_health(status):
        deadline = time.monotonic() + 120
        while get("health").json()["status"] != status:
            assert time.monotonic() < deadline
            time.sleep(0.1)

    for idle in workers:
        idle.suspend()  # so that the other one must take it
        state = httpx.post(f"{server.url}api/interviews", json={"problem": "lunch"}, timeout=60).json()
        idle.resume()
    await_health("ok")
    both = 'regretopt_step_seconds_count{outcome="done",step="start"} 2.0'
    assert both in get("metrics").text
    workers[0].kill()
    assert "will be replaced" in next(line for line in server.stderr if "worker" in line)
    assert get("health").json() == {"status": "degraded", "detail": "1 of 2 workers are serving"}
    await_health("ok")
    workers[1].suspend()
    question, metrics = get(f"api/interviews/{state['id']}").json()["question"], get("metrics").text
    workers[1].resume()
    assert (question, both in metrics) == (state["question"], True)
    server.kill()
    server.communicate(timeout=60)  # its standard error stays open while any worker lives
    with pytest.raises(httpx.TransportError):
        httpx.get(server.url)


def test_replies_are_sent_without_waiting_for_an_acknowledgement():
    async def option_of_a_connection():
        accepted = asyncio.Queue()
        listener = processes.listen("127.0.0.1", 0)
        async with await asyncio.start_server(lambda _, writer: accepted.put_nowait(writer), sock=listener):
            with socket.create_connection(listener.getsockname()), closing(await accepted.get()) as writer:
                return writer.get_extra_info("socket").getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)

    assert asyncio.run(option_of_a_connection())
