package dev.glovebox.api;

/**
 * Why a cell failed.
 *
 * @param name the exception's class, such as {@code NameError}, or one of the names here
 * @param traceback the whole report as the language prints it
 */
public record CodeError(String name, String message, String traceback) {
    /** The cell was interrupted on request. */
    public static final String INTERRUPTED = "Interrupted";

    /** The cell was interrupted at its timeout. */
    public static final String TIMED_OUT = "TimedOut";

    /** The context's process ended, and its variables with it. The next cell starts a new one. */
    public static final String CONTEXT_LOST = "ContextLost";

    /** The last command of a bash cell failed. The message is its exit status. */
    public static final String EXIT_STATUS = "ExitStatus";
}
