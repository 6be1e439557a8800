"""Checks that a withdrawal can reach its recipient, before it is accepted."""

from vettai.chains.rpc import Nodes, NodeUnavailable
from vettai.errors import Conflict
from vettai.settings.withdrawals import WithdrawalRoute
from vettai.withdrawals.route_status import unreachable
from vettai.withdrawals.signin import SignedIn, has_other_owner_on, verifies_on


class RecipientChecks:
    def __init__(self, nodes: Nodes) -> None:
        self._nodes = nodes

    async def require_reachable(self, user: SignedIn, route: WithdrawalRoute) -> None:
        """Raises `Conflict` if the user would not get the money, and `Unavailable` if that cannot be known."""
        try:
            if not await verifies_on(self._nodes[route.network], user):
                raise Conflict("wallet_not_on_chain", f"the signed-in contract is not yours on chain {route.chain_id}")
            if route.bridged and await has_other_owner_on(self._nodes[route.wallet.settings.network], user):
                raise Conflict("wallet_not_on_chain", "the signed-in contract is not yours on the treasury's chain")
        except NodeUnavailable:
            raise unreachable(route) from None
