package dev.glovebox.runtime;

import java.util.Map;

/** The user, working directory and variables of a command that names none. */
public record CommandDefaults(String user, String workdir, Map<String, String> env) {
    public CommandDefaults {
        env = Map.copyOf(env);
    }
}
