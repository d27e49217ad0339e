package dev.glovebox.cli.ssh;

import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.SafeText;
import dev.glovebox.cli.terminal.Output;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.security.KeyPair;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Executors;
import java.util.function.Supplier;
import org.apache.sshd.common.SshConstants;
import org.apache.sshd.common.channel.Channel;
import org.apache.sshd.common.channel.ChannelFactory;
import org.apache.sshd.common.channel.RequestHandler;
import org.apache.sshd.common.cipher.BuiltinCiphers;
import org.apache.sshd.common.compression.BuiltinCompressions;
import org.apache.sshd.common.kex.BuiltinDHFactories;
import org.apache.sshd.common.mac.BuiltinMacs;
import org.apache.sshd.common.random.JceRandomFactory;
import org.apache.sshd.common.session.Session;
import org.apache.sshd.common.session.helpers.AbstractSession;
import org.apache.sshd.common.signature.BuiltinSignatures;
import org.apache.sshd.common.util.buffer.ByteArrayBuffer;
import org.apache.sshd.core.CoreModuleProperties;
import org.apache.sshd.server.SshServer;
import org.apache.sshd.server.auth.UserAuthNoneFactory;
import org.apache.sshd.server.kex.DHGServer;
import org.apache.sshd.server.session.SessionFactory;

/**
 * An SSH server for one connection, over a pair of streams. It starts from an empty server, so it can do only what is
 * set up here. It asks for no log-in and has a new host key each time, since its only peer is the program that started
 * it. The daemon checks the API key.
 */
final class SshEndpoint extends SshServer {
    private static final int CHUNK = 256 * 1024;

    /** A reader may pause for as long as it likes, but the library wants a limit. */
    private static final Duration FOR_EVER = Duration.ofDays(3650);

    SshEndpoint(Supplier<KeyPair> hostKey) {
        setKeyExchangeFactories(List.of(DHGServer.newFactory(BuiltinDHFactories.curve25519)));
        setSignatureFactories(List.of(BuiltinSignatures.nistp256));
        setCipherFactories(List.of(BuiltinCiphers.cc20p1305_openssh, BuiltinCiphers.aes128ctr));
        setMacFactories(List.of(BuiltinMacs.hmacsha256etm, BuiltinMacs.hmacsha256));
        setCompressionFactories(List.of(BuiltinCompressions.none));
        setRandomFactory(JceRandomFactory.INSTANCE);
        setUserAuthFactories(List.of(UserAuthNoneFactory.INSTANCE));
        setServiceFactories(DEFAULT_SERVICE_FACTORIES);
        setGlobalRequestHandlers(List.of((_, request, _, _) -> refuse(request)));
        setScheduledExecutorService(
                Executors.newSingleThreadScheduledExecutor(
                        Thread.ofPlatform().daemon().factory()),
                true);
        CoreModuleProperties.WAIT_FOR_SPACE_TIMEOUT.set(this, FOR_EVER);
        // ssh says that its output was closed, as by `head`, only to a server whose name starts like this.
        CoreModuleProperties.SERVER_IDENTIFICATION.set(this, "OpenSSH_compatible Glovebox");
        setKeyPairProvider(_ -> List.of(hostKey.get()));
    }

    private static RequestHandler.Result refuse(String request) {
        if (request.equals("tcpip-forward") || request.equals("streamlocal-forward@openssh.com")) {
            note("A reverse forward was refused, since a sandbox gets no way into this machine.");
        }
        return RequestHandler.Result.ReplyFailure;
    }

    /** A line on the stderr that this process shares with {@code ssh}, whose terminal may be raw. */
    static void note(String message) {
        System.err.print(Output.noted(message) + "\r\n");
    }

    /** Serves until the client has gone. False if it got no sandbox, which it is told. */
    boolean serve(InputStream in, OutputStream out, CompletableFuture<SandboxLogin> opening) throws IOException {
        var transport = new StreamTransport(out);
        var sessions = new SessionFactory(this);
        try {
            sessions.sessionCreated(transport);
            AbstractSession session = AbstractSession.getSession(transport);
            boolean opened = attach(session, opening);
            byte[] chunk = new byte[CHUNK];
            // After a disconnect the input is still read, or ssh would report a broken pipe in place of the reason.
            for (int count = in.read(chunk); count >= 0; count = in.read(chunk)) {
                if (session.isOpen()) {
                    session.messageReceived(new ByteArrayBuffer(chunk, 0, count));
                }
            }
            session.close(true);
            return opened;
        } catch (IOException | RuntimeException e) {
            throw e;
        } catch (Exception e) {
            throw new IOException(e.getMessage(), e);
        }
    }

    private boolean attach(Session session, CompletableFuture<SandboxLogin> opening) {
        SandboxLogin login;
        try {
            login = opening.join();
        } catch (CompletionException e) {
            if (!(e.getCause() instanceof GloveboxException refusal)) {
                throw e;
            }
            disconnect(session, refusal);
            return false;
        }
        setChannelFactories(List.of(
                new Kind("session", () -> new CommandChannel(login)),
                new Kind("direct-tcpip", () -> new ForwardChannel(login))));
        Thread.ofPlatform().daemon().start(() -> {
            try {
                login.session().awaitEnd();
            } catch (GloveboxException e) {
                disconnect(session, e);
            }
        });
        return true;
    }

    /** The reason goes through SSH, because an editor, or {@code ControlPersist}, discards this process's stderr. */
    private static void disconnect(Session session, GloveboxException why) {
        try {
            session.disconnect(
                    SshConstants.SSH2_DISCONNECT_BY_APPLICATION,
                    "glovebox: " + SafeText.line(String.valueOf(why.getMessage())));
        } catch (IOException _) {
            // The client has gone first.
        }
    }

    private record Kind(String name, Supplier<Channel> maker) implements ChannelFactory {
        @Override
        public String getName() {
            return name;
        }

        @Override
        public Channel createChannel(Session session) {
            return maker.get();
        }
    }
}
