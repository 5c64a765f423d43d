"""Reading what a person types, or what a script pipes in."""

import sys

from regretopt.cli.console import plain


def is_terminal() -> bool:
    return sys.stdin.isatty()


def read(prompt: str) -> str:
    line = input(plain(prompt)).strip()
    if not sys.stdin.isatty():
        print(plain(line))
    return line
