package dev.glovebox.ledger.trail;

/**
 * Why a record is not admitted.
 *
 * @param first whether refusals begin with this one, which the trail then records
 */
public record AuditRefusal(String message, boolean first) {}
