package dev.glovebox.api;

import org.jspecify.annotations.Nullable;

/** A failure with a code for programs, and a message that tells a person the cause and the next step. */
public class GloveboxException extends RuntimeException {
    private final ErrorCode code;

    public GloveboxException(ErrorCode code, String message) {
        this(code, message, null);
    }

    public GloveboxException(ErrorCode code, String message, @Nullable Throwable cause) {
        super(message, cause);
        this.code = code;
    }

    public ErrorCode code() {
        return code;
    }

    @Override
    public String getMessage() {
        return String.valueOf(super.getMessage());
    }
}
