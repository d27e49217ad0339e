package dev.glovebox.api;

import java.time.Instant;

/**
 * A rollback or a recovery, which took a sandbox's files back to an earlier state.
 *
 * @param at when it happened
 * @param filesFrom the moment of that state
 */
public record Rewind(Instant at, Instant filesFrom) {}
