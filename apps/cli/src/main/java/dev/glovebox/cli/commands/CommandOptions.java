package dev.glovebox.cli.commands;

import dev.glovebox.api.CommandSpec;
import dev.glovebox.cli.terminal.Tty;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Stack;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Option;

/** How a guest's command is attached to this process: input, terminal, detaching and timeout. */
public final class CommandOptions {
    @Option(
            names = {"-i", "--interactive"},
            description = "Pass standard input on.")
    public boolean interactive;

    @Option(
            names = {"-t", "--tty"},
            description = "Run it on a terminal.")
    public boolean tty;

    @Option(
            names = {"-d", "--detach"},
            description = "Run it in the background. `logs` shows its output.")
    public boolean detached;

    @Option(
            names = "--timeout",
            paramLabel = "DURATION",
            description = "Kill it, and all that it started, after this long. The exit code is then 124.")
    @Nullable
    Duration timeout;

    public CommandSpec spec(List<String> argv) {
        return CommandSpec.of(argv)
                .withStdin(interactive)
                .withTerminal(tty ? Tty.DEFAULT_SIZE : null)
                .withDetached(detached)
                .withTimeout(timeout);
    }

    /** Takes all arguments from the program's name on: in {@code exec ID grep -i x} the -i is grep's. */
    public static final class Rest implements CommandLine.IParameterConsumer {
        @Override
        @SuppressWarnings("JdkObsolete") // Picocli's signature.
        public void consumeParameters(
                Stack<String> args, CommandLine.Model.ArgSpec parameter, CommandLine.Model.CommandSpec command) {
            List<String> words = new ArrayList<>(args.reversed());
            args.clear();
            parameter.setValue(words);
        }
    }
}
