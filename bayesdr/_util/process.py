"""A setting of the whole process, which several threads may need at once."""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from typing import Any


class ProcessSetting:
    """The first thread to enter applies the setting, and the last to leave lifts it."""

    def __init__(self, apply: Callable[[], AbstractContextManager[Any]]) -> None:
        self._apply, self._applied, self._lock = apply, ExitStack(), threading.Lock()
        self._users: list[int] = []

    @property
    def held(self) -> bool:
        """Whether the calling thread is inside."""
        return threading.get_ident() in self._users

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._applied.enter_context(self._apply())
            self._users.append(threading.get_ident())

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users.remove(threading.get_ident())
            if not self._users:
                self._applied.close()
