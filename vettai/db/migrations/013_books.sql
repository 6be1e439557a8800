-- The journal is written in order of time, so a block-range index finds a period and costs a posting almost nothing.
CREATE INDEX journal_at ON journal USING brin (at) WITH (autosummarize = on);

-- One row, by which processes take turns at the scheduled run and keep the newest result.
CREATE TABLE reconciliation (
    one        boolean PRIMARY KEY DEFAULT true CHECK (one),
    claimed_at timestamptz NOT NULL DEFAULT now(),
    checked_at timestamptz NOT NULL DEFAULT '-infinity',
    report     json
);
INSERT INTO reconciliation DEFAULT VALUES;
