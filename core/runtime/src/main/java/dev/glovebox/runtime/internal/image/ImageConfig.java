package dev.glovebox.runtime.internal.image;

import static com.google.common.io.Files.simplifyPath;

import dev.glovebox.api.ImageInfo;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import tools.jackson.databind.JsonNode;

/** What an image says about its commands. */
public record ImageConfig(
        String user, String workdir, Map<String, String> env, List<String> entrypoint, List<String> cmd) {
    private static final int LONGEST = 512 << 10;

    public static ImageConfig of(ImageInfo image) {
        return new ImageConfig(image.user(), image.workdir(), image.env(), image.entrypoint(), image.cmd());
    }

    /** Reads the {@code config} object of an OCI configuration, with Docker's defaults. */
    static ImageConfig read(JsonNode config) {
        Map<String, String> env = new HashMap<>();
        for (String variable : Documents.strings(config.path("Env"))) {
            int equals = variable.indexOf('=');
            if (equals > 0) {
                env.put(variable.substring(0, equals), variable.substring(equals + 1));
            }
        }
        String user = config.path("User").stringValue("");
        List<String> entrypoint = Documents.strings(config.path("Entrypoint"));
        var read = new ImageConfig(
                user.isEmpty() ? "root" : user,
                absolute(config.path("WorkingDir").stringValue("")),
                Map.copyOf(env),
                // ENTRYPOINT [""] is how a Dockerfile drops the one of its base image.
                entrypoint.equals(List.of("")) ? List.of() : entrypoint,
                Documents.strings(config.path("Cmd")));
        String all = read.toString();
        if (all.length() > LONGEST || all.indexOf(0) >= 0) {
            throw Documents.invalid("its user, variables and command hold a NUL, or more than 512 KiB");
        }
        return read;
    }

    /** A path from the root, without {@code .} and {@code ..}. */
    static String absolute(String path) {
        return simplifyPath("/" + path);
    }
}
