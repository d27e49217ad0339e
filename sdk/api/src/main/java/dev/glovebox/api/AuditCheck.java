package dev.glovebox.api;

import org.jspecify.annotations.Nullable;

/**
 * The result of verifying the audit trail.
 *
 * @param records how many records were found intact, before any problem
 * @param head the hash of the last intact record
 * @param problem the first thing that is wrong
 */
public record AuditCheck(
        boolean intact, long records, String head, @Nullable String problem) {}
