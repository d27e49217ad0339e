package dev.glovebox.api;

/**
 * Who makes a call.
 *
 * @param id the key's id, which owns sandboxes and is never used again
 * @param name the key's name, as the audit trail shows it
 */
public record Principal(String id, String name, Role role) {
    public static final Principal OPERATOR = new Principal("operator", "operator", Role.OPERATOR);

    /** Refuses everyone but the operator. The action completes "Only the operator may ...". */
    public void requireOperator(String action) {
        if (role != Role.OPERATOR) {
            throw new GloveboxException(
                    ErrorCode.FORBIDDEN,
                    "Only the operator may %s. Ask the person who runs Glovebox.".formatted(action));
        }
    }
}
