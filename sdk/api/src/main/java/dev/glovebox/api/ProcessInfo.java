package dev.glovebox.api;

import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A command that was started through Glovebox. {@code exit} is null while it runs. */
public record ProcessInfo(
        int pid,
        List<String> argv,
        String user,
        Instant startedAt,
        @Nullable Exit exit) {}
