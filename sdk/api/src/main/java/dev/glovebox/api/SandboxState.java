package dev.glovebox.api;

/** Where a sandbox is in its life. */
public enum SandboxState {
    STARTING,
    RUNNING,
    PAUSED,
    /** Its engine or agent ended and it has no saved state to resume. It can be rolled back or removed. */
    LOST,
    REMOVING
}
