"""How a command talks: results on stdout; progress, warnings and errors on stderr."""

import gc
import json
import math
import os
import re
import sys
import warnings
from collections import defaultdict
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from bayesdr._util.spelling import on_command_line


class Option(click.Option):
    """An option that --help lists under a heading."""

    def __init__(self, *args: Any, section: str, **settings: Any) -> None:
        super().__init__(*args, **settings)
        self.section = section

    def get_help_extra(self, ctx: click.Context) -> Any:
        extra = super().get_help_extra(ctx)
        extra.pop("range", None)
        return extra


class Command(click.Command):
    """A command whose warnings and errors are one plain line each."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Let one --model take all the names or files after it, as a shell's *.toml gives them."""
        spread: list[str] = []
        for arg in args:
            listing = spread[-2:-1] == ["--model"] or "".join(spread[-1:]).startswith("--model=")
            named = re.fullmatch(r"\w[\w-]*", arg) and not Path(arg).is_file()
            is_model = named or (arg.endswith(".toml") and not arg.startswith("-"))
            spread += ["--model", arg] if listing and is_model else [arg]
        return super().parse_args(ctx, spread)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections = defaultdict(list)
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (record := parameter.get_help_record(ctx)):
                sections[getattr(parameter, "section", "Help")].append(record)
        for title, records in sections.items():
            with formatter.section(title):
                formatter.write_dl(records)

    def invoke(self, ctx: click.Context) -> Any:
        seen = set()

        def warn(message: Warning | str, *_: Any, **__: Any) -> None:
            if str(message) not in seen:
                seen.add(str(message))
                say(f"Warning: {message}")

        if hasattr(sys.stdout, "reconfigure"):
            sys.stdout.reconfigure(errors="backslashreplace")
        token = on_command_line.set(True)
        try:
            with warnings.catch_warnings():
                warnings.showwarning = warn
                return super().invoke(ctx)
        except (click.ClickException, click.Abort, BrokenPipeError):
            raise
        except Exception as error:
            if os.environ.get("BAYESDR_TRACEBACK"):
                raise
            raise click.ClickException(_line(_explained(error))) from error
        finally:
            on_command_line.reset(token)


def imported(module: str) -> Any:
    """A command's module. Imports make many objects and no garbage, so none is looked for."""
    if module not in sys.modules:
        gc.disable()
        try:
            import_module(module)
        finally:
            gc.freeze()
            gc.enable()
    return sys.modules[module]


def _explained(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    if isinstance(error, ValueError | OSError):
        return str(error)
    if isinstance(error, MemoryError):
        return "The machine ran out of memory. Try fewer --jobs."
    return (
        f"bayesdr failed unexpectedly ({type(error).__name__}: {error}). "
        "Set BAYESDR_TRACEBACK=1 to see where."
    )


def _line(message: str) -> str:
    from bayesdr._util.text import plain  # it imports pandas, which --help does not need

    return plain(" ".join(message.splitlines()))


def say(message: str) -> None:
    click.echo(_line(message), err=True)


def print_json(document: dict[str, Any]) -> None:
    click.echo(json.dumps(_jsonable(document), indent=2, allow_nan=False))


def _jsonable(value: Any) -> Any:
    """Tables become lists of rows, and a number that is not finite becomes null."""
    import numpy as np
    import pandas as pd

    if isinstance(value, pd.DataFrame):
        value = value.reset_index().to_dict("records")
    if isinstance(value, np.generic | np.ndarray | pd.Index):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): _jsonable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_jsonable(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if isinstance(value, int | None) else str(value)
