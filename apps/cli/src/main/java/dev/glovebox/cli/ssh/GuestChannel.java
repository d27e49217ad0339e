package dev.glovebox.cli.ssh;

import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import java.io.IOException;
import java.io.OutputStream;
import java.time.Duration;
import java.util.List;
import org.apache.sshd.common.channel.ChannelOutputStream;
import org.apache.sshd.common.channel.ChannelPipedInputStream;
import org.apache.sshd.server.channel.AbstractServerChannel;

/**
 * A channel whose other end is in the guest. SSH's windows bound what waits in each direction, so a slow reader slows
 * only its own channel. The library calls it on the thread that reads the connection, which must never wait for a guest.
 */
abstract class GuestChannel extends AbstractServerChannel {
    /** Each write is a call to the daemon, so it takes much of what has gathered. */
    private static final int LARGEST_WRITE = 1024 * 1024;

    private static final int FIRST_WRITE = 16 * 1024;

    final SandboxLogin login;
    private final ChannelPipedInputStream received = new ChannelPipedInputStream(getLocalWindow(), Duration.ZERO);

    GuestChannel(SandboxLogin login) {
        super("", List.of(), null);
        this.login = login;
    }

    static void inBackground(Runnable work) {
        Thread.ofPlatform().daemon().start(work);
    }

    /** A stream to the client, for data or for extended data. */
    final OutputStream toClient(byte kind) {
        var stream = new ChannelOutputStream(this, getRemoteWindow(), log, kind, false);
        stream.setNoDelay(true);
        return stream;
    }

    /** Passes on all that the client sends, and then its end. What the guest no longer takes is dropped. */
    final void feed(OutputStream guest) throws IOException {
        byte[] chunk = new byte[FIRST_WRITE];
        try {
            for (int count = received.read(chunk); count >= 0; count = received.read(chunk)) {
                guest.write(chunk, 0, count);
                if (count == chunk.length && count < LARGEST_WRITE) {
                    chunk = new byte[2 * count];
                }
            }
            guest.close();
        } catch (GloveboxException e) {
            if (e.code() != ErrorCode.CONFLICT && e.code() != ErrorCode.PROCESS_NOT_FOUND) {
                throw e;
            }
            received.transferTo(OutputStream.nullOutputStream());
        }
    }

    @Override
    protected final void doWriteData(byte[] data, int offset, long length) throws IOException {
        synchronized (received) {
            if (!isClosing()) {
                received.receive(data, offset, (int) length);
            }
        }
    }

    @Override
    protected final void doWriteExtendedData(byte[] data, int offset, long length) throws IOException {
        getLocalWindow().release(length);
    }

    @Override
    public final void handleEof() throws IOException {
        super.handleEof();
        received.eof();
    }

    /** What the client sent before it closed still reaches the guest. */
    @Override
    protected void preClose() {
        synchronized (received) {
            received.eof();
        }
        super.preClose();
    }
}
