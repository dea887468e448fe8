"""Python's garbage collector, kept out of the way while much is loaded."""

import gc


class CollectorPaused:
    """Loading makes millions of objects and no garbage, which Python would keep searching."""

    def __enter__(self) -> None:
        self._was_enabled = gc.isenabled()
        gc.disable()

    def __exit__(self, *_: object) -> None:
        if self._was_enabled:
            gc.enable()
