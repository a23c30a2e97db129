"""Lets commands share groups of flags: a dataclass parameter stands for all of its fields."""

import inspect
from collections.abc import Callable
from dataclasses import is_dataclass
from functools import wraps
from typing import Any


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """`command` with a signature that Typer can read, in which each group is spread out."""
    own = inspect.signature(command).parameters
    groups: dict[str, Any] = {
        name: given.annotation for name, given in own.items() if is_dataclass(given.annotation)
    }
    members = {name: inspect.signature(group).parameters for name, group in groups.items()}

    @wraps(command)
    def call(**flags: Any) -> None:
        built = {
            name: groups[name](**{flag: flags.pop(flag) for flag in members[name]})
            for name in groups
        }
        command(**flags, **built)

    spread = [given for name, given in own.items() if name not in groups]
    spread += [flag for flags in members.values() for flag in flags.values()]
    parameters = [flag.replace(kind=flag.KEYWORD_ONLY) for flag in spread]
    call.__annotations__ = {flag.name: flag.annotation for flag in parameters}
    vars(call)["__signature__"] = inspect.Signature(parameters)
    return call
