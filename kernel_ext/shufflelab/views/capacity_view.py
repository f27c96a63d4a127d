"""A capacity plan, with sliders."""

from dataclasses import asdict
from typing import Any

import ipywidgets as widgets

from shufflelab.views.capacity_charts import capacity_fill, capacity_steps
from shufflelab.views.markup import Html, join, row, tag
from shufflelab.views.output import live, show, wrapping
from shufflelab_engine.insight.capacity import Capacity, capacity
from shufflelab_engine.units import counted, format_size

_POLICIES = ("RS-3-2", "RS-6-3", "RS-10-4")
_PLANNED_MONTHS = 36


def show_capacity(plan: Capacity) -> None:
    static = join(
        tag("p", repr(plan)), row(capacity_steps(plan).image(), capacity_fill(plan).image())
    )
    show(repr(plan), static, _planner(plan), replaces=True)


def _planner(plan: Capacity) -> Any:
    common = {"style": {"description_width": "9em"}, "layout": {"width": "27em"}}

    def whole(label: str, value: int, low: int, high: int) -> Any:
        return widgets.IntSlider(value, low, max(high, 2 * value), description=label, **common)

    def fraction(label: str, value: float, low: float, high: float, step: float, form: str) -> Any:
        low, high = min(low, value), max(high, value)
        return widgets.FloatSlider(
            value, min=low, max=high, step=step, description=label, readout_format=form, **common
        )

    policies = dict.fromkeys([*_POLICIES, *filter(None, [plan.erasure_coding])])
    controls = {
        "nodes": whole("Nodes", plan.nodes, 1, 200),
        "disk_tb": fraction("Disk per node, TB", plan.disk_tb, 1, 100, 1, ".1f"),
        "replication": whole("Replication", plan.replication, 1, 6),
        "erasure_coding": widgets.Dropdown(
            options=[("none", ""), *((policy, policy) for policy in policies)],
            value=plan.erasure_coding or "",
            description="Erasure coding",
            **common,
        ),
        "reserve": fraction("Reserve", plan.reserve, 0, 0.9, 0.05, ".0%"),
        "compression": fraction("Compression", plan.compression, 1, 10, 0.5, ".1f"),
        "held_tb": fraction("Data held, TB", plan.held_tb, 0, 500, 1, ".1f"),
        "growth_tb": fraction("TB a month", plan.growth_tb, 0, 50, 0.5, ".1f"),
        "growth_rate": fraction("Growth rate", plan.growth_rate, 0, 0.3, 0.01, ".0%"),
        "files": widgets.IntText(plan.files, description="Files", **common),
    }
    added, month = whole("Add nodes", 0, 0, 100), whole("in month", 12, 0, 120)
    horizon = whole("Must last, months", _PLANNED_MONTHS, 1, 120)

    def draw() -> Html:
        options = asdict(plan) | {name: control.value for name, control in controls.items()}
        options["erasure_coding"] = options["erasure_coding"] or None
        if added.value:
            options["additions"][month.value] = plan.additions.get(month.value, 0) + added.value
        now = capacity(**options)
        needed = counted(now.nodes_needed(horizon.value), "node")
        memory = f" The NameNode needs {format_size(now.namenode_bytes)}." if now.files else ""
        return join(
            tag("p", f"{now!r}. To last {horizon.value} months takes {needed}.{memory}"),
            row(capacity_steps(now).inline(), capacity_fill(now).inline()),
        )

    sliders = (*controls.values(), added, month, horizon)
    return widgets.VBox([live(draw, *sliders), wrapping(*sliders)])
