"""An assignment problem's circuit doubles with each row, which is seen before compiling."""

import pytest

import regretopt


def assignment(size, folder):
    cells = [[f"x{row}_{column}" for column in range(size)] for row in range(size)]
    rows = "\n".join(f" c{at}: {' + '.join(line)} = 1" for at, line in enumerate([*cells, *zip(*cells, strict=True)]))
    names = " ".join(name for line in cells for name in line)
    (path := folder / "grid.lp").write_text(f"Minimize\n cost: x0_0\nSubject To\n{rows}\nBinary\n {names}\nEnd\n")
    return path


def test_a_wide_grid_is_refused_before_it_is_compiled(tmp_path):
    with pytest.raises(regretopt.InputError, match="grid too wide"):
        regretopt.load(assignment(26, tmp_path), criteria={"x0_0": {"prefer": "low"}}, space="compiled")


def test_a_narrow_grid_is_compiled(tmp_path):
    problem = regretopt.load(assignment(6, tmp_path), criteria={"x0_0": {"prefer": "low"}}, space="compiled")
    assert problem.space.count() == 720
