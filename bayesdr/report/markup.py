"""The HTML templates. Whatever is put into them is escaped."""

from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from bayesdr.report.tables import TextTable


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("bayesdr.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["text_table"] = TextTable.from_frame
    return environment


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)
