"""Which formulas are computed together, in one nest of loops, and in what order."""

from collections import Counter
from dataclasses import dataclass, field

from bayesdr.glm._fast.graph import Formula


@dataclass
class Pass:
    """Formulas computed in one nest of loops, and those of them that later passes read."""

    dims: frozenset[str]
    formulas: list[Formula] = field(default_factory=list)
    kept: set[Formula] = field(default_factory=set)


def schedule(results: list[Formula]) -> list[Pass]:
    """Put each formula in the earliest pass over its dimensions that follows what it needs."""
    passes: list[Pass] = []
    position: dict[Formula, int] = {}
    named = _worth_naming(results)

    def needs(formulas: tuple[Formula, ...]) -> set[Formula]:
        return set().union(*({f} if f in position else needs(f.args) for f in formulas))

    for formula in named:
        dims, needed = formula.dims | formula.reduced, needs(formula.args)
        # A reduction is complete only when its pass has ended.
        earliest = max((position[f] + bool(f.reduced) for f in needed), default=0)
        suitable = [i for i in range(earliest, len(passes)) if passes[i].dims == dims]
        if not suitable:
            passes.append(Pass(dims))
        position[formula] = suitable[0] if suitable else len(passes) - 1
        passes[position[formula]].formulas.append(formula)
        for other in needed:
            if position[other] != position[formula]:
                passes[position[other]].kept.add(other)
    for formula in needs(tuple(results)):
        passes[position[formula]].kept.add(formula)
    return passes


def _worth_naming(results: list[Formula]) -> list[Formula]:
    """Formulas that are reduced, broadcast or used twice, each after those it is made from."""
    uses: Counter[Formula] = Counter()
    ordered = []

    def visit(formula: Formula, loops: frozenset[str]) -> None:
        seen = formula in uses
        uses[formula] += 1 if loops == formula.dims else 2
        if not seen:
            for arg in formula.args:
                visit(arg, formula.dims | formula.reduced)
            ordered.append(formula)

    for formula in results:
        visit(formula, formula.dims)
    return [f for f in ordered if f.reduced or (f.args and uses[f] > 1)]
