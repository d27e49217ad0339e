package dev.glovebox.ledger.trail;

import java.util.List;
import org.jdbi.v3.core.Handle;
import org.jspecify.annotations.Nullable;

/**
 * The record of a start that has no end yet. It is stored in the commit of the start and deleted in that of the end, so
 * whenever a daemon is killed, the next one knows just which ends it owes.
 *
 * @param subject the first part of the start's
 * @param pid that of a command, once it is known
 */
public record Unended(
        long seq,
        long time,
        String action,
        @Nullable String key,
        @Nullable String payer,
        @Nullable String sandbox,
        String subject,
        @Nullable Integer pid) {
    private static final int LONGEST_SUBJECT = 200;

    public static Unended of(long seq, AuditRow start) {
        String subject = start.subject();
        if (subject.codePointCount(0, subject.length()) > LONGEST_SUBJECT) {
            subject = subject.substring(0, subject.offsetByCodePoints(0, LONGEST_SUBJECT)) + "...";
        }
        return new Unended(
                seq, start.time(), start.action(), start.key(), start.payer(), start.sandbox(), subject, null);
    }

    public static List<Unended> all(Handle sql, String action) {
        return sql.select("SELECT * FROM unended WHERE action = ? ORDER BY seq", action)
                .map((row, _) -> new Unended(
                        row.getLong(1),
                        row.getLong(2),
                        row.getString(3),
                        row.getString(4),
                        row.getString(5),
                        row.getString(6),
                        row.getString(7),
                        row.getObject(8) == null ? null : row.getInt(8)))
                .list();
    }

    public void insert(Handle sql) {
        sql.execute(
                "INSERT OR REPLACE INTO unended VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                seq,
                time,
                action,
                key,
                payer,
                sandbox,
                subject,
                pid);
    }

    public static void setPid(Handle sql, long seq, int pid) {
        sql.execute("UPDATE unended SET pid = ? WHERE seq = ?", pid, seq);
    }

    public static void delete(Handle sql, long seq) {
        sql.execute("DELETE FROM unended WHERE seq = ?", seq);
    }
}
