package dev.glovebox.api;

import java.util.List;

/**
 * Some audit records, oldest first.
 *
 * @param next the number after which to continue reading, which may lie beyond the last of these records
 */
public record AuditPage(List<AuditRecord> records, long next) {}
