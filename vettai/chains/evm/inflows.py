"""Accounts for whatever changed a wallet's balances, other than its own slots."""

from dataclasses import dataclass

import trio

from vettai.chains.evm import abi
from vettai.chains.evm.reads import quantity, read_logs, read_state, word
from vettai.chains.rail import Books, Incoming, Movements, Position
from vettai.chains.rpc import Node
from vettai.settings.chains import EvmNetwork, Holding, Wallet

# With `review_after_seconds`, how long a difference must last to be taken as real.
_ODD_READINGS_MIN = 5
_STATE_KEPT_SECONDS = 120


@dataclass
class _Doubt:
    """A block at which the balances and the logs disagree, and the books as they stood for that block."""

    block: int
    books: Books
    since: float
    readings: int = 0


class Bookkeeper:
    def __init__(self, wallet: Wallet, network: EvmNetwork, node: Node) -> None:
        self._wallet = wallet
        self._network = network
        self._node = node
        self._doubt: _Doubt | None = None

    async def explain(self, position: Position, books: Books) -> Movements | None:
        """A lagging node leaves logs out and says nothing. So an odd block is asked about until it adds up."""
        doubt = self._doubt
        if doubt is None or doubt.books.cursor.books_block != books.cursor.books_block:
            if position.final <= books.cursor.books_block or position.final < books.cursor.settled_block:
                return None
            doubt = _Doubt(position.final, books, trio.current_time())
        if trio.current_time() > doubt.since + self._network.review_after_seconds + _STATE_KEPT_SECONDS:
            self._doubt = None  # If this reading fails too, start again from a newer block.
        if (reading := await self._read(doubt.block, doubt.books)) is None:
            return None
        movements, odd = reading
        doubt.readings += 1
        lasting = trio.current_time() - doubt.since >= self._network.review_after_seconds
        self._doubt = doubt if odd and not (lasting and doubt.readings >= _ODD_READINGS_MIN) else None
        return None if self._doubt else movements

    async def _read(self, block: int, books: Books) -> tuple[Movements, bool] | None:
        """Coin arrives with no log, so it is found by difference. Token logs must add up to theirs."""
        if any(holding.token and holding not in books.booked for holding in self._wallet.holdings):
            return None
        nonce, balances = await read_state(self._node, self._wallet.address, list(books.booked), block)
        if nonce > books.first_open_slot:
            return None  # Something that the key sent by this block is not booked yet.
        movements, odd = Movements(block), False
        for holding, balance in balances.items():
            rest = balance - books.booked[holding]
            if rest and holding.token:
                transfers = await self._transfers_in(holding, books, block)
                movements.incoming += transfers
                rest -= sum(transfer.amount for transfer in transfers)
            odd |= rest < 0 or bool(rest and holding.token)
            if rest > 0:
                movements.incoming.append(Incoming(f"{holding.address}:{holding.asset}:{block}", holding, rest, block))
            elif rest < 0:
                movements.missing[holding] = -rest
        return movements, odd

    async def _transfers_in(self, holding: Holding, books: Books, block: int) -> list[Incoming]:
        us = abi.address_topic(holding.address)
        match = {"address": holding.token, "topics": [abi.TRANSFER_TOPIC, None, us]}
        return [
            Incoming(
                f"{log['transactionHash']}:{quantity(log['logIndex'])}",
                holding,
                amount,
                quantity(log["blockNumber"]),
                log["transactionHash"],
                abi.topic_address(log["topics"][1]),
            )
            for log in await read_logs(self._node, match, books.cursor.books_block + 1, block)
            if (amount := word(log["data"])) and log["topics"][1] != us
            if log["transactionHash"] not in books.internal
        ]
