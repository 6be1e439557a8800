-- Counted only in games that limit guesses.
ALTER TABLE game_members ADD guesses integer NOT NULL DEFAULT 0;

-- For what a room has seeded today.
CREATE INDEX games_started ON games (room, started_at);

-- The quest by which an address earned its one stake reward.
CREATE TABLE stake_rewards (
    address text PRIMARY KEY,
    quest   bigint NOT NULL UNIQUE REFERENCES quests
);
INSERT INTO stake_rewards SELECT address, min(seq) FROM quests WHERE status = 'completed' GROUP BY address;
CREATE TRIGGER stake_rewards_append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON stake_rewards
    EXECUTE FUNCTION refuse_change('an address earns one stake reward');
CREATE INDEX quests_open_addresses ON quests (address) WHERE status = 'open';
