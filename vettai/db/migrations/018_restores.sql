-- The foreign transfer that a payout under review names. One transfer can hold many payouts, so
-- `foreign_transfers.payout` is set only once the transfer has paid one.
CREATE TABLE foreign_holds (
    payout   bigint PRIMARY KEY REFERENCES payouts,
    wallet   text NOT NULL,
    tx_hash  text NOT NULL,
    position integer NOT NULL,
    FOREIGN KEY (wallet, tx_hash, position) REFERENCES foreign_transfers
);
CREATE INDEX foreign_holds_transfer ON foreign_holds (wallet, tx_hash, position);

-- Until now a transfer was given to the first payout that it held, and a withdrawal that was held over a spent
-- balance named its transfer only in its reason.
INSERT INTO foreign_holds
SELECT DISTINCT ON (p.seq) p.seq, f.wallet, f.tx_hash, f.position
FROM payouts p JOIN foreign_transfers f
    ON f.recipient = p.recipient COLLATE "default" AND (f.payout = p.seq OR strpos(p.reason, f.tx_hash) > 0)
WHERE p.status = 'held' AND p.needs_review
ORDER BY p.seq, f.payout IS NOT DISTINCT FROM p.seq DESC, f.payout IS NULL DESC, f.cleared, f.position;
UPDATE foreign_transfers f SET payout = NULL FROM payouts p WHERE p.seq = f.payout AND p.status <> 'paid';

-- A correction has debited its recipient for it, which uses it up as a payout would.
ALTER TABLE foreign_transfers ADD corrected boolean NOT NULL DEFAULT false;

-- A person has said that a key which has already sent transactions may have its books opened.
CREATE TABLE key_adoptions (
    chain   text,
    address text,
    PRIMARY KEY (chain, address)
);

-- An admin has asked for a no-op in each of the wallet's unused slots below this one.
CREATE TABLE noop_requests (
    wallet text PRIMARY KEY REFERENCES wallets ON DELETE CASCADE,
    below  bigint NOT NULL
);

-- The wallets whose present quarantine a restore began.
CREATE TABLE restore_quarantines (
    wallet     text PRIMARY KEY REFERENCES wallets ON DELETE CASCADE,
    configured boolean  -- some process has had it in its config since; null until a process has looked
);
INSERT INTO restore_quarantines (wallet)
SELECT name FROM wallets WHERE quarantine IS NOT NULL AND (
    paused = 'the database was restored from a backup'
    OR EXISTS (SELECT FROM audit_log WHERE action = 'database.restored' AND at = quarantined_at)
);

-- Where this data lived when the service last looked. A null is not recorded yet, or the server would not say.
CREATE TABLE database_identity (
    only_row       boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    cluster_id     bigint,
    database_oid   bigint,
    table_oid      bigint,  -- this table's own, which changes when a dump is loaded into the same database
    timeline       bigint,
    trusts_standby boolean NOT NULL DEFAULT false  -- a person has said that only a synchronous standby is promoted
);
INSERT INTO database_identity DEFAULT VALUES;

-- Any role may call these by default. A provider can revoke or disable them, and a standby writes no log.
CREATE FUNCTION server_identity(OUT cluster_id bigint, OUT timeline bigint, OUT was_standby boolean)
LANGUAGE plpgsql AS $$
BEGIN
    BEGIN
        cluster_id := (pg_control_system()).system_identifier;
    EXCEPTION WHEN insufficient_privilege OR feature_not_supported OR undefined_function THEN
    END;
    BEGIN
        -- The control file learns of a new timeline only at the next checkpoint.
        timeline := ('x' || left(pg_walfile_name(pg_current_wal_lsn()), 8))::bit(32)::bigint;
        was_standby := pg_last_wal_receive_lsn() IS NOT NULL;
    EXCEPTION WHEN insufficient_privilege OR feature_not_supported OR undefined_function
        OR object_not_in_prerequisite_state THEN
    END;
END $$;

-- One row: where the data lives now, and the sign of a restore that nothing has acted on yet, if there is one.
CREATE VIEW database_location AS
SELECT here.*,
    (here.cluster_id, here.database_oid, here.table_oid, here.timeline)
        IS NOT DISTINCT FROM (known.cluster_id, known.database_oid, known.table_oid, known.timeline) AS recorded,
    CASE
        WHEN here.cluster_id <> known.cluster_id THEN 'it is in another cluster'
        WHEN here.database_oid <> known.database_oid THEN 'it is in another database'
        WHEN here.table_oid <> known.table_oid THEN 'its tables were created anew'
        -- A server that replayed an archive never streamed, so that is a restore whoever is trusted.
        WHEN known.trusts_standby AND server.was_standby AND here.timeline = known.timeline + 1 THEN NULL
        WHEN here.timeline <> known.timeline THEN 'it is on another timeline'
    END AS restore_sign
FROM database_identity known, server_identity() server, LATERAL (
    SELECT coalesce(server.cluster_id, known.cluster_id) AS cluster_id,
        (SELECT oid::bigint FROM pg_database WHERE datname = current_database()) AS database_oid,
        known.tableoid::bigint AS table_oid,
        coalesce(server.timeline, known.timeline) AS timeline
) here;

-- While this has a row, a balance may hold money that was withdrawn after the backup.
CREATE VIEW wallets_in_doubt AS
SELECT wallet FROM restore_quarantines WHERE configured IS NOT false
UNION SELECT name FROM wallets WHERE (SELECT restore_sign IS NOT NULL FROM database_location);

-- Of vettai.payouts.
CREATE VIEW live_noop_slots AS SELECT wallet, number FROM slots WHERE live AND payouts = 0;

-- Of vettai.ledger. A coin has two symbols if it was booked before the config listed it.
CREATE VIEW chain_coins AS SELECT chain, symbol FROM assets WHERE chain IS NOT NULL AND token IS NULL;
