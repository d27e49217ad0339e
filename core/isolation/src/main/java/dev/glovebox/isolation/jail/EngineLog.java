package dev.glovebox.isolation.jail;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glovebox.api.SafeText;
import java.io.Closeable;
import java.nio.charset.StandardCharsets;

/**
 * The end of an engine's standard error. The engine writes to a named pipe that drops what does not fit, so it can
 * neither fill a disk nor be held up while no daemon reads.
 */
final class EngineLog implements Closeable {
    static final String FILE = "stderr";

    private static final int KEPT = 4096;
    private static final int PIPE_CAPACITY = 64 << 10;

    private final PipeEnd pipe;

    @GuardedBy("this")
    private String tail = "";

    EngineLog(int descriptor) {
        pipe = new PipeEnd(descriptor);
    }

    /** Empties the pipe, and gives the last of what it has held. */
    synchronized String read() {
        drain();
        return SafeText.block(tail.strip());
    }

    /** Empties the pipe until it ends, for a tool whose writes block. */
    void follow() {
        while (pipe.awaitInput()) {
            if (!drain()) {
                return;
            }
        }
    }

    /** Says whether more may come. */
    private synchronized boolean drain() {
        byte[] bytes = new byte[PIPE_CAPACITY];
        int count = pipe.poll(bytes);
        if (count > KEPT) {
            // A crash gives its cause first, and then a long trace.
            tail = text(bytes, 0, KEPT / 2) + "\n...\n" + text(bytes, count - KEPT / 2, KEPT / 2);
        } else if (count > 0) {
            tail = tail.substring(Math.max(0, tail.length() + count - KEPT)) + text(bytes, 0, count);
        }
        return count != 0;
    }

    private static String text(byte[] bytes, int offset, int length) {
        return new String(bytes, offset, length, StandardCharsets.UTF_8);
    }

    @Override
    public void close() {
        read();
        pipe.close();
    }
}
