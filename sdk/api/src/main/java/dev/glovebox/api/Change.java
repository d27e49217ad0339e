package dev.glovebox.api;

/** One path that differs between two states of a sandbox's files. */
public record Change(String path, Kind kind) {
    /** How it differs. */
    public enum Kind {
        ADDED,
        CHANGED,
        REMOVED
    }
}
