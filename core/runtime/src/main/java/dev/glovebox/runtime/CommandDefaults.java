package dev.glovebox.runtime;

import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The user, working directory and variables of a command that names none. */
public record CommandDefaults(String user, String workdir, Map<String, String> env) {
    public CommandDefaults {
        env = Map.copyOf(env);
    }

    CommandDefaults overriddenBy(@Nullable String newUser, @Nullable String newWorkdir, Map<String, String> moreEnv) {
        Map<String, String> merged = new HashMap<>(env);
        merged.putAll(moreEnv);
        return new CommandDefaults(
                Objects.requireNonNullElse(newUser, user),
                newWorkdir == null ? workdir : Names.resolve(workdir, newWorkdir),
                merged);
    }
}
