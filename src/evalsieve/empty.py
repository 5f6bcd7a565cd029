"""One empty list and dict for the fields that most cases and answers leave empty. Nothing may change them.

A container of its own for each such field takes a quarter of a large run's memory.
"""

from typing import Any

NO_ITEMS: list[Any] = []
NO_ENTRIES: dict[Any, Any] = {}
