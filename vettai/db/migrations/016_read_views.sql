-- Only its owner's package names a table. Other packages read these views, and nobody writes through them.

-- Of vettai.db.
CREATE VIEW event_feed AS SELECT id, at, type, subject, data FROM events;

-- Of vettai.ledger.
CREATE VIEW asset_details AS SELECT symbol, decimals, chain FROM assets;

CREATE VIEW account_balances AS SELECT account, asset, total, reserved FROM balances;

CREATE VIEW journal_entries AS
SELECT id, at, kind, ref, debit, credit, asset, amount, block, user_id, usd_rate FROM journal;

CREATE VIEW booked_receipts AS
SELECT seq, ref, wallet, asset, decimals, amount, sender, memo, tx_hash, block, mined_at, outcome, credit
FROM receipts JOIN assets ON symbol = asset;

-- Of vettai.withdrawals. A conversion holds its reserve until it ends or its payout is paid.
CREATE VIEW conversion_reserves AS
SELECT 'user:' || c.user_id AS account, c.asset, c.amount
FROM conversions c LEFT JOIN withdrawals w ON w.conversion_id = c.id LEFT JOIN payout_summaries p ON p.seq = w.payout
WHERE c.ending IS NULL AND p.status IS DISTINCT FROM 'paid';
