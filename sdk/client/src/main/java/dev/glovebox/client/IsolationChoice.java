package dev.glovebox.client;

import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.Isolation;
import dev.glovebox.client.wire.Config;
import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Picks the isolation levels to ask for. */
record IsolationChoice(@Nullable String variable, Path home) {
    /** The caller's list, else the variable's, else the setting's. Empty leaves it to the policy, else microvm. */
    List<Isolation> pick(List<Isolation> asked) {
        if (!asked.isEmpty()) {
            return asked;
        }
        if (variable == null) {
            return Config.load(home).isolation();
        }
        try {
            return Isolation.parseList(variable);
        } catch (GloveboxException e) {
            throw new GloveboxException(e.code(), "GLOVEBOX_ISOLATION: " + e.getMessage(), e);
        }
    }
}
