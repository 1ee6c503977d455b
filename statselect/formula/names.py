"""Matching the names in a formula with the columns of the data."""

import unicodedata
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from math import pi

from statselect.errors import StatselectError, listing, nearest_name
from statselect.formula.contrasts import CONTRASTS
from statselect.formula.syntax import Call, Chain, Group, Literal, Name, Node, Unary

# These mean a constant only where no column has the name.
_FLAGS = {"T": True, "F": False}
_PI = ("pi", "np.pi")


class ColumnNames:
    """Finds a column by its exact name, or in another letter case when only one column matches."""

    def __init__(self, names: Iterable[str]) -> None:
        self.names = list(names)
        self.positions = {name: position for position, name in enumerate(self.names)}

    @cached_property
    def _by_loose_name(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for name in self.positions:
            found.setdefault(loosely(name), []).append(name)
        return found

    def find(self, name: str) -> str:
        if name in self.positions:
            return name
        matches = self._by_loose_name.get(loosely(name), [])
        if len(matches) == 1:
            return matches[0]
        if matches:
            raise StatselectError(f"{name!r} could be {listing(map(repr, matches))}. Spell it as one of them.")
        hint = nearest_name(name, self.names) or f" Its columns are {listing(map(repr, self.names), 12) or 'none'}."
        raise StatselectError(f"The data has no column {name!r}.{hint}")

    def resolve(self, node: Node, inside_call: bool = False) -> Node:
        """Return the tree with each name replaced by the column's own."""
        match node:
            case Name() if node.name in self.positions:
                return node
            case Name() if inside_call and node.name in _PI:
                return Literal(node.source, node.start, node.end, pi)
            case Name() if inside_call and node.name in _FLAGS and loosely(node.name) not in self._by_loose_name:
                return Literal(node.source, node.start, node.end, _FLAGS[node.name])
            case Name():
                try:
                    return replace(node, name=self.find(node.name))
                except StatselectError as error:
                    raise node.error(str(error)) from None
            case Group():
                return replace(node, inner=self.resolve(node.inner, inside_call))
            case Unary():
                return replace(node, operand=self.resolve(node.operand, inside_call))
            case Chain():
                return replace(node, operands=[self.resolve(operand, inside_call) for operand in node.operands])
            case Call():
                arguments = [
                    self._setting(argument) if position and node.function == "C" else self.resolve(argument, True)
                    for position, argument in enumerate(node.arguments)
                ]
                keywords = {key: self._setting(value, node.function == "C") for key, value in node.keywords.items()}
                return replace(node, arguments=arguments, keywords=keywords)
        return node

    def _setting(self, node: Node, may_be_contrast: bool = True) -> Node:
        """In `raw=T` and `C(g, Treatment)`, the word keeps its meaning whatever the columns are called."""
        if node.text in _FLAGS:
            return Literal(node.source, node.start, node.end, _FLAGS[node.text])
        # R lets C(g, sum) stand for C(g, contr.sum).
        if may_be_contrast and (contrast := CONTRASTS.keys() & {node.text, f"contr.{node.text}"}):
            return Call(node.source, node.start, node.end, contrast.pop(), [], {})
        return self.resolve(node, True)


def loosely(text: str) -> str:
    """Without the differences of case, width and padding that people do not mean."""
    return unicodedata.normalize("NFKC", text).strip().casefold()
