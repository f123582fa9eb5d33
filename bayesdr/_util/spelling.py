"""Names in messages: how they are shown, and what to tell someone who may have misspelt one."""

from collections.abc import Iterable
from difflib import get_close_matches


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
