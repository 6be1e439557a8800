-- The limits in force. A boot can only tighten one; `vettai limits apply` sets them as a config has them.
CREATE TABLE limits (
    subject text COLLATE "C",  -- an asset's identity, `wallet:NAME`, `gas:CHAIN` or `withdrawals`
    name    text COLLATE "C",
    value   numeric CHECK (value >= 0),  -- in base units
    budget  text,  -- in place of a value, the budget that a kind of reward is under; with neither, no limit
    PRIMARY KEY (subject, name)
);

-- Of vettai.ledger. An asset is its chain and token, whatever symbols it has had.
CREATE VIEW asset_identities AS
SELECT symbol, chain || '/' || coalesce(token, 'coin') AS identity FROM assets WHERE chain IS NOT NULL;

-- It was over the threshold when it came, or when the threshold was lowered. Raising the threshold does not clear it.
ALTER TABLE payouts ADD needs_approval boolean NOT NULL DEFAULT false;
UPDATE payouts SET needs_approval = true WHERE status = 'held' AND reason = 'approval';

-- The part that gives a user's own deposits back. It has its own ceiling, and `outflows.used` leaves it out.
ALTER TABLE admissions ADD returned numeric(78) NOT NULL DEFAULT 0;
ALTER TABLE outflows ADD returned numeric NOT NULL DEFAULT 0 CHECK (returned >= 0);
CREATE INDEX journal_user_deposits ON journal (credit COLLATE "C", id)
WHERE credit LIKE 'user:%' AND kind IN ('receipt', 'claimed');

-- Of vettai.payouts.
CREATE VIEW returned_deposits AS SELECT payout, returned FROM admissions;

-- How far an asset's held payouts are known not to fit, so that intake need not test them for every request.
CREATE TABLE held_checks (
    identity        text COLLATE "C" PRIMARY KEY,
    changes         bigint NOT NULL DEFAULT 0,  -- counts what may have made room: an allowance given back, a new limit
    checked_changes bigint,  -- the check holds while this is `changes`,
    checked_day     date,    -- and this is today
    checked_seq     bigint   -- where it stopped; null if it reached the end
) WITH (fillfactor = 50);

CREATE OR REPLACE FUNCTION add_admissions() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO outflows SELECT asset, day, sum(amount - returned), sum(returned) FROM admitted GROUP BY 1, 2 ORDER BY 1, 2
    ON CONFLICT (asset, day) DO UPDATE
    SET used = outflows.used + excluded.used, returned = outflows.returned + excluded.returned;
    INSERT INTO budget_totals
    SELECT asset, budget, sum(amount) FROM admitted WHERE budget IS NOT NULL GROUP BY 1, 2 ORDER BY 1, 2
    ON CONFLICT (asset, budget) DO UPDATE SET used = budget_totals.used + excluded.used;
    RETURN NULL;
END $$;

CREATE OR REPLACE FUNCTION return_allowance() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    gone admissions;
BEGIN
    DELETE FROM admissions WHERE payout = NEW.seq RETURNING * INTO gone;
    IF FOUND THEN
        INSERT INTO held_checks (identity, changes)
        VALUES (coalesce((SELECT identity FROM asset_identities WHERE symbol = gone.asset), gone.asset), 1)
        ON CONFLICT (identity) DO UPDATE SET changes = held_checks.changes + 1;
        UPDATE outflows SET used = used - (gone.amount - gone.returned), returned = returned - gone.returned
        WHERE asset = gone.asset AND day = gone.day;
        UPDATE budget_totals SET used = used - gone.amount WHERE asset = gone.asset AND budget = gone.budget;
    END IF;
    RETURN NULL;
END $$;
