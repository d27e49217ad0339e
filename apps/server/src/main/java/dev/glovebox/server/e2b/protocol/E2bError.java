package dev.glovebox.server.e2b.protocol;

import dev.glovebox.api.GloveboxException;
import dev.glovebox.client.wire.Json;
import org.jspecify.annotations.Nullable;

/** The JSON of an error outside the RPCs. Clients read its code, not the HTTP status. */
public record E2bError(int code, String message, @Nullable String error_code) {
    public static E2bError of(GloveboxException error) {
        return new E2bError(error.code().httpStatus(), error.getMessage(), Json.name(error.code()));
    }

    /** Whether the error says that the sandbox is not running, whatever the cause. */
    public static boolean meansGone(GloveboxException error) {
        return switch (error.code()) {
            case SANDBOX_NOT_FOUND, SANDBOX_PAUSED, SANDBOX_LOST -> true;
            default -> false;
        };
    }
}
