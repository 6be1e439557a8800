CREATE TABLE gas_addresses (
    seq     bigint GENERATED ALWAYS AS IDENTITY UNIQUE,
    chain   text,
    address text COLLATE "C",
    user_id text NOT NULL,
    PRIMARY KEY (chain, address)
);

-- Top-ups that ended unpaid, and that a person has said need no longer stop the next.
CREATE TABLE gas_pardons (
    payout bigint PRIMARY KEY REFERENCES payouts
);

CREATE INDEX payouts_top_ups ON payouts (recipient) WHERE kind = 'top_up';
CREATE INDEX payouts_top_ups_unpaid ON payouts (seq) WHERE kind = 'top_up' AND status <> 'paid';

-- The payouts themselves are the record, so nothing can disagree with them about what is in flight.
CREATE VIEW top_ups AS
SELECT seq, id, chain, recipient, block, created_at,
    status IN ('held', 'queued', 'sending') OR needs_review AS in_flight,
    status IN ('failed', 'cancelled') AND NOT EXISTS (SELECT FROM gas_pardons WHERE payout = seq) AS stops,
    status
FROM payouts JOIN wallets ON name = wallet WHERE kind = 'top_up';
