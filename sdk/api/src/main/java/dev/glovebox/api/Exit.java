package dev.glovebox.api;

/**
 * How a command ended.
 *
 * @param code as a shell gives it: 128 plus the signal's number after a signal, and 124 after a timeout
 */
public record Exit(int code, Reason reason) {
    public static final Exit TIMED_OUT = new Exit(124, Reason.TIMED_OUT);

    /** What ended it. */
    public enum Reason {
        EXITED,
        SIGNALLED,
        TIMED_OUT,
        /** One of its processes was killed for lack of memory. The code is still that of the first, and may be 0. */
        OUT_OF_MEMORY
    }
}
