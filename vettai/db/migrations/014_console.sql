-- Sums of paid payouts, so that charts and metrics read a few rows however many payouts there are.
CREATE TABLE tallies (
    step        integer,  -- the period's length in seconds, or 0 for all time
    start       bigint,   -- in seconds since the epoch
    wallet      text,
    asset       text,
    bucket      smallint,  -- of the latency histogram
    count       bigint NOT NULL,
    amount      numeric NOT NULL,  -- less what the operator moved to safety, which is not spending
    fee         numeric NOT NULL,
    seconds     double precision NOT NULL,
    seconds_max double precision NOT NULL,
    PRIMARY KEY (step, start, wallet, asset, bucket)
) WITH (fillfactor = 70);

-- Its one row holds the last event that is in the tallies.
CREATE TABLE tally_cursor (event bigint NOT NULL);
INSERT INTO tally_cursor VALUES (0);

-- For search. A payout enters these once, as it ends, so taking and signing it pay nothing for them.
CREATE INDEX payouts_ended_recipient ON payouts (recipient, seq) WHERE status IN ('paid', 'failed', 'cancelled');
CREATE INDEX payouts_ended_slot ON payouts (wallet, slot) WHERE status IN ('paid', 'failed', 'cancelled');
