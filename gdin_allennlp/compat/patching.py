"""The table of patches.

A patch is a generator that takes a module of AllenNLP. What comes before its `yield` runs before
the module's body, and the rest after it. A name that is needed only for the import is lent with
`lend` around the `yield`, so other users of that library never see it.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from types import ModuleType
from typing import Any

Patch = Callable[[ModuleType], Iterator[None]]

_PATCHES: dict[str, list[Patch]] = defaultdict(list)


def patches(*module_names: str) -> Callable[[Patch], Patch]:
    def register(patch: Patch) -> Patch:
        for name in module_names:
            _PATCHES[name].append(patch)
        return patch

    return register


@contextmanager
def around(module: ModuleType) -> Iterator[None]:
    with ExitStack() as stack:
        for patch in _PATCHES.get(module.__name__, ()):
            stack.enter_context(contextmanager(patch)(module))
        yield


@contextmanager
def lend(owner: Any, **attributes: Any) -> Iterator[None]:
    """Gives a module or an object these attributes for the length of a block or a function."""
    own = vars(owner)
    before = {name: own[name] for name in attributes if name in own}
    own.update(attributes)
    try:
        yield
    finally:
        for name in attributes:
            own.pop(name, None)
        own.update(before)
