"""The command line, run as users run it."""

import json
import signal
import subprocess
import sys

import numpy as np
import pytest

SHOP = '[catalog]\nfile = "shop.csv"\nid = "name"\n[criteria]\nprice = { prefer = "low" }\nsize = {}\n'


@pytest.fixture
def shop(tmp_path):
    (tmp_path / "shop.csv").write_text("name,price,size\n[bold]A\x1b[2J,1,1\nB,2,4\nC,5,5\n")

    def write(before="", after=""):
        (tmp_path / "shop.toml").write_text(before + "\n" + SHOP + after)
        return "shop.toml"

    return write


def test_help_imports_no_solver():
    shown = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "regretopt", "--help"], capture_output=True, text=True
    )
    assert "solve" in shown.stdout
    assert not [name for name in ("highspy", "pyomo", "ortools", "numpy", "networkx") if name in shown.stderr]


@pytest.mark.slow
@pytest.mark.parametrize("order", [("highs", "ortools"), ("ortools", "highs")])
def test_both_solvers_share_a_process(order):
    first = "import ortools.linear_solver.pywraplp" if order[0] == "ortools" else "import highspy"
    solves = f"[r.solve(r.load('example:lunch'), 2, method='mip', solver=s).status for s in {order}]"
    done = subprocess.run(
        [sys.executable, "-c", f"{first}; import regretopt as r; print({solves})"], capture_output=True, text=True
    )
    assert (done.stdout, done.stderr) == ("['optimal', 'optimal']\n", "")


def test_a_result_can_be_evaluated(run, shop, tmp_path):
    solved = run("solve", shop(), "--k", 2, "--json")
    (tmp_path / "set.json").write_text(solved.stdout)
    result = json.loads(solved.stdout)
    assert {"status", "value", "lower", "upper", "set", "witness", "seconds"} <= set(result)
    assert json.loads(run("evaluate", shop(), "--set", "set.json", "--json").stdout)["max_regret"] == result["value"]


def test_names_are_shown_as_text(run, shop):
    shown = run("solve", shop(), "--k", 3).stdout
    assert "[bold]A" in shown
    assert "\x1b" not in shown


@pytest.mark.parametrize(
    ("before", "after", "flags", "code", "message"),
    [
        ("", "sise = {}", (), 2, "shop.toml: criteria.sise: unknown column 'sise'; did you mean 'size'?"),
        ('rules = ["price <"]', "", (), 2, "ends too early"),
        ('rules = ["price * size < 3"]', "", (), 2, "not linear"),
        ("rules = [", "", (), 2, "not valid TOML"),
        ('rules = ["price < 2", "size > 0", "size > 3"]', "", (), 3, "together:\n  price < 2\n  size > 3\n"),
        ("", '[weights]\nknown = ["price >= 2"]', (), 3, "price >= 2"),
        ("", "", ("--k", 0), 2, "k must be between 1 and 20"),
        ("", "", ("--solver", "nothing"), 2, "not installed"),
        ("", "", ("--method", "gready"), 2, "did you mean 'greedy'"),
    ],
)
def test_bad_input_gets_one_message(run, shop, before, after, flags, code, message):
    done = run("solve", shop(before, after), *flags)
    assert (done.returncode, done.stdout) == (code, "")
    assert message in done.stderr
    assert done.stderr.count("error") == 1
    assert "Traceback" not in done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("flags", [(), ("--method", "mip"), ("--method", "mip", "--solver", "ortools")])
def test_ctrl_c_returns_the_best_set_so_far(tmp_path, flags):
    rows = np.random.default_rng(0).random((300, 14))
    np.savetxt(tmp_path / "hard.csv", rows, delimiter=",", header=",".join("abcdefghijklmn"), comments="")
    spec = {"catalog": {"file": "hard.csv"}, "criteria": {name: {} for name in "abcdefghijklmn"}}
    (tmp_path / "hard.json").write_text(json.dumps(spec))
    command = [sys.executable, "-m", "regretopt", "solve", tmp_path / "hard.json", "--k", "12", "--json", *flags]
    restore = lambda: signal.signal(signal.SIGINT, signal.default_int_handler)  # noqa: E731
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, preexec_fn=restore
    ) as solving:
        assert "lower" in solving.stderr.readline()
        solving.send_signal(signal.SIGINT)
        result = json.loads(solving.communicate(timeout=120)[0])
    assert (result["status"], len(result["set"])) == ("interrupted", 12)
    assert result["lower"] < result["upper"]


@pytest.mark.slow
def test_ask_saves_and_resumes(run):
    first = run(
        "ask", "example:headphones", "--save", "a.json", "--json", typed="400\n1\nwhat\n2\nu\nrequire price <= 150\nq\n"
    )
    assert "type a number from 1 to 2" in first.stderr
    assert json.loads(first.stdout)["answers"] == 1
    final = json.loads(run("ask", "example:headphones", "--save", "a.json", "--json", typed="1\n" * 60).stdout)
    assert final["stop_reason"]
    assert final["recommendation"]["option"]["attributes"]["price"] <= 150
