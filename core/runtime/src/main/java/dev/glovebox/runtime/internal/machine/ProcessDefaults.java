package dev.glovebox.runtime.internal.machine;

import dev.glovebox.api.CommandSpec;
import dev.glovebox.runtime.internal.access.Validation;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The user, working directory and variables of a command that names none, as they are stored. */
public record ProcessDefaults(String user, String workdir, Map<String, String> env) {
    public ProcessDefaults {
        env = Map.copyOf(env);
    }

    public ProcessDefaults overriddenBy(
            @Nullable String newUser, @Nullable String newWorkdir, Map<String, String> moreEnv) {
        Map<String, String> merged = new HashMap<>(env);
        merged.putAll(moreEnv);
        return new ProcessDefaults(
                Objects.requireNonNullElse(newUser, user),
                newWorkdir == null ? workdir : Validation.resolve(workdir, newWorkdir),
                merged);
    }

    public CommandSpec applyTo(CommandSpec spec) {
        return spec.withUser(user).withWorkdir(workdir).withEnv(ReseedHooks.addTo(env, spec.argv()));
    }
}
