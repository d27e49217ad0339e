package dev.glovebox.runtime.internal.lifecycle;

import com.google.common.base.Ascii;
import dev.glovebox.api.CodeError;
import dev.glovebox.api.Exit;
import dev.glovebox.api.GloveboxException;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * How a command or a cell ended, as its audit record says it.
 *
 * @param exit null where there was no exit code, or the host has not seen it
 * @param cause what the reason leaves out, which may be a guest's text
 */
public record Ending(
        String reason, @Nullable Integer exit, @Nullable String cause) {
    static final Ending REMOVED = new Ending("sandbox removed", null, null);
    static final Ending LOST = new Ending("sandbox lost", null, null);
    static final Ending ROLLED_BACK = new Ending("sandbox rolled back", null, null);
    static final Ending REBOOTED = new Ending("sandbox rebooted", null, null);

    private static final int LONGEST_CAUSE = 300;

    public Ending {
        cause = cause == null ? null : Ascii.truncate(cause, LONGEST_CAUSE, "...");
    }

    public static Ending of(Exit exit) {
        return new Ending(exit.reason().name().toLowerCase(Locale.ROOT).replace('_', ' '), exit.code(), null);
    }

    public static Ending ofCell(@Nullable CodeError error) {
        if (error == null) {
            return new Ending("exited", 0, null);
        }
        return switch (error.name()) {
            case CodeError.TIMED_OUT -> of(Exit.TIMED_OUT);
            case CodeError.INTERRUPTED -> interrupted(null);
            case CodeError.CONTEXT_LOST -> new Ending("context lost", null, error.message());
            default ->
                error.name().equals(CodeError.EXIT_STATUS) && error.message().matches("[0-9]{1,3}")
                        ? new Ending("exited", Integer.valueOf(error.message()), null)
                        : new Ending("exited", 1, error.name() + ": " + error.message());
        };
    }

    public static Ending interrupted(@Nullable String cause) {
        return new Ending("interrupted", 130, cause);
    }

    /** The host has lost sight of it, and it may run on. */
    public static Ending unknown(@Nullable String cause) {
        return new Ending("unknown", null, cause);
    }

    /** Only a refusal shows that nothing started. After a failure of the link, the request may have arrived. */
    public static Ending ofFailedStart(RuntimeException failure) {
        String cause = failure.getMessage();
        if (!(failure instanceof GloveboxException known)) {
            return unknown(cause);
        }
        return switch (known.code()) {
            case SANDBOX_LOST -> LOST;
            case SANDBOX_NOT_FOUND,
                    SANDBOX_PAUSED,
                    CONFLICT,
                    DAEMON_UNREACHABLE,
                    TIMED_OUT,
                    GUEST_FAILED,
                    UNAUTHENTICATED,
                    INTERNAL -> unknown(cause);
            case COMMAND_NOT_FOUND -> new Ending("could not start", 127, cause);
            case COMMAND_NOT_EXECUTABLE -> new Ending("could not start", 126, cause);
            default -> new Ending("could not start", null, cause);
        };
    }

    /** For a cell whose events can no longer be read. */
    public static Ending ofFailedCell(GloveboxException failure) {
        return switch (failure.code()) {
            case SANDBOX_LOST -> LOST;
            case TIMED_OUT -> of(Exit.TIMED_OUT);
            case QUOTA_EXCEEDED, TOO_LARGE -> interrupted(failure.getMessage());
            default -> unknown(failure.getMessage());
        };
    }
}
