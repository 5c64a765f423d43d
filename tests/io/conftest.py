import pytest


@pytest.fixture
def saved(tmp_path):
    def saved(text):
        (tmp_path / "t.csv").write_text(text, "utf-8")
        return tmp_path / "t.csv"

    return saved
