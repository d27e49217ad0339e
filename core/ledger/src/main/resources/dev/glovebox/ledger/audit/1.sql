CREATE TABLE audit (
    seq INTEGER PRIMARY KEY,
    time INTEGER NOT NULL,
    action TEXT NOT NULL,
    key TEXT,
    sandbox TEXT,
    subject TEXT NOT NULL,
    verdict TEXT,
    rule TEXT,
    policy TEXT,
    approver TEXT,
    details TEXT NOT NULL,
    hash TEXT NOT NULL
) STRICT;

CREATE INDEX audit_by_time ON audit (time);
CREATE INDEX audit_by_key ON audit (key) WHERE key IS NOT NULL;
CREATE INDEX audit_by_sandbox ON audit (sandbox) WHERE sandbox IS NOT NULL;
CREATE INDEX audit_by_verdict ON audit (verdict) WHERE verdict IS NOT NULL;
