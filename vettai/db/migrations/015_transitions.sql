-- The chain family of the payout's wallet, which says what unit its fee is in and whether it can be replaced.
ALTER TABLE payouts ADD family text NOT NULL DEFAULT 'evm';
UPDATE payouts SET family = 'nimiq' WHERE wallet IN (SELECT name FROM wallets WHERE chain LIKE 'nimiq:%');
ALTER TABLE payouts ALTER family DROP DEFAULT;

-- Some providers give a log an index past 32 bits.
ALTER TABLE withdrawals ALTER arrival_index TYPE bigint;

-- The same changes of status as `TRANSITIONS` in payouts/transitions.py. A test holds each against the other.
CREATE TRIGGER payouts_known_transitions BEFORE UPDATE ON payouts FOR EACH ROW WHEN (
    OLD.status <> NEW.status AND NOT CASE OLD.status
        WHEN 'held' THEN NEW.status IN ('queued', 'paid', 'cancelled')
        WHEN 'queued' THEN NEW.status IN ('held', 'sending', 'paid', 'failed', 'cancelled')
        WHEN 'sending' THEN NEW.status IN ('queued', 'paid', 'failed', 'cancelled')
        WHEN 'failed' THEN NEW.status IN ('held', 'queued', 'cancelled')
        ELSE false
    END
) EXECUTE FUNCTION refuse_change('no transition leads from that status to this one');

-- Only its owner's package names a table. These views are what the others may read.

CREATE VIEW payout_summaries AS
SELECT seq, id, kind, wallet, asset, decimals, recipient, amount, debit, reserve, user_id, budget, status, reason,
    needs_review, block, fee, created_at, updated_at,
    (route ->> 'chain_id')::bigint AS destination_chain_id,  -- null unless it is bridged
    facts ->> 'message_id' AS message_id,
    (SELECT s.block FROM slots s WHERE s.wallet = p.wallet AND s.number = p.slot) AS seen_block
FROM payouts p;

CREATE VIEW signed_hashes AS SELECT hash FROM attempts;

CREATE VIEW unmatched_recipients AS SELECT recipient FROM foreign_transfers WHERE payout IS NULL;
