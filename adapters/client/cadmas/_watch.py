"""Watching that covers a whole process."""

from typing_extensions import Self

from cadmas._options import Settings, WatchOptions
from cadmas._patches import Patches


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
