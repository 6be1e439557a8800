"""Reads an address's history so that the answers themselves prove that nothing is missing."""

from typing import NamedTuple

from vettai.chains.nimiq.answers import Transaction
from vettai.chains.nimiq.reads import read_history_page
from vettai.chains.rpc import Node, NodeUnavailable

_FIRST_PAGE, _PAGE = 25, 500


class History(NamedTuple):
    """An address's transactions after a block, oldest first, with none missing."""

    transactions: list[Transaction]
    head: int
    """The head that the first page proves."""
    older: str | None
    """The newest transaction before them."""

    def change_for(self, address: str, last_block: int) -> int:
        """How much they changed the address's balance, up to a block."""
        return sum(each.change_for(address) for each in self.transactions if each.block <= last_block)


async def walk(node: Node, address: str, after_block: int, known_hash: str | None) -> History | None:
    """Page back to `known_hash`, or without one, to `after_block` or the very start.

    Returns None for an empty first page, which proves nothing.
    """
    page = await read_history_page(node, address, _FIRST_PAGE, None)
    if not page:
        return None
    seen = page
    while not any(t.hash == known_hash or (known_hash is None and t.block <= after_block) for t in page):
        # A replica that lacks the starting hash answers just as at the end of history. So each page
        # starts one early, and must begin with the transaction that the page before it ended with.
        page = await read_history_page(node, address, _PAGE, seen[-2].hash) if len(seen) > 1 else seen[:]
        if not page or (page[0].hash, page[0].block) != (seen[-1].hash, seen[-1].block):
            raise NodeUnavailable("two pages of the address's history do not join")
        if len(page) == 1:
            if known_hash is not None:
                raise NodeUnavailable(f"the node's history lacks transaction {known_hash}")
            break
        seen += page[1:]
    older = next((each.hash for each in seen if each.block <= after_block), None)
    return History([each for each in reversed(seen) if each.block > after_block], seen[0].head, older)


async def walk_to_head(node: Node, address: str, after_block: int, known_hash: str | None, head: int) -> History:
    """Like `walk`, but the history must reach `head`. An address with no known transaction may have none at all."""
    history = await walk(node, address, after_block, known_hash)
    if history is None and known_hash is None:
        return History([], head, None)
    if history is None or history.head < head:
        raise NodeUnavailable("the node's history is behind its head")
    return history
