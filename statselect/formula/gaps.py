"""Which columns an expression leaves open to gaps."""

from statselect.formula.syntax import Call, Chain, Name, Node, children


def open_to_gaps(node: Node) -> set[str]:
    """All but those that it only uses as in `is.na(x)`, `x %in% ...` and `ifelse(is.na(x), 120, x)`."""
    match node:
        case Name(name=name):
            return {name}
        case Call(function="is.na", arguments=[Name()]):
            return set()
        case Chain(operators=["%in%"], operands=[Name(), values]):
            return open_to_gaps(values)
        case Call(
            function="ifelse", arguments=[Call(function="is.na", arguments=[Name() as tested]), fill, Name() as x]
        ):
            if tested.name == x.name:
                return open_to_gaps(fill)
    return {name for child in children(node) for name in open_to_gaps(child)}
