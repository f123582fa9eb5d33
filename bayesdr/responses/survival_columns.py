"""The times and events in a user's table."""

import pandas as pd

from bayesdr._util.arrays import Array
from bayesdr._util.spelling import advice, listed
from bayesdr.responses.base import finite_numbers

EVENT_WORDS = {
    **dict.fromkeys(["1", "1.0", "true", "yes", "dead", "deceased", "died", "event"], True),
    **dict.fromkeys(["0", "0.0", "false", "no", "alive", "living", "censored"], False),
}
#: Words that say what happened, whatever their column is called.
PLAIN_WORDS = ["dead", "deceased", "died", "event", "alive", "living", "censored"]


def survival_table(y: pd.DataFrame) -> pd.DataFrame:
    """The columns time and event, found by name or, of two, by which holds only two values."""
    names = [str(name).strip().lower() for name in y.columns]
    if "time" in names and "event" in names:
        order = [names.index("time"), names.index("event")]
    elif y.shape[1] == 2:
        order = [1, 0] if y.iloc[:, 0].nunique() <= 2 < y.iloc[:, 1].nunique() else [0, 1]
    else:
        raise ValueError(
            "A survival response needs the columns 'time' and 'event', or a structured array "
            f"as scikit-survival makes; got {listed(y.columns)}."
        )
    _refuse_misleading(y.iloc[:, order[0]], y.iloc[:, order[1]])
    return y.iloc[:, order].set_axis(["time", "event"], axis=1)


def times_and_events(y: pd.DataFrame) -> tuple[Array, Array]:
    y = survival_table(y)
    time, words = finite_numbers(y["time"]), _event_words(y["event"])
    if (time < 0).any():
        raise ValueError(f"The survival time is negative for sample {listed(y.index[time < 0])}.")
    if (unknown := y["event"][~words.isin(EVENT_WORDS)]).size:
        remedy = advice("", " Name the value that marks an event: --event COLUMN=VALUE.")
        raise ValueError(
            "event must be 1 (or True) for an event and 0 for a censored time, "
            f"not {listed(unknown.unique())}.{remedy}"
        )
    return time, words.map(EVENT_WORDS).to_numpy(dtype=bool)


def _event_words(event: pd.Series) -> pd.Series:
    """cBioPortal writes "1:DECEASED"."""
    return event.astype(str).str.split(":").str[0].str.strip().str.lower()


def _refuse_misleading(time: pd.Series, event: pd.Series) -> None:
    """Stop at two tables that would be fitted without complaint, and wrongly."""
    words, name = _event_words(event.dropna()), str(event.name)
    if "cens" in name.lower() and not words.isin(PLAIN_WORDS).all():
        remedy = advice(
            "Give a column named 'event' that is 1 for an event",
            f"Say which value marks an event: --event {name}=0, or --event {name}=1",
        )
        raise ValueError(
            f"By its name, the event column {name!r} may be 1 for a censored time; yet some "
            f"studies write 1 there for an event. {remedy}."
        )
    happened, timeless = words.map(EVENT_WORDS).to_numpy(), time.isna()[event.notna().to_numpy()]
    censored, events = (timeless[happened == value] for value in (False, True))
    if censored.sum() > len(censored) / 2 and events.sum() <= len(events) / 2:
        raise ValueError(
            f"{censored.sum():,} of the {len(censored):,} censored samples have no time in "
            f"{str(time.name)!r}, which looks like the time of the event alone. Leaving them out "
            "would make survival look far worse. Give a time that is also the last follow-up of "
            "those without an event (in GDC's tables: days_to_death, else days_to_last_follow_up)."
        )
