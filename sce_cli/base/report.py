"""What all reports share. A report is frozen, and tables, JSON and Python only show it."""

import textwrap
from dataclasses import field, fields, replace
from typing import Any, TypeVar, cast

Report = TypeVar("Report")
_MOST_SHOWN = 10


def unpublished(default: Any = None) -> Any:
    """Declare a field for the tables alone. Every other field is a key of the JSON."""
    return field(default=default, repr=False, compare=False, metadata={"unpublished": True})


def optional() -> Any:
    """Declare a key that the JSON has only where it applies. In Python it is None elsewhere."""
    return field(default=None, metadata={"optional": True})


def published(report: Any) -> dict[str, Any]:
    return {
        each.name: value
        for each in fields(report)
        if "unpublished" not in each.metadata
        and ((value := getattr(report, each.name)) is not None or "optional" not in each.metadata)
    }


def only_published(report: Report) -> Report:
    """Return a copy without the inputs, for a caller to keep or pickle."""
    whole: Any = report
    unset = {f.name: f.default for f in fields(whole) if "unpublished" in f.metadata}
    return cast(Report, replace(whole, **unset))


def number_keys(report_type: Any) -> list[str]:
    numbers = (int, float, int | None, float | None)
    return [
        f.name for f in fields(report_type) if f.type in numbers and "unpublished" not in f.metadata
    ]


def brief(report: Any) -> str:
    """Return a report's `repr`: its first few figures, since its lists may have any length."""
    figures = {k: v for k, v in published(report).items() if isinstance(v, int | float | str)}
    shown = [
        f"{key}={value:.7g}" if isinstance(value, float) else f"{key}={value!r}"
        for key, value in list(figures.items())[:_MOST_SHOWN]
    ]
    text = f"{type(report).__name__}({', '.join([*shown, '...'])})"
    return textwrap.fill(text, 80, subsequent_indent="    ")
