package dev.glovebox.api;

/** One thing that a command did. Its output comes in order, and {@link Ended} comes last. */
public sealed interface CommandEvent {
    /** Bytes from standard output or the terminal. A chunk may end inside a character. */
    @SuppressWarnings("ArrayRecordComponent") // Handed over once, and too hot to copy.
    record Stdout(byte[] bytes) implements CommandEvent {}

    /** Bytes from standard error. */
    @SuppressWarnings("ArrayRecordComponent") // As above.
    record Stderr(byte[] bytes) implements CommandEvent {}

    /** Older output that is no longer kept. */
    record Skipped(long bytes) implements CommandEvent {}

    /**
     * All that was kept has been given. It ends a {@link Replay#KEPT} read of a command that still runs, and a
     * {@link Replay#TERMINAL} read goes on after it.
     */
    record Idle() implements CommandEvent {}

    /** The command has ended, and all of its output has been given. */
    record Ended(Exit exit) implements CommandEvent {}
}
