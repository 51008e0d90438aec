"""What a screen of this width can show, and so what the pass has to collect for it."""

from sce_cli.metrics.breakdown import Listed, Wanted
from sce_cli.problem.dataset import Dataset

MOST_LISTED = 40  # a longer list becomes its worst rows


def for_a_screen(dataset: Dataset, asked: Listed, steps: bool, width: int) -> Wanted:
    """Return the list that was asked for if it fits, and otherwise the worst rows and a map."""
    layout, size, files = dataset.first.layout, dataset.first.size, len(dataset.files)
    per = asked.per or ("sample" if asked.top or asked.details else None)
    if per == "sample" and size == layout.samples and (asked.top or asked.details):
        per = "position"
    if per in ("class", "group", "label"):  # the table itself ranks and cuts these
        worst = ("position",) if per == "class" else ()
        return Wanted(Listed(per, None, True), asked, worst, steps=steps)
    length = {"file": files, "position": size}.get(per or "", layout.samples)
    if per and (asked.top or (length <= MOST_LISTED and (per == "file" or not dataset.is_many))):
        return Wanted(Listed(per, asked.top, True), asked, steps=steps)
    kinds = {
        "file": files > 1 or per == "file",
        "sequence" if per == "sequence" else "sample": size > layout.samples > 1,
        "position": True,
    }
    is_image = len(layout.sample_shape) == 2 and min(layout.sample_shape) > 1
    has_map = is_image and not (dataset.is_many or steps) and per in (None, "position")
    return Wanted(
        asked=asked,
        worst=tuple(kind for kind, applies in kinds.items() if applies),
        map_columns=map_columns(width, layout.samples) if has_map else 0,
        whole=not dataset.is_many,
        steps=steps,
    )


def maps_side_by_side(width: int) -> int:
    return 2 if width >= 60 else 1


def map_columns(width: int, samples: int) -> int:
    return min(76, (width - 3) // 2 if min(samples, maps_side_by_side(width)) > 1 else width)
