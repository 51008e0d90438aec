"""The reliability diagram of `sce calibrate`, as a PNG."""

import io

from sce_cli.base.errors import needs_formats
from sce_cli.diagnose.calibrate import Calibration
from sce_cli.export.destination import Destination

_LEFT, _TOP, _SIDE, _COUNTS_HEIGHT = 80, 50, 480, 70
_BAR, _GAP, _GRID = "#3b75af", "#e0604d", "#dddddd"


def draw(report: Calibration, to: Destination) -> None:
    try:
        from PIL import Image, ImageDraw, ImageFont
    except ImportError:
        raise needs_formats("Drawing the diagram", "pillow") from None
    image = Image.new("RGB", (_LEFT + _SIDE + 30, _TOP + _SIDE + _COUNTS_HEIGHT + 75), "white")
    pen, font = ImageDraw.Draw(image), ImageFont.load_default(14)
    floor = _TOP + _SIDE + 15 + _COUNTS_HEIGHT

    def at(confidence: float, accuracy: float) -> tuple[float, float]:
        return _LEFT + _SIDE * confidence, _TOP + _SIDE * (1 - accuracy)

    def write(x: float, y: float, text: str, anchor: str) -> None:
        pen.text((x, y), text, "black", font, anchor)

    for tick in (step / 5 for step in range(6)):
        pen.line([at(0, tick), at(1, tick)], _GRID)
        write(_LEFT - 8, at(0, tick)[1], f"{tick:.0%}", "rm")
        write(at(tick, 0)[0], floor + 6, f"{tick:.0%}", "mt")
    most = max(each.count for each in report.bins)
    for each in (each for each in report.bins if each.count):
        (left, bottom), (right, top) = at(each.low, 0), at(each.high, each.accuracy)
        right, claimed = max(left, right - 2), at(0, each.confidence)[1]
        pen.rectangle([left, min(top, bottom - 1), right, bottom], _BAR)
        pen.line([left, claimed, right, claimed], _GAP, 3)
        pen.rectangle(
            [left, floor - max(1, _COUNTS_HEIGHT * each.count / most), right, floor], "grey"
        )
    pen.line([at(0, 0), at(1, 1)], "black")
    write(_LEFT - 8, floor - _COUNTS_HEIGHT, f"{most:,}", "rt")
    write(_LEFT - 8, floor, "count", "rb")
    write(_LEFT + _SIDE / 2, floor + 30, "Confidence", "mt")
    write(_LEFT, 8, "Accuracy (blue) against mean confidence (red) in each bin", "lt")
    write(_LEFT, 27, f"ECE {report.ece:.4f}; best temperature {report.temperature:.4g}", "lt")
    image.save(buffer := io.BytesIO(), "PNG")
    to.write(buffer.getvalue())
