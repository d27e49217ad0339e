package dev.glovebox.cli.commands;

import dev.glovebox.api.Durations;
import dev.glovebox.cli.terminal.Output;
import java.io.IOException;
import java.time.Duration;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Parameters;

/** Prints or sets how long something is kept. */
public abstract class RetentionCommand extends Subcommand {
    private static final String FOREVER = "forever";

    @Parameters(arity = "0..1", paramLabel = "DURATION", description = "A day or more, such as 90d; or forever.")
    @Nullable
    String duration;

    public abstract Optional<Duration> get();

    public abstract void set(@Nullable Duration keep);

    @Override
    protected final void run() throws IOException {
        if (duration == null) {
            Output.line(get().map(Durations::format).orElse(FOREVER));
        } else {
            set(duration.equalsIgnoreCase(FOREVER) ? null : Durations.parse(duration));
        }
    }
}
