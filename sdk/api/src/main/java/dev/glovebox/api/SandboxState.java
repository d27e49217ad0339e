package dev.glovebox.api;

/** Where a sandbox is in its life cycle. */
public enum SandboxState {
    STARTING,
    RUNNING,
    PAUSED,
    /** The engine or the guest agent ended. A resume brings back what {@link SandboxInfo#recovery} says. */
    LOST,
    REMOVING
}
