package dev.glovebox.cli.verify;

import dev.glovebox.api.CommandSpec;
import dev.glovebox.api.Exit;
import dev.glovebox.client.CommandResult;
import dev.glovebox.client.Sandbox;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/** The guest in which probes run. Tests put a deliberately weakened one in its place. */
interface ProbeTarget {
    Duration TIMEOUT = Duration.ofMinutes(2);

    /** How a probe ended, and what it printed. */
    record Outcome(Exit exit, String stdout, String stderr) {}

    Outcome run(CommandSpec command) throws IOException;

    static ProbeTarget of(Sandbox sandbox) {
        return command -> {
            CommandResult result = sandbox.run(command);
            if (result.truncated()) {
                throw new IOException("A probe printed more than can be searched.");
            }
            return new Outcome(result.exit(), result.stdout(), result.stderr());
        };
    }

    /** A bash script for root. */
    static CommandSpec script(String text, String... arguments) {
        List<String> argv = new ArrayList<>(List.of("bash", "-c", text, "probe"));
        argv.addAll(List.of(arguments));
        return CommandSpec.of(argv).withUser("root").withTimeout(TIMEOUT);
    }

    /** The output of a script that has to succeed. */
    default String sh(String text, String... arguments) throws IOException {
        Outcome outcome = run(script(text, arguments));
        if (outcome.exit().code() != 0) {
            throw new IOException("A probe ended with code %d. %s"
                    .formatted(outcome.exit().code(), outcome.stderr().strip()));
        }
        return outcome.stdout().strip();
    }
}
