package dev.glovebox.api;

/** Where a sandbox is in its life cycle. */
public enum SandboxState {
    STARTING,
    RUNNING,
    PAUSED,
    /** The engine or the guest agent ended, leaving no saved state to resume. Roll the sandbox back or remove it. */
    LOST,
    REMOVING
}
