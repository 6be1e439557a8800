-- What each symbol meant when its amounts were stored.
CREATE TABLE assets (
    symbol   text PRIMARY KEY,
    decimals smallint NOT NULL,
    chain    text,
    token    text
);

-- A row is both legs of one movement, so the postings of every asset balance by construction.
CREATE TABLE journal (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    at           timestamptz NOT NULL DEFAULT now(),
    kind         text COLLATE "C" NOT NULL,
    ref          text COLLATE "C" NOT NULL,
    debit        text NOT NULL,
    credit       text NOT NULL,
    asset        text NOT NULL,
    amount       numeric(78) NOT NULL CHECK (amount > 0),
    block        bigint,
    user_id      text,
    from_reserve boolean NOT NULL,
    CHECK (debit <> credit),
    CONSTRAINT booked_once UNIQUE (kind, ref)
);
CREATE TRIGGER journal_append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON journal
    EXECUTE FUNCTION refuse_change('the journal is append-only');

-- Credits are positive and debits negative.
CREATE VIEW postings AS
SELECT id, at, kind, ref, leg.account, asset, leg.amount, block, user_id
FROM journal, LATERAL (VALUES (debit, -amount), (credit, amount)) leg (account, amount);

CREATE TABLE balances (
    account  text COLLATE "C",
    asset    text COLLATE "C",
    total    numeric NOT NULL DEFAULT 0,
    reserved numeric NOT NULL DEFAULT 0 CHECK (reserved >= 0),
    PRIMARY KEY (account, asset),
    CONSTRAINT free_balance CHECK (account NOT LIKE 'user:%' OR total >= reserved)
) WITH (fillfactor = 70);

-- Only this changes a total. The first statement makes and locks the rows in one order, so that two
-- postings cannot deadlock. EXECUTE plans afresh each time, since a batch is one row or a hundred thousand.
CREATE FUNCTION apply_entries() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE $q$
        INSERT INTO balances (account, asset)
        SELECT DISTINCT account COLLATE "C", asset COLLATE "C"
        FROM entries, LATERAL (VALUES (debit), (credit)) leg (account) ORDER BY 1, 2
        ON CONFLICT (account, asset) DO UPDATE SET total = 0 WHERE false
    $q$;
    EXECUTE $q$
        UPDATE balances b SET total = b.total + d.total, reserved = b.reserved - d.released
        FROM (
            SELECT account, asset, sum(change) AS total, sum(released) AS released
            FROM entries, LATERAL (
                VALUES (debit, -amount, amount * from_reserve::int), (credit, amount, 0)
            ) leg (account, change, released)
            GROUP BY account, asset
        ) d
        WHERE b.account = d.account AND b.asset = d.asset
    $q$;
    RETURN NULL;
END $$;
CREATE TRIGGER journal_moves_balances AFTER INSERT ON journal REFERENCING NEW TABLE AS entries
    EXECUTE FUNCTION apply_entries();

-- Money that arrived at one of our addresses. `ref` is its journal entry's.
CREATE TABLE receipts (
    seq     bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    ref     text COLLATE "C" NOT NULL UNIQUE,
    wallet  text NOT NULL,
    asset   text NOT NULL,
    amount  numeric(78) NOT NULL,
    sender  text,
    memo    bytea NOT NULL,
    tx_hash text,
    block   bigint NOT NULL,
    mined_at timestamptz,
    outcome text NOT NULL,
    credit  text NOT NULL,
    booked_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX receipts_outcome ON receipts (outcome, seq);
