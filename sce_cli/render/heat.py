"""A heat map of each pixel's value, legible without colour."""

import numpy as np
from rich.text import Text

from sce_cli.maths import core
from sce_cli.problem.layout import Layout
from sce_cli.render.overview import map_columns
from sce_cli.render.page import Page

_SHADES = (("·", "dim"), ("░", "magenta"), ("▒", "red"), ("▓", "yellow"), ("█", "bright_yellow"))
_IGNORED = ("/", "blue")
_GAP = 3


def show(page: Page, maps: dict[int, core.Floats], layout: Layout, what: str) -> None:
    """Show the samples' maps side by side, in one scale."""
    if not maps:
        return
    means = list(maps.values())
    rows, columns = means[0].shape
    top = float(np.max(means, where=np.isfinite(means), initial=0))
    # Even steps in the square root: most pixels of a trained model lie near 0.
    edges = top * np.linspace(0, 1, len(_SHADES) + 1)[1:-1] ** 2
    is_whole = (rows, columns) == layout.sample_shape
    stretch = 2 if is_whole and 2 * columns <= map_columns(page.width, layout.samples) else 1
    titles = [f"{what[0].upper()}{what[1:]} map of sample {sample}" for sample in maps]
    width = max(columns * stretch, *map(len, titles)) + _GAP

    page.line()
    page.line(Text("".join(title.ljust(width) for title in titles).rstrip(), "bold"))
    for row in range(rows):
        line = Text()
        for index, image in enumerate(means):
            line.pad_right(index * width - len(line))
            for value in image[row]:
                mark, style = (
                    _IGNORED if np.isnan(value) else _SHADES[np.searchsorted(edges, value)]
                )
                line.append(mark * stretch, style)
        page.line(line)
    bounds = [*(f"≤{edge:.2g}" for edge in edges), f">{edges[-1]:.2g}"]
    keys = (
        Text.assemble(shade, f"\u00a0{bound}  ")
        for shade, bound in zip(_SHADES, bounds, strict=True)
    )
    page.say(*keys, _IGNORED, " ignored")
    if not is_whole:
        page.say("A cell is the mean of its pixels. For full resolution: -o map.png", style="dim")
