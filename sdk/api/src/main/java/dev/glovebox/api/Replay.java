package dev.glovebox.api;

/** Which output of an earlier command to read. */
public enum Replay {
    /** What is kept, and then what follows until the command ends. */
    ALL,
    /** What is kept. If the command still runs, reading past that gives {@link CommandEvent.Idle}. */
    KEPT,
    /** Only what follows. */
    NEW
}
