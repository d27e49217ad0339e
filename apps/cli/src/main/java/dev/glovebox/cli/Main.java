package dev.glovebox.cli;

import dev.glovebox.api.CommandSpec;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.client.wire.Json;
import dev.glovebox.client.wire.Version;
import java.io.IOException;
import java.time.Instant;
import java.util.Set;
import picocli.CommandLine;

/** The {@code glovebox} command. */
public final class Main {
    /** Commands that leave nothing for a shutdown hook to do once they have returned. */
    private static final Set<String> CALLED_OFTEN = Set.of("run", "exec", "create", "ls", "inspect", "rm", "fork");

    private Main() {}

    public static void main(String[] args) {
        int code = execute(args);
        if (isCalledOften(args)) {
            // Exiting would first look for a logger in every jar.
            Runtime.getRuntime().halt(code);
        }
        System.exit(code);
    }

    static int execute(String[] args) {
        if (isCalledOften(args)) {
            Thread.ofPlatform().daemon().start(Main::warmUp);
        }
        try {
            return dispatch(Commands.parser(args).parseArgs(args));
        } catch (CommandLine.ParameterException e) {
            return Failure.reportUsage(e);
        } catch (IOException | RuntimeException e) {
            return Failure.report(e);
        }
    }

    private static boolean isCalledOften(String[] args) {
        return args.length > 0 && CALLED_OFTEN.contains(args[0]);
    }

    /** JSON, dates and sockets are slow the first time, and another core is free while the arguments are read. */
    private static void warmUp() {
        try {
            var _ = DaemonStarter.answers(Subcommand.home());
            var _ = Json.read(Json.write(CommandSpec.of("true")), CommandSpec.class);
            var _ = Instant.parse("2026-12-31T00:00:00Z");
        } catch (IOException | GloveboxException _) {
            // The command meets the same failure, and reports it.
        }
    }

    private static int dispatch(CommandLine.ParseResult parsed) throws IOException {
        CommandLine.ParseResult last = parsed;
        while (last.hasSubcommand() && !last.isUsageHelpRequested()) {
            last = last.subcommand();
        }
        CommandLine chosen = last.commandSpec().commandLine();
        if (last.isUsageHelpRequested()) {
            Output.print(chosen.getUsageMessage());
            return 0;
        } else if (last.isVersionHelpRequested()) {
            Output.line("glovebox " + Version.current());
            return 0;
        } else if (last.commandSpec().userObject() instanceof Subcommand command) {
            return command.run();
        }
        System.err.print(chosen.getUsageMessage());
        return Failure.EXIT_CODE;
    }
}
