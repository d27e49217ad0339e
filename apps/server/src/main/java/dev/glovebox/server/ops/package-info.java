/**
 * What an operator watches the daemon with: Prometheus metrics, the log and the webhook for approvals, each with its
 * own routes if it has any. It uses {@code http}, and reads the runtime and the ledger. Its only locks are those of the
 * values that {@code Metrics} caches. The webhook is the only part of the server that dials out.
 */
package dev.glovebox.server.ops;
