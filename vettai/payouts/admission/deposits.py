"""What is left of users' own deposits, which go back under a ceiling of their own."""

from collections import Counter
from collections.abc import Collection

from vettai.db import Tx, columns

# A debit takes from the deposits that came before it, and never from later ones. So what is left is the largest sum of
# the deposits and debits from some entry onward. One statement reads the payouts too, so none settles in between.
_LEFT = """
    WITH leaving AS MATERIALIZED (
        SELECT debit, asset, sum(amount) AS amount FROM payouts
        WHERE kind = 'withdrawal' AND status IN ('held', 'queued', 'sending') AND (status <> 'held' OR $3)
            AND debit = ANY($1)
        GROUP BY debit, asset
    )
    SELECT k.account, k.asset, kept - coalesce(leaving.amount, 0)
    FROM unnest($1::text[], $2::text[]) k (account, asset)
    CROSS JOIN LATERAL (
        WITH deposited AS (
            SELECT id, amount FROM journal_entries
            WHERE credit COLLATE "C" = k.account AND credit LIKE 'user:%' AND kind IN ('receipt', 'claimed')
                AND asset = k.asset
        ), moves AS (
            SELECT id, amount FROM deposited
            UNION ALL SELECT id, -amount FROM journal_entries
            WHERE debit COLLATE "C" = k.account AND debit LIKE 'user:%' AND asset = k.asset
                AND id > (SELECT min(id) FROM deposited)
        )
        SELECT max(onward) AS kept FROM (SELECT sum(amount) OVER (ORDER BY id DESC) AS onward FROM moves) sums
    ) d
    LEFT JOIN leaving ON (leaving.debit, leaving.asset) = (k.account, k.asset)
    WHERE kept > coalesce(leaving.amount, 0)
"""


async def deposits_left(tx: Tx, keys: Collection[tuple[str, str]], *, less_held: bool) -> Counter[tuple[str, str]]:
    """Read, by account and symbol, proved deposits less all since debited and less the withdrawals on their way.

    With `less_held`, held withdrawals are taken off too.
    """
    rows = await tx.fetch(_LEFT, *columns(keys, 2), less_held) if keys else []
    return Counter(dict.fromkeys(keys, 0) | {(account, asset): left for account, asset, left in rows})
