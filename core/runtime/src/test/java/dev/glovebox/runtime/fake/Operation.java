package dev.glovebox.runtime.fake;

/** What the runtime asks of an engine or a guest agent, as far as {@link Hooks} can step in before it. */
public enum Operation {
    // The engine's.
    PROBE,
    START,
    RESTORE,
    ADOPT,
    SALVAGE,
    BOOT,
    CONNECT,
    CAPTURE,
    EXPORT,
    SUSPEND,
    WAKE,
    DESTROY,

    // The guest agent's. A failure reaches the runtime as an error record.
    PREPARE,
    PING,
    FREEZE,
    THAW,
    CHANGES,
    EXEC,
    PROCESSES,
    SIGNAL,
    FILES
}
