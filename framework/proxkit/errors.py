"""The errors and warnings that proxkit raises on purpose."""

from collections.abc import Iterable
from typing import Any


class ProxkitError(Exception):
    """Base of every deliberate error."""


class InputError(ProxkitError, ValueError):
    """An argument that cannot be used. The message names it."""


class PluginError(ProxkitError):
    """A plugin that cannot be loaded, clashes with another, or breaks its protocol."""


class ConvergenceWarning(UserWarning):
    """A run ended without a certificate."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during a run. `result` holds the best of what was found."""

    def __init__(self, result: Any) -> None:
        super().__init__("the best point so far is in this exception's `result`")
        self.result = result


def unknown(what: str, name: object, known: Iterable[str], hint: str = "") -> InputError:
    """The error for a mistyped name, with the nearest valid one unless there is a better `hint`."""
    import difflib

    choices = sorted(known)
    nearest = difflib.get_close_matches(str(name).lower(), choices, n=1)
    hint = hint or (f" Did you mean {nearest[0]!r}?" if nearest else "")
    return InputError(f"Unknown {what} {name!r}.{hint} Choices: {', '.join(choices) or 'none'}.")
