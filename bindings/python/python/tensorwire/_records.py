"""Builds dataclasses from the dicts and lists that the native part returns."""

import dataclasses
import functools
import types
import typing
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")
_MAKERS: dict[type, dict[str, Callable[[Any], Any]]] = {}


def build(cls: type[T], fields: dict[str, Any]) -> T:
    """A field that is absent is None, and one that `cls` does not have is dropped."""
    if cls not in _MAKERS:
        _MAKERS[cls] = {name: _maker(hint) for name, hint in typing.get_type_hints(cls).items()}
    return cls(**{name: make(fields.get(name)) for name, make in _MAKERS[cls].items()})


def _maker(hint: Any) -> Callable[[Any], Any]:
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if isinstance(hint, type) and dataclasses.is_dataclass(hint):
        return functools.partial(build, hint)
    if origin in (types.UnionType, typing.Union):
        inner = _maker(arguments[0])
        return lambda value: None if value is None else inner(value)
    if origin is tuple:
        item = _maker(arguments[0])
        return lambda values: tuple(map(item, values))
    if origin is dict:
        item = _maker(arguments[1])
        return lambda values: {key: item(value) for key, value in values.items()}
    if hint is range:
        return lambda value: range(value["start"], value["end"])
    return lambda value: value
