"""The one way out: any report, in any format that its command has."""

from importlib import import_module
from typing import Any

from sce_cli.export.destination import Destination, opened

SCREENS = ("table", "markdown")


def width_of(form: str) -> int:
    import shutil  # which brings three compression libraries that -q can do without

    return 100 if form == "markdown" else max(20, shutil.get_terminal_size().columns)


def send(report: Any, command: str, form: str, given: dict[str, Any], to: Destination) -> None:
    """Write the report. With -q and a file, its bare result goes to standard output as well."""
    if form in SCREENS:
        from sce_cli.render.markdown import MarkdownPage
        from sce_cli.render.page import Page

        digits, width = given["digits"], width_of(form)
        page = (
            Page(digits, width, to.handle.isatty())
            if form == "table"
            else MarkdownPage(digits, width)
        )
        import_module(f"sce_cli.render.{command}").show(page, report)
        to.write(page.text())
    elif form == "bare" and command != "softmax":
        to.write(f"{report.bare}\n")
    else:
        from sce_cli.export.reports import write

        write(report, form, to)
    if given.get("quiet") and form != "bare":
        with opened(None) as standard_output:
            standard_output.write(f"{report.bare}\n")
