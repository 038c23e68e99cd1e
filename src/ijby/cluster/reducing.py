"""Reductions that need no shuffle of rows: each partition gives a state for each of its groups."""

from collections.abc import Callable, Sequence
from functools import partial

from ijby.batched.merging import states_of, steps_of
from ijby.cluster import shuffle
from ijby.cluster.graph import Layer
from ijby.cluster.inference import typed
from ijby.cluster.local import in_groups, names_read, one_for_each, wrap
from ijby.cluster.parts import Part, emptied, merged
from ijby.cluster.spread import Spread, size_of
from ijby.cluster.steps import Demand, Step
from ijby.compute.grouping import find_groups
from ijby.compute.groups import whole
from ijby.data.frame import Frame, Names
from ijby.data.rows import Rows
from ijby.data.vector import Vector
from ijby.errors import in_clause
from ijby.expr.nodes import Node
from ijby.query import run
from ijby.query.clauses import by
from ijby.query.parse import ALL, Query
from ijby.query.scope import Scope
from ijby.query.select import Items
from ijby.settings import current


def named(reductions: Sequence[Node]) -> Items:
    """Each under a name that no user sees."""
    return Items([(f"\0reduction {at}", node) for at, node in enumerate(reductions)], True)


def reduced(table: Step, clause: by | None, reductions: Items) -> Step:
    """The groups' columns, and the reductions. Requires: those merge, and `by` is of each row."""
    query = Query(ALL, reductions, verbose=False)
    query.by = clause
    of_nothing = run.read(table.schema, query, wrap)
    nothing = run.scope_of(table.schema, query, wrap)
    keys = [node for _, node in clause.items] if clause else []

    def build(demand: Demand) -> Spread:
        spread = table.spread(
            names_read([*reductions.roots, *keys], table.schema), demand.bounds_on(nothing.plain)
        )
        begin = partial(_begun, query)
        if keys and not spread.keeps_together(nothing.plain) and _states_outgrow(spread, begin):
            states = one_for_each(in_groups(spread, keys).map("reduce", begin), nothing)
        else:
            spread = in_order_for(reductions, spread)
            states = spread.changing(lambda name: name not in nothing.plain).map("reduce", begin)
        return finished(states, tuple(nothing.keys), reductions, of_nothing)

    outline = Step(emptied(of_nothing), table.rows if clause else 1, build)
    return typed(outline, reductions.items, nothing)


def _states_outgrow(spread: Spread, begin: Callable[[Part], Part]) -> bool:
    """Whether groups are so small that it is better to shuffle the rows, to judge by one partition.

    With few partitions, that is not worth the wait.
    """
    if len(spread.parts) <= current.shuffle_fan:
        return False
    return bool(*Spread(spread.parts[:1], False).ask("trial", partial(_grows, begin)))


def _grows(begin: Callable[[Part], Part], part: Part) -> bool:
    return size_of(begin(part)).bytes > size_of(part).bytes


def in_order_for(reductions: Items, spread: Spread) -> Spread:
    needs_order = any(steps_of(node).needs_order for node in reductions.roots)
    return shuffle.in_order(spread) if needs_order else spread


def _begun(query: Query, part: Part) -> Part:
    scope = run.scope_of(part.frame, query, wrap)
    states = Frame(scope.keys | state_columns(scope, query.j))
    if not part.frame.nrow:  # a lone group may be empty, but then has no state to merge
        return Part(emptied(states), part.place_of(Rows.between(0, 0)))
    return Part(states, part.place_of(Rows.at(scope.groups.firsts)))


def state_columns(scope: Scope, reductions: Items) -> dict[str, Vector]:
    each = zip(reductions.items, states_of(scope, reductions.roots), strict=True)
    return {f"{name}, {at}": v for (name, _), states in each for at, v in enumerate(states)}


def finished(states: Spread, keys: Names, reductions: Items, of_nothing: Frame) -> Spread:
    """Brings the states of each group together. `of_nothing` is the result if there is none."""
    merge = partial(_merged, keys, reductions)
    while not states.keeps_together(keys):
        states = states.held() if keys else states
        bundles = states.bundles() if keys else [states.parts]
        if len(bundles) > max(len(states.parts) / 2, 1):  # so neighbours have little in common
            states = shuffle.by_columns(states, keys, states.fitting_count).map("combine", merge)
        else:
            layer = Layer("combine")
            states = Spread([layer.task(merge, *bundle) for bundle in bundles], False)
    return states.map("combine", partial(_finished, keys, reductions, Part(of_nothing, 0)))


def _states_in(frame: Frame, name: str | None) -> dict[str, Vector]:
    return {own: vector for own, vector in frame.columns.items() if own.startswith(f"{name}, ")}


def _merged(keys: Names, reductions: Items, *parts: Part) -> Part:
    part = merged(*parts)
    frame = part.frame
    if not frame.nrow:
        return part
    groups = find_groups(frame.vectors(keys)) if keys else whole(frame.nrow)
    firsts = Rows.at(groups.firsts, ascending=True)
    columns = {name: firsts.of(frame.columns[name]) for name in keys}
    for name, node in reductions.items:
        states = _states_in(frame, name)
        with in_clause("j"):
            new = steps_of(node).merge(groups, *states.values(), **node.options)
        columns.update(zip(states, new, strict=True))
    return Part(Frame(columns), part.place_of(firsts))


def _finished(keys: Names, reductions: Items, of_nothing: Part, part: Part) -> Part:
    frame = part.frame
    if not frame.nrow:
        return part if keys else of_nothing
    columns = {name: frame.columns[name] for name in keys}
    for name, node in reductions.items:
        states = _states_in(frame, name).values()
        with in_clause("j"):
            columns[name or ""] = steps_of(node).finish(*states, **node.options)
    return Part(Frame(columns), part.place)
