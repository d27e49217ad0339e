package dev.glovebox.api;

/** Which output of an earlier command to read. */
public enum Replay {
    /** What is kept, and then what follows until the command ends. */
    ALL,
    /** What is kept. If the command still runs, reading past that gives {@link CommandEvent.Idle}. */
    KEPT,
    /** Only what follows. */
    NEW,
    /**
     * For the one reader that shows a command's terminal. It gets what is kept, then {@link CommandEvent.Idle}, and then
     * what follows. If older output was skipped, the sequences that restore the modes which it set come first. Even a
     * detached command waits for this reader. The next such reader takes over, and this one then fails with
     * {@link ErrorCode#CONFLICT}.
     */
    TERMINAL
}
