package dev.glovebox.channel;

import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;

/** The agent sent what the protocol does not allow. */
final class Violation extends GloveboxException {
    /** The text completes "The sandbox's agent ...". */
    Violation(String what) {
        super(ErrorCode.GUEST_FAILED, "The sandbox's agent %s. Roll the sandbox back, or remove it.".formatted(what));
    }
}
