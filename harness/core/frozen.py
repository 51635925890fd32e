"""Frozen dataclasses that are quick to define.

`dataclass(frozen=True)` compiles six methods for each class, which would be a sixth of a small
`score`. Here it only collects the fields, and the methods are plain functions that read them.
"""

from collections.abc import Callable
from dataclasses import MISSING, Field, FrozenInstanceError, dataclass, field, fields, is_dataclass
from functools import partial
from inspect import Parameter, Signature
from operator import attrgetter
from typing import Any, TypeVar, dataclass_transform, overload

T = TypeVar("T")


@overload
def frozen(cls: type[T], /) -> type[T]: ...
@overload
def frozen(*, eq: bool = True, kw_only: bool = False) -> Callable[[type[T]], type[T]]: ...
@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def frozen(cls: Any = None, /, *, eq: bool = True, kw_only: bool = False) -> Any:
    """As `dataclass(frozen=True)`. Either kind of class can extend the other."""
    if cls is None:
        return partial(frozen, eq=eq, kw_only=kw_only)
    cls.__doc__ = cls.__doc__ or cls.__name__  # Or `dataclass` makes one from the signature.
    # It refuses to mix frozen classes with others, and this one may have a frozen base.
    dataclass(cls, init=False, repr=False, eq=False, frozen=is_dataclass(cls), kw_only=kw_only)
    cls.__dataclass_params__.frozen = True
    methods = {"__init__": _init(cls), "__repr__": _repr, **_read_only(cls)}
    for name, method in {**methods, **(_by_value(cls) if eq else {})}.items():
        if not vars(cls).get(name):
            setattr(cls, name, method)
    cls.__signature__ = _Arguments()
    return cls


class _Arguments:
    """The signature that `help()` shows, unless the class has an `__init__` of its own."""

    def __get__(self, instance: object, cls: Any) -> Signature | None:
        if instance is not None or cls.__init__.__module__ != __name__:
            return None
        arguments = (_argument(f) for f in fields(cls) if f.init)
        return Signature(sorted(arguments, key=attrgetter("kind")), return_annotation=None)


def _argument(f: Field[Any]) -> Parameter:
    kind = Parameter.KEYWORD_ONLY if f.kw_only else Parameter.POSITIONAL_OR_KEYWORD
    value = f.default if f.default_factory is MISSING else f.default_factory()
    default = Parameter.empty if value is MISSING else value
    return Parameter(f.name, kind, default=default, annotation=f.type)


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
        if type(self) is cls:
            vars(self).update(values)
        else:  # A plain subclass may have a property or a slot.
            for name, value in values.items():
                object.__setattr__(self, name, value)
        if has_post_init:
            self.__post_init__()

    return __init__


def _by_value(cls: Any) -> dict[str, Any]:
    compared = attrgetter("__class__", *(f.name for f in fields(cls) if f.compare))
    hashed = attrgetter(*(f.name for f in fields(cls) if f.compare and f.hash is not False))

    def __eq__(self: object, other: object) -> Any:
        return compared(self) == compared(other) if type(other) is type(self) else NotImplemented

    return {"__eq__": __eq__, "__hash__": lambda self: hash(hashed(self))}


def _read_only(cls: Any) -> dict[str, Any]:
    def base(self: Any, name: str) -> Any:
        """Only a plain subclass, as a plug-in may be, has attributes of its own to change."""
        if type(self) is cls or name in cls.__dataclass_fields__:
            raise FrozenInstanceError(f"cannot change '{name}' of a {type(self).__name__}")
        return super(cls, self)

    return {
        "__setattr__": lambda self, name, value: base(self, name).__setattr__(name, value),
        "__delattr__": lambda self, name: base(self, name).__delattr__(name),
    }


def _repr(self: Any) -> str:
    shown = (f"{f.name}={getattr(self, f.name)!r}" for f in fields(self) if f.repr)
    return f"{type(self).__qualname__}({', '.join(shown)})"
