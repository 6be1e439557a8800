-- What signed payouts will take from the treasury's own money: from the house, or to another of its wallets.
CREATE VIEW committed_amounts AS
SELECT wallet, asset, debit, sum(amount) AS amount FROM payouts
WHERE status = 'sending' AND (debit = 'house' OR debit LIKE 'wallet:%') GROUP BY 1, 2, 3;

-- The most that live slots can cost.
CREATE VIEW committed_fees AS
SELECT wallet, sum(fee_max) AS gas, sum(coin_extra) AS relay_fees FROM slots WHERE live GROUP BY 1;

-- What a wallet's fees, relay fees and top-ups came to, by the UTC day on which they were settled.
CREATE TABLE fee_days (
    wallet       text,
    day          date,
    spent        numeric NOT NULL,
    by_strangers numeric NOT NULL,
    PRIMARY KEY (wallet, day)
) WITH (fillfactor = 50);

CREATE VIEW fresh_usd_prices AS SELECT asset, usd FROM prices WHERE fresh_until > now();
