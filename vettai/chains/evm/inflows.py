"""Accounts for whatever changed a wallet's balances, other than its own slots."""

import trio

from vettai.chains.evm import abi
from vettai.chains.evm.reads import quantity, read_logs, read_state, word
from vettai.chains.rail import Books, Incoming, Movements, Position
from vettai.chains.rpc import Node
from vettai.settings.chains import EvmNetwork, Holding, Wallet


class Bookkeeper:
    def __init__(self, wallet: Wallet, network: EvmNetwork, node: Node) -> None:
        self._wallet = wallet
        self._network = network
        self._node = node
        self._odd_since: float | None = None

    async def explain(self, position: Position, books: Books) -> Movements | None:
        """Coin arrives with no log, so it is found by difference. Token logs must add up to theirs."""
        block = position.final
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
        return movements if self._believable(odd) else None

    def _believable(self, odd: bool) -> bool:
        """A lagging node leaves logs out and says nothing. Only a difference that lasts is taken as real."""
        now = trio.current_time()
        if odd and self._odd_since is None:
            self._odd_since = now
        if odd and now - (self._odd_since or 0) < self._network.review_after_seconds:
            return False
        self._odd_since = None
        return True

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
