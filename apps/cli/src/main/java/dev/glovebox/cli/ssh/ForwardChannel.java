package dev.glovebox.cli.ssh;

import dev.glovebox.api.Duplex;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.SafeText;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.Locale;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.apache.sshd.client.future.DefaultOpenFuture;
import org.apache.sshd.client.future.OpenFuture;
import org.apache.sshd.common.SshConstants;
import org.apache.sshd.common.channel.exception.SshChannelOpenException;
import org.apache.sshd.common.util.buffer.Buffer;

/** One connection of {@code ssh -L}, {@code -D} or {@code -W}. It leads to the guest's loopback, and nowhere else. */
final class ForwardChannel extends GuestChannel {
    private static final Set<String> LOOPBACK =
            Set.of("localhost", "127.0.0.1", "::1", "0:0:0:0:0:0:0:1", "0.0.0.0", "::");
    private static final int CHUNK = 64 * 1024;

    ForwardChannel(SandboxLogin login) {
        super(login);
    }

    @Override
    protected OpenFuture doInit(Buffer request) {
        String host = request.getString();
        int port = request.getInt();
        OpenFuture opened = new DefaultOpenFuture(this, this);
        if (LOOPBACK.contains(host.toLowerCase(Locale.ROOT))) {
            inBackground(() -> connect(port, opened));
        } else {
            refuse(
                    opened,
                    SshConstants.SSH_OPEN_ADMINISTRATIVELY_PROHIBITED,
                    "A forward to %s was refused. Forward to localhost, which is the sandbox's own."
                            .formatted(SafeText.line(host)));
        }
        return opened;
    }

    private void refuse(OpenFuture opened, int reason, String message) {
        SshEndpoint.note(message);
        opened.setException(new SshChannelOpenException(getChannelId(), reason, message));
        close(true);
    }

    private void connect(int port, OpenFuture opened) {
        Duplex guest;
        try {
            guest = login.session().forward(port);
        } catch (GloveboxException e) {
            refuse(opened, SshConstants.SSH_OPEN_CONNECT_FAILED, String.valueOf(e.getMessage()));
            return;
        }
        signalChannelOpenSuccess();
        opened.setOpened();
        var outputEnded = new CompletableFuture<Boolean>();
        addCloseFutureListener(_ -> outputEnded.complete(true));
        inBackground(() -> {
            relay(guest.input());
            outputEnded.complete(true);
        });
        try (guest) {
            feed(guest.output());
            outputEnded.join();
        } catch (IOException | GloveboxException _) {
            // One side has broken off, and closing tells the other.
        } finally {
            close(false);
        }
    }

    private void relay(InputStream guest) {
        OutputStream client = toClient(SshConstants.SSH_MSG_CHANNEL_DATA);
        byte[] chunk = new byte[CHUNK];
        try {
            for (int count = guest.read(chunk); count >= 0; count = guest.read(chunk)) {
                client.write(chunk, 0, count);
            }
            sendEof();
        } catch (IOException | GloveboxException _) {
            close(false);
        }
    }
}
