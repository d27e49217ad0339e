/**
 * How the audit trail is stored, signed, searched and limited. Only {@code AuditTrail} and {@code LedgerCheck} use it.
 * The signed records are the truth: the other tables of {@code audit.db} are indexes, written in the same commits.
 */
package dev.glovebox.ledger.trail;
