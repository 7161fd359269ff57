"""Pydantic's many-line errors, cut down to one line for a user."""

import reprlib

from pydantic import ValidationError


def first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    where = ".".join(map(str, problem["loc"]))
    if problem["type"] == "missing":
        return f"the key {where} is missing"
    cause = f"{problem['msg']} (found {reprlib.repr(problem['input'])})"
    return f"{where}: {cause}" if where else cause
