CREATE TABLE quests (
    seq        bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    id         text COLLATE "C" NOT NULL UNIQUE,
    address    text NOT NULL,
    ip_hash    bytea,
    status     text NOT NULL DEFAULT 'open' CHECK (status IN ('open', 'completed', 'cancelled')),
    stake      numeric(78),  -- at the last read that the node answered
    checked_on date,         -- the UTC day of that read
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX quests_open ON quests (seq) WHERE status = 'open';
CREATE TRIGGER quests_end_once BEFORE UPDATE OR DELETE ON quests FOR EACH ROW WHEN (OLD.status <> 'open')
    EXECUTE FUNCTION refuse_change('a quest that has ended never changes');

-- A week is known by its Monday.
CREATE TABLE ladder_points (
    seq     bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    id      text COLLATE "C" NOT NULL UNIQUE,
    address text COLLATE "C" NOT NULL,
    points  bigint NOT NULL CHECK (points >= 0),
    week    date NOT NULL
);
CREATE TRIGGER ladder_points_append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON ladder_points
    EXECUTE FUNCTION refuse_change('ids are remembered for ever');

CREATE TABLE ladder_standings (
    week    date,
    address text COLLATE "C",
    points  bigint NOT NULL CHECK (points > 0),
    reached bigint NOT NULL,  -- the `seq` of the points that made this total, which breaks a tie
    PRIMARY KEY (week, address)
);
CREATE INDEX ladder_ranks ON ladder_standings (week, points DESC, reached);

-- The weeks that have been paid. They are paid in order, so the newest closes all before it.
CREATE TABLE ladder_weeks (
    week    date PRIMARY KEY,
    prizes  text[] NOT NULL,  -- payout ids, by rank; null where the winner could not be paid
    paid_at timestamptz NOT NULL
);
CREATE TRIGGER ladder_weeks_append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON ladder_weeks
    EXECUTE FUNCTION refuse_change('a week is paid once');
