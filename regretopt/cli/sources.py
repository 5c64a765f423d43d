"""What FILE names on the command line. Only here can it be code: `model.py:function`."""

import runpy
import sys
import traceback
from contextlib import redirect_stdout
from pathlib import Path

from regretopt.api.loading import load, with_solver
from regretopt.cli.flags import split_function
from regretopt.cli.progress import activity_log
from regretopt.errors import InputError, located, unknown
from regretopt.problem import Problem


def load_source(file: Path, solver: str | None, time_limit: float | None = None) -> Problem:
    def loaded(source: object) -> Problem:
        with activity_log("reading") as progress:
            return load(source, solver=solver or "highs", time_limit=time_limit, progress=progress)

    script, function = split_function(file)
    if script.suffix != ".py":
        return loaded(file)
    with located(script):
        built = _call(script, function)
        return with_solver(built, solver) if isinstance(built, Problem) else loaded(built)


def _call(script: Path, function: str) -> object:
    if not function:
        raise InputError(f"name the function that returns the model, as in {script.name}:build")
    if not script.is_file():
        raise InputError("there is no such file")
    sys.path.insert(0, str(script.resolve().parent))  # as under `python model.py`, it can import its neighbours
    try:
        with redirect_stdout(sys.stderr):  # what it prints must not spoil --json
            names = runpy.run_path(str(script), run_name=script.stem)
            if not callable(names.get(function)):
                raise unknown("function", function, [n for n, v in names.items() if callable(v) and n[0] != "_"])
            built = names[function]()
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(script)]
        raise InputError(f"{f'line {lines[-1]}: ' if lines else ''}{type(error).__name__}: {error}") from None
    if built is None:
        raise InputError(f"{function} returned nothing; it must return a model or a problem")
    return built
