"""Charts of a capacity plan."""

import math

from shufflelab.views.chart import (
    BLUE,
    GREY,
    ORANGE,
    SKY,
    Axis,
    Box,
    Chart,
    Line,
    amounts,
    categories,
)
from shufflelab_engine.insight.capacity import Capacity

_MAX_MONTHS = 600


def capacity_steps(plan: Capacity) -> Chart:
    """From raw disk to room for data."""
    sizes = {"raw": plan.raw_tb, "usable": plan.usable_tb, "for data": plan.data_tb}
    boxes = [
        Box((0, tb), (n - 0.34, n + 0.34), BLUE if n == 2 else SKY, note=f"{round(tb, 1):,.9g} TB")
        for n, tb in enumerate(sizes.values())
    ]
    return Chart(
        "From raw disk to room for data",
        repr(plan),
        Axis("", 0, max(sizes.values()), ()),
        categories("", list(sizes), downward=True),
        {"step": list(sizes), "tb": list(sizes.values())},
        boxes,
        size=(300, 150),
    )


def capacity_fill(plan: Capacity) -> Chart:
    """The data held, against the room for it, month by month."""
    ends = [
        plan.months * 1.2 if math.isfinite(plan.months) else 0,
        *(m + 6 for m in plan.additions),
    ]
    months = range(math.ceil(min(max(12, *ends), _MAX_MONTHS)) + 1)
    held, room = [plan.held_at(m) for m in months], [plan.room_at(m) for m in months]
    top = max(*room, plan.held_tb) * 1.25
    stairs = [(m, tb) for m in months for tb in (room[max(m - 1, 0)], room[m])]
    lines = [
        Line(stairs, BLUE),
        Line([(m, tb) for m, tb in zip(months, held, strict=True) if tb <= top], ORANGE),
    ]
    if plan.months <= months[-1]:
        lines.append(Line([(plan.months, 0), (plan.months, plan.room_at(plan.months))], GREY, True))
    title = f"Full in {plan.months:,.1f} months" if math.isfinite(plan.months) else "Never full"
    return Chart(
        title,
        title,
        amounts("months from now", months[-1]),
        amounts("TB", top, whole=False),
        {"month": months, "held_tb": held, "room_tb": room},
        lines=lines,
        legend=[("room for data", BLUE), ("data held", ORANGE)],
        size=(420, 240),
    )
