package dev.glovebox.api;

import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A root file system that sandboxes start from, with the defaults that it sets for commands.
 *
 * @param entrypoint like {@code cmd}, what an OCI image names as its program. Nothing runs it unasked.
 * @param digest for an image that was pulled, the registry's digest of it
 */
public record ImageInfo(
        String name,
        String hash,
        long size,
        Instant createdAt,
        String user,
        String workdir,
        Map<String, String> env,
        List<String> entrypoint,
        List<String> cmd,
        @Nullable String digest) {
    public ImageInfo {
        entrypoint = entrypoint == null ? List.of() : List.copyOf(entrypoint);
        cmd = cmd == null ? List.of() : List.copyOf(cmd);
    }
}
