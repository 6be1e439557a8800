"""Accounts for whatever changed a wallet's balances, other than its own slots."""

from dataclasses import dataclass
from typing import NamedTuple

import trio

from vettai.chains.evm import abi, reads
from vettai.chains.evm.answers import first_word
from vettai.chains.evm.reads import LogFilter
from vettai.chains.evm.settings import EvmNetwork
from vettai.chains.model import BalanceChanges, BookedBalances, ChainHead, Incoming
from vettai.chains.rpc import Node, NodeUnavailable
from vettai.chains.settings import Holding, Wallet

# With `review_after_seconds`, how long a difference must last to be taken as real.
_MISMATCH_READINGS_MIN = 5
_STATE_KEPT_SECONDS = 120


@dataclass
class _Scan:
    """A block to account for, and the books as they stood when it was chosen."""

    block: int
    booked: BookedBalances
    since: float
    readings: int = 0


class _Reading(NamedTuple):
    changes: BalanceChanges
    mismatched: bool
    """Something is missing, or a token's logs do not add up to its balance."""


class BalanceScanner:
    def __init__(self, wallet: Wallet, network: EvmNetwork, node: Node) -> None:
        self._wallet = wallet
        self._network = network
        self._node = node
        self._mismatched: _Scan | None = None

    async def scan(self, head: ChainHead, booked: BookedBalances) -> BalanceChanges | None:
        """A lagging node leaves logs out and says nothing. So a block that does not add up is read again and again."""
        scan = self._mismatched
        if scan is None or scan.booked.cursor.books_block != booked.cursor.books_block:
            if head.final <= booked.cursor.books_block or head.final < booked.cursor.settled_block:
                return None
            scan = _Scan(head.final, booked, trio.current_time())
        if trio.current_time() > scan.since + self._network.review_after_seconds + _STATE_KEPT_SECONDS:
            self._mismatched = None  # If this reading fails too, start again from a newer block.
        if (reading := await self._read(scan.block, scan.booked)) is None:
            return None
        scan.readings += 1
        lasting = trio.current_time() - scan.since >= self._network.review_after_seconds
        believed = not reading.mismatched or (lasting and scan.readings >= _MISMATCH_READINGS_MIN)
        self._mismatched = None if believed else scan
        return reading.changes if believed else None

    async def _read(self, block: int, booked: BookedBalances) -> _Reading | None:
        """Coin arrives with no log, so it is found by difference. A token's logs must add up to its difference."""
        if any(holding.token and holding not in booked.balances for holding in self._wallet.holdings):
            return None
        state = await reads.read_key_state(self._node, self._wallet.address, list(booked.balances), block)
        if state.nonce > booked.first_unsettled_slot:
            return None  # Something that the key sent by this block is not booked yet.
        changes, mismatched = BalanceChanges(block), False
        for holding, balance in state.balances.items():
            rest = balance - booked.balances[holding]
            if rest and holding.token:
                logged = await read_transfers_in(self._node, holding, booked.cursor.books_block, block)
                transfers = [each for each in logged if each.tx_hash not in booked.internal_hashes]
                changes.incoming += transfers
                rest -= sum(transfer.amount for transfer in transfers)
            mismatched |= rest < 0 or bool(rest and holding.token)
            if rest > 0:
                changes.incoming.append(Incoming(f"{holding.address}:{holding.asset}:{block}", holding, rest, block))
            elif rest < 0:
                changes.missing[holding] = -rest
        return _Reading(changes, mismatched)


async def read_transfers_in(node: Node, holding: Holding, after_block: int, last_block: int) -> list[Incoming]:
    """Read the transfers that a token logged to a holding from any other address. Coin has no logs."""
    if holding.token is None:
        return []
    us = abi.address_topic(holding.address)
    wanted = LogFilter([holding.token], [abi.TRANSFER_TOPIC, None, us])
    logs = await reads.read_logs(node, wanted, after_block + 1, last_block)
    if any(log.address != holding.token.lower() or log.topics[:3:2] != [abi.TRANSFER_TOPIC, us] for log in logs):
        raise NodeUnavailable("the node's answer to eth_getLogs has a log that was not asked for")
    return [
        Incoming(
            f"{log.transaction_hash}:{log.log_index}",
            holding,
            amount,
            log.block_number,
            tx_hash=log.transaction_hash,
            sender=abi.topic_address(log.topics[1]),
        )
        for log in logs
        if (amount := first_word(log.data)) and log.topics[1] != us
    ]
