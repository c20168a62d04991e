"""Navigates tree-sitter syntax trees of any grammar."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Node


def get_node_text(node: Node | None) -> str:
    """Return the source of `node` decoded as Latin-1, which cannot fail."""
    return (node.text or b"").decode("latin-1") if node else ""


def get_line_span(node: Node) -> tuple[int, int]:
    """Return the first and the last line of `node`, counted from 1."""
    return node.start_point[0] + 1, node.end_point[0] + (node.end_point[1] > 0)


def walk_nodes(node: Node, *types: str) -> Iterator[Node]:
    """Yield `node` and its descendants in source order, filtered by `types` if any are given."""
    stack = [node]
    while stack:
        current = stack.pop()
        if not types or current.type in types:
            yield current
        stack.extend(reversed(current.children))


def find_node_at(root: Node, offset: int) -> Node:
    """Return the smallest node that contains the byte at `offset`."""
    return root.descendant_for_byte_range(offset, offset + 1) or root


def find_ancestor(node: Node | None, *types: str) -> Node | None:
    """Return `node` itself or its nearest ancestor whose type is in `types`."""
    while node and node.type not in types:
        node = node.parent
    return node
