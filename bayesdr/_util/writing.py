"""Writing files so that an interruption leaves the old ones whole, and nothing else behind."""

import os
import shutil
import signal
import tempfile
import threading
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

STOP_SIGNALS = [getattr(signal, n) for n in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, n)]


@contextmanager
def replacing(path: str | os.PathLike[str], private: bool = False) -> Iterator[Path]:
    """Yield a temporary path, which takes the place of `path` once the block has written it.

    A `private` file is readable by its owner only, from its first byte.
    """
    path = Path(path).expanduser().resolve()
    if not path.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path.name}: there is no folder {path.parent}.")
    if path.is_dir():
        raise IsADirectoryError(f"{path} is a folder; give the name of a file.")
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.partial")
    with unwinding():
        try:
            partial.touch(0o600 if private else 0o666)
            yield partial
            if path.exists() and not private:
                partial.chmod(path.stat().st_mode | 0o200)
            with partial.open("r+b") as file:
                os.fsync(file.fileno())
            partial.replace(path)
        except OSError as error:
            if error.errno and error.filename in (None, str(partial)):
                error.filename = str(path)
            raise
        finally:
            partial.unlink(missing_ok=True)


@contextmanager
def replacing_set(folder: Path, names: Iterable[str]) -> Iterator[Path]:
    """Yield an empty folder, whose files then take the place of the set `names` in `folder`.

    Old files of that set go even if nothing replaces them. If the block fails or is stopped,
    `folder` is left as it was.
    """
    new_folders = [each for each in (folder, *folder.parents) if not each.exists()]
    with unwinding():
        folder.mkdir(parents=True, exist_ok=True)
        draft = Path(tempfile.mkdtemp(prefix=".partial-", dir=folder))
        try:
            yield draft
            with _uninterrupted():
                for name in names:
                    if not (draft / name).exists():
                        (folder / name).unlink(missing_ok=True)
                for file in draft.iterdir():
                    file.replace(folder / file.name)
        finally:
            with _uninterrupted():
                shutil.rmtree(draft)
                for each in new_folders:
                    with suppress(OSError):  # it holds the results
                        each.rmdir()


@contextmanager
def unwinding() -> Iterator[None]:
    """A signal that would end the process on the spot ends it through `finally` blocks instead."""

    def leave(number: int, frame: Any) -> None:
        raise SystemExit(128 + number)

    with _handling([s for s in STOP_SIGNALS if signal.getsignal(s) == signal.SIG_DFL], leave):
        yield


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Signals to stop wait until the block is over."""
    waiting: list[int] = []
    with _handling(STOP_SIGNALS, lambda number, frame: waiting.append(number)):
        yield
    for number in waiting:
        signal.raise_signal(number)


@contextmanager
def _handling(signals: list[Any], handler: Callable[[int, Any], None]) -> Iterator[None]:
    """Only the main thread receives signals, and only it may set their handlers."""
    is_main = threading.current_thread() is threading.main_thread()
    before = {number: signal.signal(number, handler) for number in signals if is_main}
    try:
        yield
    finally:
        for number, previous in before.items():
            signal.signal(number, previous)
