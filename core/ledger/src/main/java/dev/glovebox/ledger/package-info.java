/**
 * Keys, secrets, settings, approvals and the audit trail of one home. It touches only the home's {@code token} and its
 * {@code ledger} folder, through {@code storage}.
 *
 * <p>Lock order: {@code ConsoleSessions}, {@code Keys}, {@code Approvals} or the pruning lock of {@code AuditChain};
 * then the {@code GroupCommit}; then {@code AuditChain} or {@code AuditWriter}; then a {@code Database}. {@code HeldBodies} comes after {@code
 * HeldBody} or {@code Approvals}, and takes no other lock.
 */
package dev.glovebox.ledger;
