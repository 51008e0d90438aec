"""The reliability diagram of `sce calibrate`, as PNG, SVG or PDF."""

import io
import math
import warnings
from typing import Any

from sce_cli.base.errors import needs_formats
from sce_cli.diagnose.calibrate import Calibration
from sce_cli.export.destination import Destination
from sce_cli.metrics.reliability import Bin

_COLOURS = ("#c8553d", "#2a6f97")  # as given, and at the temperature


def draw(report: Calibration, form: str, to: Destination) -> None:
    """Draw the bins as given and at the temperature side by side, each above its counts."""
    try:
        from matplotlib.figure import Figure  # pyplot would pick a back end, and keep state
    except ImportError:
        raise needs_formats("Drawing the diagram", "matplotlib") from None
    panels = [("As given", report.drawn[0], report.ece, report.loss)]
    if not math.isnan(report.temperature):
        title = f"At temperature {report.temperature:.3g}"
        title += "" if report.bias is None else ", with a bias"
        panels.append((title, report.drawn[1], report.ece_after, report.loss_after))
    figure = Figure(figsize=(1 + 4.8 * len(panels), 6), dpi=150, layout="constrained")
    axes = figure.subplots(
        2, len(panels), sharex=True, sharey="row", squeeze=False, height_ratios=(4, 1)
    )
    name = report.drawn_class
    for (curve, counts), (title, bins, ece, loss), colour in zip(
        axes.T, panels, _COLOURS, strict=False
    ):
        _draw_bins(curve, counts, [each for each in bins if each.count], colour)
        curve.set_title(f"{title}: ECE {ece:.3f}, loss {loss:.3f}", fontsize=13)
        counts.set_xlabel("Predicted probability" if name else "Confidence", fontsize=12)
    axes[0, 0].set_ylabel("Share with this label" if name else "Accuracy", fontsize=12)
    axes[1, 0].set_ylabel("Count", fontsize=12)
    axes[0, 0].legend(loc="upper left", frameon=False)
    of_class = f" of class {name}" if name else ""
    heading = f"Reliability{of_class} over {report.counts.scored:,} predictions"
    figure.suptitle(heading, fontsize=16, fontweight="bold", parse_math=False)
    with warnings.catch_warnings(action="ignore"):  # a class's name may lack a glyph
        figure.savefig(buffer := io.BytesIO(), format=form)
    to.write(buffer.getvalue())


def _draw_bins(curve: Any, counts: Any, bins: list[Bin], colour: str) -> None:
    curve.plot([0, 1], [0, 1], "--", color="grey", label="Perfectly calibrated")
    means, shares = [b.confidence for b in bins], [b.accuracy for b in bins]
    curve.plot(means, shares, color=colour, alpha=0.5, label="Model; a dot grows with its count")
    lows, highs = zip(*(each.interval() for each in bins), strict=True) if bins else ((), ())
    curve.vlines(means, lows, highs, color=colour, alpha=0.35, linewidth=3, label="95% range")
    areas = [15 + 250 * (b.count / max(each.count for each in bins)) ** 0.5 for b in bins]
    curve.scatter(means, shares, areas, colour, clip_on=False, zorder=3)
    curve.set(xlim=(0, 1), ylim=(0, 1.05))
    curve.grid(alpha=0.25)
    widths = [0.92 * (b.high - b.low) for b in bins]
    bars = counts.bar(
        [(b.low + b.high) / 2 for b in bins], [b.count for b in bins], widths, color=colour
    )
    if len(bins) <= 20 and max((b.count for b in bins), default=0) < 10_000:
        counts.bar_label(bars, fontsize=8)
    counts.margins(y=0.25)
    for axis in (curve.xaxis, curve.yaxis):
        axis.set_major_formatter("{x:.0%}")
    for panel in (curve, counts):
        panel.spines[["top", "right"]].set_visible(False)
