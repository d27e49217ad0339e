package dev.glovebox.api;

import java.util.List;

/**
 * Some audit records, oldest first.
 *
 * @param next the number to read on after, which may lie beyond the last of them
 */
public record AuditPage(List<AuditRecord> records, long next) {}
