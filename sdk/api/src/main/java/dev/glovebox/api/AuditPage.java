package dev.glovebox.api;

import java.util.List;

/**
 * Some audit records, oldest first.
 *
 * @param next the number after which to continue reading, which may lie beyond the last of these records
 * @param more whether the page is full, by its number of records or by their size, so that further ones may match
 */
public record AuditPage(List<AuditRecord> records, long next, boolean more) {
    public AuditPage(List<AuditRecord> records, long next) {
        this(records, next, false);
    }
}
