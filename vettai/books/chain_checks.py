"""One wallet's books against its chain.

The chain is read first and the database second. So whatever of ours the chain shows is already stored, and
whatever was booked meanwhile carries a later block and is taken out again.
"""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from vettai.books import SCAN_SECONDS_MAX
from vettai.books.report import Comparison, Difference
from vettai.chains.evm import abi, reads
from vettai.chains.nimiq.history import walk
from vettai.chains.nimiq.rail import NimiqRail
from vettai.chains.rail import Cursor, Outcome, Position, Slot
from vettai.chains.rails import rail_for
from vettai.chains.rpc import Node, NodeUnavailable, reads_answers
from vettai.config import Config
from vettai.db import Database, Tx
from vettai.errors import Unavailable
from vettai.ledger.journal import booked_holdings
from vettai.payouts import slots, wallets
from vettai.settings.chains import EvmNetwork, Holding, NimiqNetwork, Wallet

_SLOTS_AT_ONCE = 1000

_BOOKED_LATER = """
    SELECT debit, credit, asset, sum(amount) FROM journal
    WHERE block > $2 AND (debit = ANY($1) OR credit = ANY($1)) GROUP BY 1, 2, 3
"""


class _Snapshot(NamedTuple):
    booked: dict[Holding, int]
    books_block: int
    unsettled: list[Slot]
    coin_extra: dict[int, int]
    inbound: int
    """What our other wallets are sending to this one."""


class WalletCheck:
    """Raises `Unavailable` whenever it cannot tell."""

    def __init__(self, db: Database, config: Config, nodes: Mapping[str, Node], wallet: Wallet) -> None:
        self._db = db
        self._wallet = wallet
        self._node = nodes[wallet.settings.network]
        self._rail = rail_for(wallet, nodes)
        self._ours = config.own_addresses[wallet.network.identity]

    async def foreign_spending(self) -> Difference | None:
        """Any use of the key that is not ours. It is evidence even before it is final."""
        name = self._wallet.name
        nonce, hashes = await self._rail.spending_since(await self._db.read(self._cursor))

        async def unknown(tx: Tx) -> str | None:
            next_slot = (await wallets.wallet_state(tx, name)).next_slot
            if nonce is not None and nonce > next_slot:
                return f"nonce {next_slot}"
            query = "SELECT h FROM unnest($1::text[]) h WHERE NOT EXISTS (SELECT FROM attempts WHERE hash = h)"
            tx_hash: str | None = await tx.fetchval(query, hashes)
            return tx_hash

        if (what := await self._db.read(unknown)) is None:
            return None
        return Difference("key", name, f"{self._wallet.address} sent a transaction that is not ours: {what}")

    @reads_answers
    async def compare(self) -> list[Comparison]:
        cursor, network = await self._db.read(self._cursor), self._wallet.network
        if isinstance(network, EvmNetwork):
            return await self._compare_evm(network, cursor)
        return [await self._compare_nimiq(network, cursor)]

    async def _compare_evm(self, network: EvmNetwork, cursor: Cursor) -> list[Comparison]:
        """At the newest final block, since a node may keep no older state and the service may be stopped."""
        node, wallet = self._node, self._wallet
        final = await reads.read_final(node, network, await reads.read_block(node, "latest"))
        # Books open at the head, which may not be final yet, and know nothing of the blocks before it.
        if reads.quantity(final["number"]) < (known := max(cursor.books_block, cursor.settled_block)):
            final = await reads.read_block(node, known)
        block = reads.quantity(final["number"])
        nonce, balances = await reads.read_state(node, wallet.address, wallet.holdings, block)
        if silent := [holding.asset for holding in wallet.holdings if holding not in balances]:
            raise NodeUnavailable(f"the token of {silent[0]} does not give its balance")
        books = await self._db.read(self._snapshot, block, nonce, seconds=SCAN_SECONDS_MAX)
        sent = await self._sent(Position(block, block, final["hash"], nonce), cursor, books)
        return [
            Comparison(held, block, balance, books.booked[held], sent[held], await self._received(held, books, block))
            for held, balance in balances.items()
        ]

    async def _sent(self, position: Position, cursor: Cursor, books: _Snapshot) -> Counter[Holding]:
        """What the watcher will book for our slots that are final and not settled yet."""
        wallet, sent = self._wallet, Counter[Holding]()
        for start in range(0, len(books.unsettled), _SLOTS_AT_ONCE):
            some = books.unsettled[start : start + _SLOTS_AT_ONCE]
            sighting = await self._rail.follow(position, cursor, position.nonce or 0, some)
            fates = {fate.slot: fate for fate in sighting.fates}
            for slot in some:
                if (fate := fates.get(slot.number)) is None:
                    raise NodeUnavailable(f"nonce {slot.number} is used, and the node does not show by what")
                sent[wallet.gas] += fate.fee
                for payment in slot.payments:
                    if fate.verdicts[payment.id].outcome is Outcome.PAID:
                        sent[wallet.funds[payment.asset]] += payment.amount
                        sent[wallet.funds[wallet.coin]] += books.coin_extra[slot.number]
        return sent

    async def _received(self, holding: Holding, books: _Snapshot, block: int) -> int:
        """Counting these keeps a top-up from hiding a loss. A transfer of our own is booked by its sender."""
        if holding.token is None:
            return 0
        match = {"address": holding.token, "topics": [abi.TRANSFER_TOPIC, None, abi.address_topic(holding.address)]}
        logs = await reads.read_logs(self._node, match, books.books_block + 1, block)
        return sum(
            reads.word(log["data"]) or 0 for log in logs if abi.topic_address(log["topics"][1]) not in self._ours
        )

    async def _compare_nimiq(self, network: NimiqNetwork, cursor: Cursor) -> Comparison:
        """At the watcher's cursor. The history accounts for every luna from there to the newest balance."""
        held, block = self._wallet.gas, cursor.books_block
        balance = await self._nimiq_balance(network, cursor)
        books = await self._db.read(self._snapshot, block, 0, seconds=SCAN_SECONDS_MAX)
        comparison = Comparison(held, block, balance, books.booked[held], surplus_max=books.inbound)
        # A micro block can revert between the balance and the history, but not twice in the same way.
        if not comparison.agrees and await self._nimiq_balance(network, cursor) != balance:
            raise NodeUnavailable("the node's balance and history disagree")
        return comparison

    async def _nimiq_balance(self, network: NimiqNetwork, cursor: Cursor) -> int:
        wallet = self._wallet
        survey = await NimiqRail(wallet, network, self._node).survey()
        cursor.require_caught_up(survey.block)
        history = await walk(self._node, wallet.address, cursor.books_block, cursor.books_hash)
        if history.head < survey.block if history else cursor.books_hash:
            raise NodeUnavailable("the node's history is behind its head")
        later = [each for each in history.transactions if each.block <= survey.block] if history else []
        return survey.balances[wallet.gas] - sum(each.change_for(wallet.address) for each in later)

    async def _cursor(self, tx: Tx) -> Cursor:
        wallet = self._wallet
        state = (await wallets.wallet_states(tx, [wallet.name])).get(wallet.name)
        if state is None or state.cursor is None:
            raise Unavailable("books_not_open", "its books open when the service first runs with its key and node")
        if (state.address, state.account) != (wallet.address, wallet.settings.account):
            raise Unavailable("other_books", f"its books are those of {state.account or state.address}")
        return state.cursor

    async def _snapshot(self, tx: Tx, block: int, nonce: int) -> _Snapshot:
        """The books as of `block`, and the live slots below `nonce`."""
        wallet = self._wallet
        accounts = list({holding.account for holding in wallet.holdings})
        later = Counter[tuple[str, str]]()
        for debit, credit, asset, amount in await tx.fetch(_BOOKED_LATER, accounts, block):
            later[debit, asset] += amount
            later[credit, asset] -= amount
        booked = await booked_holdings(tx, wallet.holdings)
        query = "SELECT number, coin_extra FROM slots WHERE wallet = $1 AND live AND number < $2"
        coin_extra = {row["number"]: row["coin_extra"] for row in await tx.fetch(query, wallet.name, nonce)}
        query = "SELECT sum(amount) FROM payouts WHERE debit LIKE 'wallet:%' AND debit = ANY($1) AND status = 'sending'"
        return _Snapshot(
            {held: amount - later[held.account, held.asset] for held, amount in booked.items()},
            (await self._cursor(tx)).books_block,
            await slots.slots_numbered(tx, wallet.name, list(coin_extra)),
            coin_extra,
            await tx.fetchval(query, accounts) or 0,
        )
