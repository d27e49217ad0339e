package dev.glovebox.api;

/** What a credential may do. */
public enum Role {
    /** Everything. */
    OPERATOR,
    /** Read and decide approvals, and read the audit trail. */
    APPROVER,
    /** Use its own sandboxes and snapshots, within its key's policy. */
    AGENT,
    /** Read the metrics. */
    MONITOR
}
