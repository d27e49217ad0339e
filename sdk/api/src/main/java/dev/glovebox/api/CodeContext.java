package dev.glovebox.api;

/**
 * A process in the guest that keeps its variables from one cell of code to the next.
 *
 * @param workdir the directory that it starts in
 */
public record CodeContext(String id, Language language, String workdir) {}
