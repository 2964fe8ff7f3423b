"""An experiment's progress bar, which can stand aside for that of a long solve."""

import contextlib
from collections.abc import Callable

from proxkit.progress import progress_bar


class Bar:
    """Appears when it is first called, and again when called after `release`."""

    def __init__(self, shown: bool, title: str) -> None:
        self._shown, self._title = shown, title
        self._open = contextlib.ExitStack()
        self._show: Callable[[float, str], None] | None = None

    def __call__(self, share: float, note: str = "") -> None:
        if self._show is None:
            self._show = self._open.enter_context(progress_bar(self._shown, self._title))
        self._show(share, note)

    def release(self) -> bool:
        """Free the terminal, and return what to pass to a solve or a path as `progress`."""
        self._open.close()
        self._show = None
        return self._shown
