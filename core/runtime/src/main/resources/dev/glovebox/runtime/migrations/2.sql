-- How many commits the database has had. A file outside it has the same number, so that an older copy shows.
CREATE TABLE commits (count INTEGER NOT NULL) STRICT;
INSERT INTO commits VALUES (0);
