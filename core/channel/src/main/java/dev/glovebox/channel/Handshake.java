package dev.glovebox.channel;

import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.security.SecureRandom;
import java.util.Arrays;

/**
 * The first bytes on a transport. Either side may still hold part of a frame from before a cut or a capture. So the
 * host sends enough zeros to spoil any such frame, and skips what the agent sends until its own nonce comes back.
 */
final class Handshake {
    private static final int MOST_STALE_BYTES = 8 << 20;
    private static final SecureRandom RANDOM = new SecureRandom();

    private final byte[] nonce = new byte[WireFormat.NONCE];
    private final byte[] hello;

    /** A session that the agent does not have starts anew, unless it is meant to be resumed. */
    Handshake(long session, boolean resume, long received) {
        RANDOM.nextBytes(nonce);
        byte[] frame = WireFormat.frame(
                WireFormat.HELLO,
                0,
                ByteBuffer.allocate(WireFormat.NONCE + 21)
                        .put(nonce)
                        .putInt(WireFormat.VERSION)
                        .putLong(session)
                        .put((byte) (resume ? 1 : 0))
                        .putLong(received)
                        .array());
        hello = ByteBuffer.allocate(WireFormat.MAX_FRAME + frame.length)
                .put(WireFormat.MAX_FRAME, frame)
                .array();
    }

    static long newSession() {
        return RANDOM.nextLong();
    }

    void send(OutputStream out) throws IOException {
        out.write(hello);
        out.flush();
    }

    /** Gives how many of the session's bytes the agent has. */
    long awaitAnswer(DataInputStream in) throws IOException {
        byte[] last = new byte[WireFormat.NONCE];
        in.readFully(last);
        for (int skipped = 0; !Arrays.equals(last, nonce); skipped++) {
            if (skipped == MOST_STALE_BYTES) {
                throw new Violation("sent other bytes in place of a greeting");
            }
            System.arraycopy(last, 1, last, 0, last.length - 1);
            last[last.length - 1] = in.readByte();
        }
        int version = in.readInt();
        if (version != WireFormat.VERSION) {
            throw new GloveboxException(
                    ErrorCode.SNAPSHOT_INCOMPATIBLE,
                    "The sandbox's agent speaks protocol %d, and this Glovebox speaks %d. Upgrade Glovebox, or start from the sandbox's files alone."
                            .formatted(version, WireFormat.VERSION));
        }
        if (!in.readBoolean()) {
            throw new Violation("no longer has this session");
        }
        return in.readLong();
    }
}
