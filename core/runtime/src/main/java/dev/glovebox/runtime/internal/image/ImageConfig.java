package dev.glovebox.runtime.internal.image;

import dev.glovebox.api.ImageInfo;
import java.util.ArrayDeque;
import java.util.Deque;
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

    /** A path from the root, without {@code .} and {@code ..}. Guava's simplifyPath takes quadratic time. */
    static String absolute(String path) {
        Deque<String> names = new ArrayDeque<>();
        for (String name : RootTree.names(path)) {
            if (name.equals("..")) {
                names.pollLast();
            } else {
                names.add(name);
            }
        }
        return "/" + String.join("/", names);
    }
}
