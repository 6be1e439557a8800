"""What a final receipt proves. Pure rules."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from vettai.addresses import evm_address
from vettai.chains.evm import abi
from vettai.chains.evm.abi import ContractCall
from vettai.chains.evm.reads import Json, quantity, word
from vettai.chains.rail import ForeignTransfer, Outcome, Payment, Verdict
from vettai.money import format_amount
from vettai.settings.chains import Holding, Wallet

_PAID = Verdict(Outcome.PAID)


def succeeded(receipt: Json) -> bool:
    return {0: False, 1: True}[quantity(receipt["status"])]


def fee_paid(receipt: Json, price: int) -> int:
    """The whole fee, with the L1 data fee and the operator fee of OP Stack chains."""
    gas = quantity(receipt["gasUsed"])
    l1_fee, scalar, constant = (
        quantity(receipt.get(name) or "0x0") for name in ("l1Fee", "operatorFeeScalar", "operatorFeeConstant")
    )
    # The Jovian upgrade changed the scalar's unit, and added this field.
    operator_fee = gas * scalar * 100 if "daFootprintGasScalar" in receipt else gas * scalar // 10**6
    return gas * price + l1_fee + operator_fee + constant


def judge(wallet: Wallet, payments: Sequence[Payment], receipt: Json, *, noop: bool) -> dict[str, Verdict]:
    """A verdict for each payout of the slot that this receipt took."""
    holding = wallet.funds.get(payments[0].asset)
    if noop:
        verdict = Verdict(Outcome.DISPLACED)
    elif not succeeded(receipt):
        outcome = Outcome.FAILED if len(payments) == 1 else Outcome.BATCH_FAILED
        verdict = Verdict(outcome, "the transaction reverted")
    elif holding is None:
        verdict = Verdict(Outcome.DOUBTFUL, "its asset has left the config, so its transfer cannot be checked")
    elif holding.token is None:
        verdict = _PAID
    else:
        return _judge_by_logs(holding, payments, receipt)
    return {payment.id: verdict for payment in payments}


def _judge_by_logs(holding: Holding, payments: Sequence[Payment], receipt: Json) -> dict[str, Verdict]:
    """One log pays one payout."""
    unclaimed = Counter(transfers_out(holding, receipt))
    verdicts, unpaid = {}, []
    for payment in payments:
        wanted = (abi.address_topic(payment.recipient), payment.amount)
        if unclaimed[wanted]:
            unclaimed[wanted] -= 1
            verdicts[payment.id] = _PAID
        else:
            unpaid.append(payment)
    others = defaultdict(list)
    for recipient, amount in +unclaimed:
        others[recipient].append(amount)
    for payment in unpaid:
        if amounts := others.get(abi.address_topic(payment.recipient)):
            moved = format_amount(amounts[0], holding.decimals)
            verdicts[payment.id] = Verdict(Outcome.DOUBTFUL, f"the token logged a transfer of {moved}")
        elif +unclaimed or _has_unreadable_log(holding, receipt):
            verdicts[payment.id] = Verdict(Outcome.DOUBTFUL, "the token logged something else than its transfer")
        else:
            verdicts[payment.id] = Verdict(Outcome.FAILED, "the token logged no transfer")
    return verdicts


def _transfer_logs(holding: Holding, receipt: Json) -> Iterator[Json]:
    token = str(holding.token).lower()
    return (e for e in receipt["logs"] if e["address"].lower() == token and e["topics"][:1] == [abi.TRANSFER_TOPIC])


def _has_unreadable_log(holding: Holding, receipt: Json) -> bool:
    """Some old tokens index their logs differently. Such a log may well be the payment."""
    return any(len(log["topics"]) != 3 for log in _transfer_logs(holding, receipt))


def transfers_out(holding: Holding, receipt: Json) -> Iterator[tuple[str, int]]:
    """The recipient's topic and the amount of each transfer of a token that the receipt logs from us."""
    sender = abi.address_topic(holding.address)
    for log in _transfer_logs(holding, receipt):
        if len(log["topics"]) == 3 and log["topics"][1] == sender:
            yield log["topics"][2], word(log["data"]) or 0


def call_of(transaction: Json) -> ContractCall:
    to = transaction.get("to")
    address = evm_address(abi.unhex(to)) if to else ""
    return ContractCall(address, quantity(transaction["value"]), abi.unhex(transaction["input"]))


def foreign_transfers(wallet: Wallet, transaction: Json, receipt: Json) -> list[ForeignTransfer]:
    """Whatever a transaction that is not ours may have paid, so that no payout repeats it unasked.

    The first item stands for the transaction itself, which may have paid nothing. One given with no nonce
    was sent by someone else, and only carried an authorization from our key.
    """
    paid, costs, ours = Counter[tuple[str | None, str, int]](), Counter[Holding](), "nonce" in transaction
    if ours:
        costs[wallet.gas] = fee_paid(receipt, quantity(receipt.get("effectiveGasPrice") or transaction["gasPrice"]))
    if ours and succeeded(receipt):
        outer = call_of(transaction)
        inner = abi.inner_calls(outer) if outer.to == wallet.settings.account else []
        paid.update(payment for call in inner or [outer] for payment in _payments_in(wallet, call))
        for holding, calls in ((wallet.gas, [outer]), (wallet.funds[wallet.coin], inner)):
            costs[holding] += sum(call.value for call in calls if call.to.lower() != holding.address.lower())
    logged = Counter[tuple[str | None, str, int]]()
    for holding in wallet.holdings:
        for recipient, amount in transfers_out(holding, receipt) if holding.token else ():
            if recipient != abi.address_topic(holding.address):
                logged[holding.asset, abi.topic_address(recipient), amount] += 1
                costs[holding] += amount
    paid |= logged
    tx_hash, block = transaction["hash"], quantity(receipt["blockNumber"])
    transfers = (ForeignTransfer(tx_hash, n, block, *item) for n, item in enumerate(paid.elements(), start=1))
    return [ForeignTransfer(tx_hash, 0, block, costs=costs), *transfers]


def _payments_in(wallet: Wallet, call: ContractCall) -> Iterator[tuple[str | None, str, int]]:
    if call.value and call.to:
        yield wallet.coin, evm_address(abi.unhex(call.to)), call.value
    # A token's `transfer` and a bridge's withdrawal both begin with a recipient and an amount.
    if len(call.data) >= 68 and not any(call.data[4:16]):
        assets = (h.asset for h in wallet.holdings if h.token and h.token.lower() == call.to.lower())
        yield next(assets, None), evm_address(call.data[16:36]), int.from_bytes(call.data[36:68])
