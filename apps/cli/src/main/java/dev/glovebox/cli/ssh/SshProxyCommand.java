package dev.glovebox.cli.ssh;

import dev.glovebox.cli.commands.Subcommand;
import dev.glovebox.cli.terminal.Failure;
import dev.glovebox.cli.terminal.Output;
import dev.glovebox.client.Glovebox;
import java.io.FileDescriptor;
import java.io.FileInputStream;
import java.io.IOException;
import java.security.GeneralSecurityException;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.spec.ECGenParameterSpec;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(hidden = true, description = "Speak SSH for a sandbox on stdin and stdout. ssh runs this: see ssh-config.")
public final class SshProxyCommand extends Subcommand {
    /** The host key, the daemon and the library are each slow the first time, so they are prepared side by side. */
    private static final Executor BACKGROUND =
            work -> Thread.ofPlatform().daemon().start(work);

    @Mixin
    DaemonOptions daemon = new DaemonOptions();

    @Parameters(paramLabel = "HOST", description = "NAME.glovebox, with a sandbox's name or id.")
    String host = "";

    @Override
    protected void run() throws IOException {
        var hostKey = CompletableFuture.supplyAsync(SshProxyCommand::newHostKey, BACKGROUND);
        // The library would log to stdout, which carries SSH, and would load providers that the JDK makes needless.
        System.setProperty("slf4j.provider", "org.slf4j.helpers.NOP_FallbackServiceProvider");
        System.setProperty("slf4j.internal.verbosity", "ERROR");
        System.setProperty("org.apache.sshd.security.registrars", "none");
        var opening = CompletableFuture.supplyAsync(this::open, BACKGROUND);
        if (!new SshEndpoint(hostKey::join).serve(new FileInputStream(FileDescriptor.in), Output.STDOUT, opening)) {
            exitWith(Failure.EXIT_CODE);
        }
    }

    private static KeyPair newHostKey() {
        try {
            var keys = KeyPairGenerator.getInstance("EC");
            keys.initialize(new ECGenParameterSpec("secp256r1"));
            return keys.generateKeyPair();
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException(e);
        }
    }

    /** It starts no daemon: an editor that reconnects would undo {@code glovebox stop}, and with the wrong variables. */
    private SandboxLogin open() {
        Glovebox glovebox =
                Glovebox.builder().environment(daemon.fillIn(System.getenv())).build();
        var login = new SandboxLogin(glovebox, host.replaceFirst("(?i)\\.glovebox$", ""));
        // When ssh ends, it closes the streams and sends SIGHUP, in either order.
        Runtime.getRuntime().addShutdownHook(new Thread(login::hangUp));
        return login;
    }
}
