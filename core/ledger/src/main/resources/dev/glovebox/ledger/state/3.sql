-- Browsers that are signed in to the console, each on behalf of a principal.
CREATE TABLE console_sessions (
    hash TEXT PRIMARY KEY,
    principal TEXT NOT NULL,
    name TEXT NOT NULL,
    role TEXT NOT NULL,
    expires_at INTEGER NOT NULL
) STRICT;
