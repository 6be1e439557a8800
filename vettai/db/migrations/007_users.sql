-- For users' statements.
CREATE INDEX journal_user_debits ON journal (debit COLLATE "C", id) WHERE debit LIKE 'user:%';
CREATE INDEX journal_user_credits ON journal (credit COLLATE "C", id) WHERE credit LIKE 'user:%';

CREATE VIEW user_postings AS
SELECT id, at, kind, ref, debit COLLATE "C" AS account, credit AS other, asset, -amount AS amount
FROM journal WHERE debit LIKE 'user:%'
UNION ALL
SELECT id, at, kind, ref, credit COLLATE "C", debit, asset, amount
FROM journal WHERE credit LIKE 'user:%';
