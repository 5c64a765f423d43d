"""Output that is redirected under an encoding which lacks some of the user's letters."""

import json
import os
import subprocess
import sys

import pytest


def redirected(folder, *arguments):
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = subprocess.run([sys.executable, *arguments], cwd=folder, env=environment, capture_output=True, check=True)
    return done.stdout


@pytest.fixture
def shop(tmp_path):
    (tmp_path / "rows.csv").write_text("name,q\nżuk,2\nbus,1\n", encoding="utf-8")
    instance = '[catalog]\nfile = "rows.csv"\nid = "name"\nencoding = "utf-8"\n[criteria]\nq = {}\n'
    (tmp_path / "shop.toml").write_text(instance)
    return tmp_path


def test_text_shows_the_letters_code(shop):
    assert b"\\u017cuk" in redirected(shop, "-m", "regretopt", "solve", "shop.toml")


def test_json_loses_nothing(shop):
    assert json.loads(redirected(shop, "-m", "regretopt", "solve", "shop.toml", "--json"))["set"][0]["id"] == "żuk"


def test_csv_loses_nothing(tmp_path):
    program = "from regretopt.cli.console import print_csv; print_csv(['name'], [['\\u017cuk']])"
    assert redirected(tmp_path, "-c", program).decode("utf-8-sig").split() == ["name", "żuk"]
