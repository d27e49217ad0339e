package dev.glovebox.server.e2b.envd;

import dev.glovebox.api.Exit;
import org.jspecify.annotations.Nullable;

/** How a command ended, in the words of Go's os package, which clients compare. */
record EndEvent(
        int exitCode,
        boolean exited,
        String status,
        @Nullable String error) {
    static EndEvent of(Exit exit) {
        boolean outOfMemory = exit.reason() == Exit.Reason.OUT_OF_MEMORY;
        String cause = outOfMemory ? " (out of memory)" : "";
        // A command can outlive a process that was killed for lack of memory.
        if (exit.reason() == Exit.Reason.EXITED || (outOfMemory && exit.code() != 128 + 9)) {
            String status = "exit status " + exit.code();
            return new EndEvent(exit.code(), true, status, exit.code() == 0 ? null : status + cause);
        }
        String status = "signal: " + signalName(exit.reason() == Exit.Reason.SIGNALLED ? exit.code() - 128 : 9);
        return new EndEvent(-1, false, status, status + cause);
    }

    private static String signalName(int signal) {
        return switch (signal) {
            case 1 -> "hangup";
            case 2 -> "interrupt";
            case 3 -> "quit";
            case 6 -> "aborted";
            case 9 -> "killed";
            case 11 -> "segmentation fault";
            case 13 -> "broken pipe";
            case 15 -> "terminated";
            default -> "signal " + signal;
        };
    }
}
