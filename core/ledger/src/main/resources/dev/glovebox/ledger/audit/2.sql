-- The signed head's number when the trail was last closed. It tells an older copy from a trail that was cut.
CREATE TABLE closed (seq INTEGER NOT NULL) STRICT;
INSERT INTO closed VALUES (0);
