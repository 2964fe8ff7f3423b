"""Attributes that are computed when first read."""

import functools
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    cached = functools.cached_property
else:

    class cached(functools.cached_property):
        """Without the lock that Python 3.11 takes, which is slow and shared by all instances."""

        def __get__(self, instance: Any, owner: Any = None) -> Any:
            if instance is None:
                return self
            value = instance.__dict__[self.attrname] = self.func(instance)
            return value
