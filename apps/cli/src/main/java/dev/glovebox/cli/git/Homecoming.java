package dev.glovebox.cli.git;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What a fetch brought.
 *
 * @param branch where the work is, or null if there is none that the user's own branches lack
 * @param base the commit that the work starts from
 * @param commits how many the user's own branches lack
 * @param log the newest of those, each as a short id and a subject that is safe to show
 * @param files the paths that differ from the base
 * @param uncommitted whether the last commit is the one that holds uncommitted work
 * @param complete false if some work could only be named, and is still only in the sandbox
 * @param notes whole sentences for the user
 */
public record Homecoming(
        @Nullable String branch,
        @Nullable String base,
        int commits,
        List<String> log,
        List<String> files,
        boolean uncommitted,
        boolean complete,
        List<String> notes) {}
