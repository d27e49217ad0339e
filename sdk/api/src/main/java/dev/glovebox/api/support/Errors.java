package dev.glovebox.api.support;

import com.google.errorprone.annotations.FormatMethod;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import org.jspecify.annotations.Nullable;

/** Errors with the common codes. A message names the cause and the next step. */
public final class Errors {
    private Errors() {}

    public static GloveboxException invalid(String message) {
        return new GloveboxException(ErrorCode.INVALID_ARGUMENT, message);
    }

    @FormatMethod
    public static GloveboxException invalid(String format, @Nullable Object... values) {
        return invalid(String.format(format, values));
    }

    public static GloveboxException invalid(Throwable cause, String message) {
        return new GloveboxException(ErrorCode.INVALID_ARGUMENT, message, cause);
    }

    public static GloveboxException conflict(String message) {
        return new GloveboxException(ErrorCode.CONFLICT, message);
    }

    public static GloveboxException tooLarge(String message) {
        return new GloveboxException(ErrorCode.TOO_LARGE, message);
    }

    public static GloveboxException forbidden(String message) {
        return new GloveboxException(ErrorCode.FORBIDDEN, message);
    }

    public static GloveboxException notFound(String message) {
        return new GloveboxException(ErrorCode.NOT_FOUND, message);
    }

    public static GloveboxException overQuota(String message) {
        return new GloveboxException(ErrorCode.QUOTA_EXCEEDED, message);
    }

    public static GloveboxException guestFailed(String message) {
        return new GloveboxException(ErrorCode.GUEST_FAILED, message);
    }

    public static GloveboxException unauthenticated(String message) {
        return new GloveboxException(ErrorCode.UNAUTHENTICATED, message);
    }

    public static GloveboxException timedOut(String message) {
        return new GloveboxException(ErrorCode.TIMED_OUT, message);
    }

    public static GloveboxException engineFailed(String message) {
        return new GloveboxException(ErrorCode.ENGINE_FAILED, message);
    }

    public static GloveboxException internal(Throwable cause, String message) {
        return new GloveboxException(ErrorCode.INTERNAL, message, cause);
    }
}
