package dev.glovebox.api;

import java.time.Instant;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A file in a guest. Links are not followed.
 *
 * @param path absolute
 * @param mode the permission bits
 * @param target what a link holds
 * @param attributes its extended attributes under {@code user.glovebox.}, by the rest of their names
 */
public record FileInfo(
        String path,
        Type type,
        long size,
        int mode,
        String owner,
        String group,
        Instant modifiedAt,
        @Nullable String target,
        Map<String, String> attributes) {

    /** The kind of file. */
    public enum Type {
        FILE,
        DIRECTORY,
        LINK,
        OTHER
    }
}
