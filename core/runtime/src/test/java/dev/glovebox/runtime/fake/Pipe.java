package dev.glovebox.runtime.fake;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glovebox.api.support.BlockInput;
import java.io.EOFException;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Deque;

/** Bytes from one thread to another, with no limit, so that the writer never waits. */
final class Pipe extends BlockInput {
    @GuardedBy("this")
    private final Deque<ByteBuffer> chunks = new ArrayDeque<>();

    @GuardedBy("this")
    private boolean ended;

    @GuardedBy("this")
    private boolean cut;

    synchronized void add(byte[] bytes) {
        if (bytes.length > 0 && !ended && !cut) {
            chunks.add(ByteBuffer.wrap(bytes));
            notifyAll();
        }
    }

    /** After the bytes so far, a read gives -1. */
    synchronized void end() {
        ended = true;
        notifyAll();
    }

    /** After the bytes so far a read fails, unless the pipe was ended first. */
    synchronized void cut() {
        cut = true;
        notifyAll();
    }

    @Override
    protected synchronized int readSome(byte[] into, int offset, int most) throws IOException {
        while (chunks.isEmpty()) {
            if (ended) {
                return -1;
            }
            if (cut) {
                throw new EOFException("The pipe was cut.");
            }
            try {
                wait();
            } catch (InterruptedException e) {
                throw new InterruptedIOException();
            }
        }
        ByteBuffer first = chunks.getFirst();
        int count = Math.min(most, first.remaining());
        first.get(into, offset, count);
        if (!first.hasRemaining()) {
            chunks.removeFirst();
        }
        return count;
    }
}
