package dev.glovebox.cli.commands.sandbox;

import dev.glovebox.api.CommandEvent;
import dev.glovebox.api.CommandSpec;
import dev.glovebox.api.Exit;
import dev.glovebox.api.ProcessInfo;
import dev.glovebox.api.Replay;
import dev.glovebox.api.Sizes;
import dev.glovebox.api.support.Errors;
import dev.glovebox.cli.commands.CommandOptions;
import dev.glovebox.cli.commands.ContextOptions;
import dev.glovebox.cli.commands.SandboxCommand;
import dev.glovebox.cli.terminal.Foreground;
import dev.glovebox.cli.terminal.Output;
import dev.glovebox.cli.terminal.Table;
import dev.glovebox.cli.terminal.Tty;
import dev.glovebox.client.wire.Json;
import java.io.IOException;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The commands that start, list, read and signal the processes of a sandbox. */
public final class ProcessCommands {
    private ProcessCommands() {}

    @Command(description = "Run a command in a sandbox.", customSynopsis = "glovebox exec ID [OPTIONS] -- CMD...")
    public static final class Exec extends SandboxCommand {
        @Mixin
        CommandOptions how = new CommandOptions();

        @Mixin
        ContextOptions context = new ContextOptions();

        @Parameters(
                index = "1..*",
                paramLabel = "CMD",
                parameterConsumer = CommandOptions.Rest.class,
                description = "The program and its arguments. No shell reads them.")
        List<String> argv = List.of();

        @Override
        protected void run() throws IOException {
            CommandSpec command = context.applyTo(how.spec(argv));
            if (how.detached) {
                Output.line(sandbox().start(command));
            } else {
                exitWith(new Foreground(glovebox(), sandbox()).run(command));
            }
        }
    }

    @Command(description = "Open a shell in a sandbox.")
    public static final class Shell extends SandboxCommand {
        @Mixin
        ContextOptions context = new ContextOptions();

        @Override
        protected void run() throws IOException {
            CommandSpec shell = CommandSpec.of("sh", "-c", "command -v bash >/dev/null && exec bash; exec sh")
                    .withStdin(true)
                    .withTerminal(Tty.isInput() ? Tty.DEFAULT_SIZE : null);
            exitWith(new Foreground(glovebox(), sandbox()).run(context.applyTo(shell)));
        }
    }

    @Command(description = "List a sandbox's commands, running or lately ended.")
    public static final class Ps extends SandboxCommand {
        private static final int WIDEST_COMMAND = 120;

        @Option(names = "--json", description = "Print JSON.")
        boolean json;

        @Override
        protected void run() throws IOException {
            new Table("PID", "USER", "STARTED", "STATE", "COMMAND")
                    .list(sandbox().processes(), json, it -> {
                        String command = Output.shorten(String.join(" ", it.argv()), WIDEST_COMMAND);
                        return Table.cells(it.pid(), it.user(), it.startedAt(), state(it.exit()), command);
                    });
        }

        private static String state(@Nullable Exit exit) {
            return exit == null ? "running" : Json.name(exit.reason()).replace('_', ' ') + " (" + exit.code() + ")";
        }
    }

    @Command(description = "Print the output that is kept of a command.")
    public static final class Logs extends SandboxCommand {
        @Parameters(
                index = "1",
                arity = "0..1",
                paramLabel = "PID",
                description = "From `exec -d` or `ps`. Default: the oldest that `ps` lists.")
        @Nullable
        Integer pid;

        @Option(
                names = {"-f", "--follow"},
                description = "Go on until the command ends.")
        boolean follow;

        @Override
        protected void run() throws IOException {
            try (var command = sandbox().attach(pid != null ? pid : oldest(), follow ? Replay.ALL : Replay.KEPT)) {
                while (true) {
                    switch (command.next()) {
                        case CommandEvent.Stdout(byte[] bytes) -> Output.STDOUT.write(bytes);
                        case CommandEvent.Stderr(byte[] bytes) -> Output.STDERR.write(bytes);
                        case CommandEvent.Skipped(long bytes) ->
                            Output.note(Sizes.format(bytes) + " of older output are no longer kept.");
                        case CommandEvent.Idle _, CommandEvent.Ended _ -> {
                            return;
                        }
                    }
                }
            }
        }

        private int oldest() {
            return sandbox().processes().stream()
                    .min(Comparator.comparing(ProcessInfo::startedAt))
                    .orElseThrow(() -> Errors.invalid("No command has run in " + id + " lately."))
                    .pid();
        }
    }

    @Command(description = "End a command and all that it started.")
    public static final class Kill extends SandboxCommand {
        /** Linux's signals, in the order of their numbers. */
        private static final List<String> NAMES =
                List.of(("HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE "
                                + "ALRM TERM STKFLT CHLD CONT STOP TSTP TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS")
                        .split(" ", -1));

        private static final int HIGHEST = 64;

        @Parameters(index = "1", paramLabel = "PID", description = "From `exec -d` or `ps`.")
        int pid;

        @Option(
                names = {"-s", "--signal"},
                paramLabel = "SIGNAL",
                description = "A name or a number. Default: KILL.")
        String signal = "KILL";

        @Override
        protected void run() {
            sandbox().signal(pid, number(signal));
        }

        static int number(String signal) {
            int number = signal.matches("\\d{1,2}")
                    ? Integer.parseInt(signal)
                    : NAMES.indexOf(signal.toUpperCase(Locale.ROOT).replaceFirst("^SIG", "")) + 1;
            if (number < 1 || number > HIGHEST) {
                throw Errors.invalid("'%s' is not a signal. Write one such as TERM, SIGINT or 9.", signal);
            }
            return number;
        }
    }
}
