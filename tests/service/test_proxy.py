"""Several processes: on PostgreSQL behind nginx under a path prefix, and behind one port."""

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
from pathlib import Path
from urllib.parse import urljoin, urlsplit

import httpx
import pytest

from regretopt.service.storage import Storage

NGINX = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
CONFIGURATION = """
daemon off;
master_process off;
pid nginx.pid;
error_log stderr crit;
events {{}}
http {{
    log_format upstream $upstream_addr;
    access_log upstreams.log upstream;
    client_body_temp_path body;
    proxy_temp_path proxy;
    fastcgi_temp_path fastcgi;
    scgi_temp_path scgi;
    uwsgi_temp_path uwsgi;
    upstream regretopt {{ {servers} }}
    server {{
        listen 127.0.0.1:{port};
        location /advice/ {{
            proxy_pass http://regretopt/;
            proxy_set_header Host $http_host;
        }}
        location / {{ return 404; }}
    }}
}}
"""
LINKED = re.compile(r'''(?:<link [^>]*href=|<script [^>]*src=|^import [^;]*?from )"(?!data:)([^"]+)"''', re.MULTILINE)


@pytest.fixture
def nginx():
    """Starts it, never as root, in front of some servers. Gives the service's address and the log of upstreams."""
    if NGINX is None:
        pytest.skip("needs nginx")
    started = []
    with tempfile.TemporaryDirectory() as folder:

        def start(urls):
            with socket.create_server(("127.0.0.1", 0)) as free:
                port = free.getsockname()[1]
            servers = " ".join(f"server {urlsplit(url).netloc};" for url in urls)
            Path(folder, "nginx.conf").write_text(CONFIGURATION.format(servers=servers, port=port))
            if user := "nobody" if os.geteuid() == 0 else None:
                for path in (folder, Path(folder, "nginx.conf")):
                    shutil.chown(path, user)
            started.append(subprocess.Popen([NGINX, "-p", folder, "-c", "nginx.conf"], user=user, cwd=folder))
            url = f"http://127.0.0.1:{port}/advice/"
            with httpx.Client(transport=httpx.HTTPTransport(retries=7), timeout=60) as client:
                client.get(url).raise_for_status()
            return url, Path(folder, "upstreams.log")

        yield start
        for process in started:
            process.kill()
            process.wait()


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
        used = set(log.read_text().split())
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
    assert f"{url}static/dom.js" in page


@pytest.mark.skipif(os.name != "posix", reason="stops a process with a signal")
def test_workers_share_a_port_and_end_with_the_first(serve):
    import signal

    server = serve("example:headphones", "--workers", 2)
    state = httpx.post(f"{server.url}api/interviews", json={"problem": "headphones"}, timeout=60).json()
    server.send_signal(signal.SIGSTOP)
    assert httpx.get(f"{server.url}api/interviews/{state['id']}", timeout=60).json()["question"] == state["question"]
    server.kill()
    server.communicate(timeout=60)  # its standard error stays open while any worker lives
    with pytest.raises(httpx.TransportError):
        httpx.get(server.url)
