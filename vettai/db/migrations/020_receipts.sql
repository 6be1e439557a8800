-- How far each balance is booked, where a family books by balance. One that is in dispute holds back no other.
CREATE TABLE holding_cursors (
    account       text,
    token         text,  -- empty for the coin
    block         bigint NOT NULL,  -- every transfer in, up to here, is booked
    checked_block bigint NOT NULL,  -- the balance is booked up to here, if only as unexplained
    unproved      numeric NOT NULL DEFAULT 0,  -- what was booked as unexplained between the two
    accepted      boolean NOT NULL DEFAULT false,  -- a person has said to believe the next reading
    opened        boolean NOT NULL DEFAULT true,  -- false until a token that is new to the config has its opening balance
    PRIMARY KEY (account, token)
);
INSERT INTO holding_cursors (account, token, block, checked_block)
SELECT DISTINCT 'wallet:' || name, coalesce(token, ''), books_block, books_block
FROM wallets JOIN cursors ON wallet = name JOIN assets USING (chain)
UNION SELECT 'wallet:' || name || ':key', '', books_block, books_block
FROM wallets JOIN cursors ON wallet = name WHERE account IS NOT NULL;

-- Addresses whose payments are the house's own, as an admin has said.
CREATE TABLE funders (
    chain   text,
    address text,
    PRIMARY KEY (chain, address)
);

-- Addresses that were once a contract, on a chain where money sent to one is lost when it has ended.
CREATE TABLE contracts (
    chain   text,
    address text,
    PRIMARY KEY (chain, address)
);

-- A Nimiq receipt of the first release may name a contract as its sender, until the chain has been asked again.
ALTER TABLE receipts ADD sender_checked boolean NOT NULL DEFAULT true;
UPDATE receipts SET sender_checked = false WHERE wallet IN (SELECT name FROM wallets WHERE chain LIKE 'nimiq:%');
CREATE INDEX receipts_unchecked ON receipts (seq) WHERE NOT sender_checked;
CREATE INDEX receipts_unchecked_sender ON receipts (sender) WHERE NOT sender_checked;

-- How often it has been matched again, which numbers the entries that move its money.
ALTER TABLE receipts ADD matches integer NOT NULL DEFAULT 0;

CREATE INDEX receipts_unclaimed_sender ON receipts (sender) WHERE credit = 'unclaimed';
CREATE INDEX receipts_unclaimed_memo ON receipts (memo) WHERE outcome = 'unknown_memo';
CREATE INDEX receipts_parked ON receipts (credit, asset, block) WHERE outcome = 'parked';

CREATE OR REPLACE VIEW booked_receipts AS
SELECT seq, ref, wallet, asset, decimals, amount, sender, memo, tx_hash, block, mined_at, outcome, credit, sender_checked
FROM receipts JOIN assets ON symbol = asset;

-- Each evacuation takes all that had arrived by `block`.
CREATE TABLE evacuations (
    payout bigint PRIMARY KEY REFERENCES payouts,
    block  bigint NOT NULL
);

-- A deposit that is matched late is priced like any other.
CREATE TRIGGER journal_usd_rate_claimed BEFORE INSERT ON journal FOR EACH ROW WHEN (
    NEW.user_id IS NOT NULL AND NEW.kind = 'claimed'
) EXECUTE FUNCTION stamp_usd_rate();

CREATE VIEW unmatched_transfers AS
SELECT wallet, block, asset, recipient, amount, names AS payout_id FROM foreign_transfers
WHERE payout IS NULL AND NOT corrected AND recipient IS NOT NULL;

CREATE VIEW finished_evacuations AS
SELECT wallet, debit AS destination, asset, amount, e.block
FROM evacuations e JOIN payouts ON seq = payout WHERE status = 'paid';

-- A wallet is in doubt during a quarantine, and after it until it is resumed or all that its key sent is explained.
CREATE VIEW wallet_standings AS
SELECT name, successor,
    quarantine IS NOT NULL OR (paused IS NOT NULL AND EXISTS (SELECT FROM unmatched_transfers WHERE wallet = name))
    AS in_doubt,
    chain, name IN (SELECT wallet FROM wallets_in_doubt) AS restored
FROM wallets;
