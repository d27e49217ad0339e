CREATE TABLE keys (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    role TEXT NOT NULL,
    hash TEXT NOT NULL UNIQUE,
    policy TEXT,
    temporary INTEGER NOT NULL,
    created_at INTEGER NOT NULL,
    expires_at INTEGER
) STRICT;

CREATE TABLE secrets (
    name TEXT PRIMARY KEY,
    sealed BLOB NOT NULL,
    updated_at INTEGER NOT NULL
) STRICT;

-- Those that are pending, or are approved and not yet used. The audit trail has the rest.
CREATE TABLE approvals (
    id TEXT PRIMARY KEY,
    entry TEXT NOT NULL
) STRICT;
