package dev.glovebox.api;

/** What happens to a sandbox at the end of its lifetime. */
public enum OnExpiry {
    PAUSE,
    RM
}
