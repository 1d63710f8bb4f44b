"""Watching that covers a whole process."""

from typing_extensions import Self

from cadmas._options import Settings, WatchOptions


class Watch:
    """Whether a framework's runs are being recorded. As a context manager it stops on exit."""

    def __init__(self) -> None:
        self._settings: Settings | None = None

    def _start(self, options: WatchOptions) -> Self:
        self._settings = Settings(options, WatchOptions)
        return self

    def stop(self) -> None:
        """Record no run that starts from now on."""
        self._settings = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
