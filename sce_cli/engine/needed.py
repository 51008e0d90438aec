"""The view that spares a head its product at the positions that are not scored."""

from dataclasses import replace

import numpy as np

from sce_cli.arrays import Array
from sce_cli.arrays.product import Product
from sce_cli.arrays.views import Cut
from sce_cli.engine.looks import NOT_SCORED, labels_in, peeking_at
from sce_cli.problem.plan import Plan
from sce_cli.problem.problem import Problem

_SHOWN = 64  # the first positions, which a table may show whether or not they are scored


def without_unneeded_products(problem: Problem) -> Problem:
    """Return the problem whose logits are 0 where they are neither scored nor shown."""
    sides = [problem, *filter(None, [problem.other])]
    if problem.size <= _SHOWN or not any(_product_in(side.logits) for side in sides):
        return problem
    is_needed = np.zeros(problem.layout.positions, bool)
    plan = Plan.of(problem.layout, problem.logits)
    with peeking_at(problem):
        for box in plan.boxes(steps=plan.steps(2**18)):
            is_needed[box] = labels_in(problem, plan, box) != NOT_SCORED
    is_needed.flat[:_SHOWN] = True
    needed = np.flatnonzero(is_needed)

    def sparing(side: Problem) -> Problem:
        product = _product_in(side.logits)
        if product is None or product.positions != problem.layout.positions:
            return side
        logits: Array = product.only_at(needed)
        if isinstance(side.logits, Cut):
            logits = replace(side.logits, base=logits)
        return replace(side, logits=logits)

    return replace(sparing(problem), other=problem.other and sparing(problem.other))


def _product_in(logits: Array) -> Product | None:
    inner = logits.base if isinstance(logits, Cut) else logits
    return inner if isinstance(inner, Product) else None
