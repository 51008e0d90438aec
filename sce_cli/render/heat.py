"""A heat map of the loss of each pixel, legible without colour."""

import numpy as np
from rich.text import Text

from sce_cli.metrics.breakdown import HeatMaps, Sample
from sce_cli.problem.job import Job
from sce_cli.render.page import Page

_SHADES = (("·", "dim"), ("░", "magenta"), ("▒", "red"), ("▓", "yellow"), ("█", "bright_yellow"))
_IGNORED = ("/", "blue")
_MOST_ROWS, _MOST_COLUMNS, _GAP = 12, 76, 3


def _side_by_side(page: Page, job: Job) -> int:
    return 2 if job.layout.samples > 1 and page.width >= 60 else 1


def _room(page: Page, job: Job) -> int:
    count = _side_by_side(page, job)
    return min(_MOST_COLUMNS, (page.width - _GAP * (count - 1)) // count)


def grid_for(page: Page, job: Job) -> tuple[int, int]:
    """Rows and columns of cells that keep the image's proportions: a character is 1 by 2."""
    height, width = job.layout.sample_shape
    pixels_across = max(width / _room(page, job), height / (2 * _MOST_ROWS))
    rows, columns = round(height / pixels_across / 2), round(width / pixels_across)
    return max(1, min(height, rows)), max(1, min(width, columns))


def show(page: Page, maps: HeatMaps, worst: list[Sample]) -> None:
    job, (rows, columns) = maps.job, maps.grid
    samples = worst[: _side_by_side(page, job)]
    means = [maps.of(sample.number) for sample in samples]
    top = float(np.max(means, where=np.isfinite(means), initial=0))
    # Even steps in the square root: most pixels of a trained model lie near 0.
    edges = top * np.linspace(0, 1, len(_SHADES) + 1)[1:-1] ** 2
    is_whole = maps.grid == job.layout.sample_shape
    stretch = 2 if is_whole and 2 * columns <= _room(page, job) else 1
    titles = [f"Loss map of sample {sample.number}" for sample in samples]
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
