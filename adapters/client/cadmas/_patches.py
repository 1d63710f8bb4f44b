"""What an adapter replaces in its framework, and the private names that it relies on.

Each adapter has one table. If a framework's new version lacks a name in it, the adapter warns
once and leaves the program as it was. A Watch keeps a table in use for a whole process.
"""

import functools
import importlib
import inspect
import threading
from collections.abc import Callable, Collection, Mapping
from typing import Any

from typing_extensions import Self

from cadmas._coroutines import as_coroutine, block_on
from cadmas._errors import warn_once
from cadmas._options import Settings, WatchOptions
from cadmas._process import in_each_process

Wrapper = Callable[..., Any]
"""Runs in place of a framework's function, and is given that function before its arguments."""


def blocking(wrapper: Wrapper) -> Wrapper:
    """Return the wrapper of a blocking function, from that of its async twin."""
    return lambda own, /, *args, **kwargs: block_on(wrapper(as_coroutine(own), *args, **kwargs))


def wrapped(own: Any, wrapper: Wrapper) -> Any:
    """Return the function to put in the place of `own`. It is async if both are."""

    def plain(*args: Any, **kwargs: Any) -> Any:
        return wrapper(own, *args, **kwargs)

    async def awaited(*args: Any, **kwargs: Any) -> Any:
        return await wrapper(own, *args, **kwargs)

    function = awaited if all(map(inspect.iscoroutinefunction, (own, wrapper))) else plain
    return functools.update_wrapper(function, own)


class Patches:
    """A table of names, each written as "module:name" or "module:Class.attribute".

    `wraps` are replaced while anything uses the table, and `needs` are only read. An attribute
    of instances counts as present if its class annotates it, or sets it in `__init__`.
    """

    def __init__(
        self,
        framework: str,
        wraps: Mapping[str, Wrapper] | None = None,
        needs: Collection[str] = (),
    ) -> None:
        self._framework, self._wraps = framework, wraps or {}
        self.names = (*self._wraps, *needs)
        self._users: set[object] = set()
        # What each wrapped name stood for before, which is None if inherited, and stands for now.
        self._replaced: dict[str, tuple[Any, Any]] = {}
        self._found: dict[str, Any] = {}
        in_each_process(self, Patches._reset)

    def _reset(self) -> None:
        self._lock = threading.Lock()

    def __getitem__(self, name: str) -> Any:
        """Return what a name stands for. Its last part is enough. Ask `apply` first."""
        if name not in self._found:
            [whole] = (each for each in self.names if each.endswith((f":{name}", f".{name}")))
            self._found[name] = getattr(*_find(whole))
        return self._found[name]

    def apply(self, user: object = None) -> bool:
        """Put every wrapper in place and return True, or else none.

        They stay until `undo(user)`, and so without a user for good.
        """
        with self._lock:
            if not self._users:
                if missing := next((name for name in self.names if not _exists(name)), None):
                    warn_once(
                        f"this version of {self._framework} has no {missing}, so the program runs"
                        " as it would without Cadmas. Update Cadmas, or use an earlier version."
                    )
                    return False
                for name in self._wraps.keys() - self._replaced.keys():
                    self._wrap(name)
            self._users.add(user)
            return True

    def undo(self, user: object) -> None:
        """Put the framework's own functions back, unless something else still uses the table."""
        with self._lock:
            self._users.discard(user)
            for name in () if self._users else list(self._replaced):
                self._unwrap(name)

    def _wrap(self, name: str) -> None:
        owner, attribute = _find(name)
        wrapper = wrapped(getattr(owner, attribute), self._wraps[name])
        self._replaced[name] = vars(owner).get(attribute), wrapper
        setattr(owner, attribute, wrapper)

    def _unwrap(self, name: str) -> None:
        (owner, attribute), (original, wrapper) = _find(name), self._replaced[name]
        # If another library has wrapped it since, both stay. With no watch, ours only passes on.
        if vars(owner).get(attribute) is wrapper:
            del self._replaced[name]
            if original is None:
                delattr(owner, attribute)
            else:
                setattr(owner, attribute, original)


def _find(name: str) -> tuple[Any, str]:
    """Return the module or class that should hold a name, and the name's last part."""
    module, _, path = name.partition(":")
    *owners, attribute = path.split(".")
    return functools.reduce(getattr, owners, importlib.import_module(module)), attribute


def _exists(name: str) -> bool:
    try:
        owner, attribute = _find(name)
    except (ImportError, AttributeError):
        return False
    classes = getattr(owner, "__mro__", ())
    return hasattr(owner, attribute) or any(attribute in _declared(cls) for cls in classes)


def _declared(cls: type) -> Collection[str]:
    code = getattr(inspect.unwrap(vars(cls).get("__init__", object)), "__code__", None)
    return {*getattr(cls, "__annotations__", ()), *(code.co_names if code else ())}


class Watch:
    """Whether a framework's runs are being recorded. As a context manager it stops on exit."""

    def __init__(self, patches: Patches) -> None:
        self._patches = patches
        self._settings: Settings | None = None

    def _start(self, options: WatchOptions) -> Self:
        settings = Settings(options, WatchOptions)
        self._settings = settings if self._patches.apply(self) else None
        return self

    def stop(self) -> None:
        """Record no run that starts from now on, and leave the framework as it was."""
        self._settings = None
        self._patches.undo(self)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
