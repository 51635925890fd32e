"""Frozen dataclasses that are quick to define.

`dataclass(frozen=True)` compiles six methods for each class, which would be a sixth of a small
`score`. Here it only collects the fields, and the methods are plain functions that read them.
Public classes stay standard, so that `help()` shows their arguments and plug-ins can extend them.
"""

from collections.abc import Callable
from dataclasses import MISSING, FrozenInstanceError, dataclass, field, fields, is_dataclass
from functools import partial
from operator import attrgetter
from typing import Any, TypeVar, dataclass_transform, overload

T = TypeVar("T")


@overload
def frozen(cls: type[T], /) -> type[T]: ...
@overload
def frozen(*, eq: bool = True, kw_only: bool = False) -> Callable[[type[T]], type[T]]: ...
@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def frozen(cls: Any = None, /, *, eq: bool = True, kw_only: bool = False) -> Any:
    """As `dataclass(frozen=True)`, but a plain subclass cannot set attributes either."""
    if cls is None:
        return partial(frozen, eq=eq, kw_only=kw_only)
    cls.__doc__ = cls.__doc__ or cls.__name__  # Or `dataclass` makes one from the signature.
    # It refuses to mix frozen classes with others, and ours may extend a public one.
    dataclass(cls, init=False, repr=False, eq=False, frozen=is_dataclass(cls), kw_only=kw_only)
    cls.__dataclass_params__.frozen = True
    methods = {"__init__": _init(cls), "__repr__": _repr, **(_by_value(cls) if eq else {})}
    for name, method in {**methods, "__setattr__": _refuse, "__delattr__": _refuse}.items():
        if not vars(cls).get(name):
            setattr(cls, name, method)
    return cls


def _init(cls: Any) -> Callable[..., None]:
    positional = [f.name for f in fields(cls) if f.init and not f.kw_only]
    defaults = {f.name: f.default for f in fields(cls)}
    factories = {f.name: f.default_factory for f in fields(cls) if f.default is MISSING}
    has_post_init = hasattr(cls, "__post_init__")

    def __init__(self: Any, /, *args: object, **named: object) -> None:
        given = dict(zip(positional, args, strict=False), **named)
        values = defaults | given
        if len(given) < len(args) + len(named) or len(values) > len(defaults):
            raise TypeError(f"{cls.__name__}() takes only {', '.join(defaults)}, once each")
        for name, factory in factories.items():
            if name not in given:
                if factory is MISSING:
                    raise TypeError(f"{cls.__name__}() needs '{name}'")
                values[name] = factory()
        vars(self).update(values)
        if has_post_init:
            self.__post_init__()

    return __init__


def _by_value(cls: Any) -> dict[str, Any]:
    compared = attrgetter("__class__", *(f.name for f in fields(cls) if f.compare))
    hashed = attrgetter(*(f.name for f in fields(cls) if f.compare and f.hash is not False))

    def __eq__(self: object, other: object) -> Any:
        return compared(self) == compared(other) if type(other) is type(self) else NotImplemented

    return {"__eq__": __eq__, "__hash__": lambda self: hash(hashed(self))}


def _refuse(self: object, name: str, *_: object) -> None:
    raise FrozenInstanceError(f"cannot change '{name}' of a {type(self).__name__}")


def _repr(self: Any) -> str:
    shown = (f"{f.name}={getattr(self, f.name)!r}" for f in fields(self) if f.repr)
    return f"{type(self).__qualname__}({', '.join(shown)})"
