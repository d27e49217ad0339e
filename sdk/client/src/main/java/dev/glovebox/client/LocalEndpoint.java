package dev.glovebox.client;

import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.support.Errors;
import dev.glovebox.client.wire.DaemonAddress;
import java.io.IOException;
import java.net.Socket;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The daemon of a home on this machine. */
final class LocalEndpoint implements Endpoint {
    private final Path home;
    private final @Nullable String key;
    private final Runnable whenStopped;

    LocalEndpoint(Path home, @Nullable String key, Runnable whenStopped) {
        this.home = home;
        this.key = key;
        this.whenStopped = whenStopped;
    }

    @Override
    public Socket connect() {
        try {
            Optional<Socket> socket = DaemonAddress.connect(home, CONNECT_TIMEOUT);
            if (socket.isEmpty()) {
                whenStopped.run();
                socket = DaemonAddress.connect(home, CONNECT_TIMEOUT);
            }
            if (socket.isPresent()) {
                return socket.get();
            }
        } catch (IOException e) {
            throw unusable(e);
        }
        throw new GloveboxException(
                ErrorCode.DAEMON_UNREACHABLE,
                "No daemon runs for %s. Start it with `glovebox status`, or set GLOVEBOX_URL and GLOVEBOX_API_KEY."
                        .formatted(home));
    }

    @Override
    public Endpoint ifRunning() {
        return new LocalEndpoint(home, key, () -> {});
    }

    @Override
    public String key() {
        try {
            return key != null ? key : Files.readString(home.resolve("token")).strip();
        } catch (IOException e) {
            throw unusable(e);
        }
    }

    @Override
    public String url() {
        DaemonAddress address = DaemonAddress.last(home).orElseThrow();
        String host = address.host().contains(":") ? "[" + address.host() + "]" : address.host();
        return "http://" + host + ":" + address.port();
    }

    @Override
    public String authority() {
        return "localhost";
    }

    private GloveboxException unusable(IOException e) {
        return e instanceof AccessDeniedException
                ? new GloveboxException(
                        ErrorCode.UNAUTHENTICATED,
                        "%s belongs to another user. Set GLOVEBOX_URL and GLOVEBOX_API_KEY to use its daemon."
                                .formatted(home),
                        e)
                : Errors.internal(e, "Cannot reach the daemon of %s: %s".formatted(home, e.getMessage()));
    }
}
