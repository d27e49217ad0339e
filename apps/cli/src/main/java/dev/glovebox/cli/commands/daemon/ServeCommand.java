package dev.glovebox.cli.commands.daemon;

import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.cli.commands.DaemonStarter;
import dev.glovebox.cli.commands.Subcommand;
import dev.glovebox.cli.terminal.Failure;
import dev.glovebox.cli.terminal.Output;
import dev.glovebox.client.wire.Home;
import dev.glovebox.server.GloveboxServer;
import dev.glovebox.server.Listen;
import dev.glovebox.server.ops.Logs;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Clock;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(description = "Run the daemon in the foreground. Other commands start it by themselves when they need it.")
public final class ServeCommand extends Subcommand {
    @Option(
            names = "--listen",
            paramLabel = "HOST:PORT",
            description = "Default: loopback, at the port that this home last used. Off loopback it needs TLS.")
    @Nullable
    String listen;

    @Option(names = "--tls-cert", paramLabel = "FILE", description = "The certificate and its chain, in PEM form.")
    @Nullable
    Path certificate;

    @Option(names = "--tls-key", paramLabel = "FILE", description = "The certificate's key, in PEM form.")
    @Nullable
    Path key;

    @Option(names = "--log-format", paramLabel = "text|json", description = "Default: text. json is one object a line.")
    LogFormat logFormat = LogFormat.TEXT;

    @Option(names = "--log-level", paramLabel = "info|debug", description = "Default: info. debug adds each call.")
    LogLevel logLevel = LogLevel.INFO;

    @Option(names = "--log-stderr", description = "Write the log to stderr as well as to the home.")
    boolean logStderr;

    enum LogFormat {
        TEXT,
        JSON
    }

    enum LogLevel {
        INFO,
        DEBUG
    }

    @Override
    protected void run() throws IOException {
        JvmTuning.apply();
        Listen where = listen != null || certificate != null || key != null
                ? Listen.at(Objects.requireNonNullElse(listen, "127.0.0.1:0"), certificate, key)
                : Listen.onLoopback();
        Home.create(home());
        Logs.writeTo(home(), new Logs.Options(logFormat == LogFormat.JSON, logStderr, logLevel == LogLevel.DEBUG));
        GloveboxServer server;
        try {
            server = GloveboxServer.open(home(), where, Clock.systemUTC());
        } catch (GloveboxException e) {
            exitWith(Failure.report(e));
            if (e.code() == ErrorCode.CONFLICT && DaemonStarter.startedThisProcess()) {
                exitWith(DaemonStarter.HOME_BUSY);
            }
            return;
        }
        Runtime.getRuntime().addShutdownHook(new Thread(() -> stopAtSignal(server)));
        if (!logStderr) {
            Output.note("Listening at " + server.url());
        }
        try {
            server.awaitStopRequest();
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
        server.stop();
    }

    /** The signal's own exit code counts as success for a service manager, and only a halt can replace it. */
    private static void stopAtSignal(GloveboxServer server) {
        try {
            server.stop();
        } catch (RuntimeException e) {
            Runtime.getRuntime().halt(Failure.report(e));
        }
    }
}
