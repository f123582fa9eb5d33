"""Names in messages: how they are shown, and what to tell someone who may have misspelt one."""

import shlex
from collections.abc import Iterable
from contextvars import ContextVar
from difflib import get_close_matches

#: Set while a command runs, so that messages name its options, and not Python's arguments.
on_command_line = ContextVar("on_command_line", default=False)


def listed(names: Iterable[object], most: int = 5) -> str:
    """A few names for a message, each in full."""
    texts = [repr(str(name)) for name in names]
    more = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + more


def hint(word: str, choices: Iterable[str]) -> str:
    """The nearest choice in any letter case, if one is close, and then all of them."""
    known = {choice.lower(): choice for choice in reversed(list(choices))}
    close = get_close_matches(word.lower(), known, n=1)
    guess = f"Did you mean {known[close[0]]!r}? " if close else ""
    return f"{guess}The choices are: {', '.join(reversed(known.values())) or 'none'}."


def refuse_lookalikes(labels: Iterable[object], what: str) -> None:
    """Refuse distinct labels that differ only in letter case or padding: one may be a slip."""
    seen: dict[str, str] = {}
    for label in map(str, labels):
        first = seen.setdefault(label.strip().casefold(), label)
        if first != label:
            raise ValueError(
                f"{what} has both {first!r} and {label!r}, which differ only in letter case or "
                "spaces. Spell them alike if they are the same, or further apart if they are not."
            )


def advice(python: str, command_line: str) -> str:
    """The words that suit the interface in use."""
    return command_line if on_command_line.get() else python


def option(name: str, value: object = None) -> str:
    """An argument as its user would type it: ``scale='counts'``, or ``--scale counts``."""
    flag = "--" + name.replace("_", "-")
    if value is None:
        return advice(f"{name}=", flag)
    return advice(f"{name}={value!r}", f"{flag} {shlex.quote(str(value))}")
