"""Jobs that advance together, so that their requests for the same data are served as one.

Each job is ordinary code in a coroutine, suspended whenever it `ask`s. Nothing runs at the same
time as anything else, so the outcome repeats exactly.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol, Self, TypeVar

import greenlet

T = TypeVar("T")


class Request(Protocol):
    @property
    def kind(self) -> tuple[int, ...]:
        """Requests of one kind are served together, and the lowest kind first."""

    @classmethod
    def serve(cls, requests: list[Self]) -> list[Any]:
        """The answer to each."""


class _Job(greenlet.greenlet):  # type: ignore[misc]
    pass


def ask(request: Request) -> Any:
    """The answer to a request: with those of the other jobs if this is one, else at once."""
    current = greenlet.getcurrent()
    if isinstance(current, _Job):
        return current.parent.switch(request)
    return request.serve([request])[0]


def together(jobs: Sequence[Callable[[], T]]) -> Iterator[tuple[int, T]]:
    """Each job's position and outcome, in the order that they finish."""
    running = [_Job(job) for job in jobs]
    waiting = {place: job.switch() for place, job in enumerate(running)}
    while True:
        for place in [place for place in waiting if running[place].dead]:
            yield place, waiting.pop(place)
        if not waiting:
            return
        kind = min(request.kind for request in waiting.values())
        served = {place: request for place, request in waiting.items() if request.kind == kind}
        requests = list(served.values())
        for place, answer in zip(served, requests[0].serve(requests), strict=True):
            waiting[place] = running[place].switch(answer)
