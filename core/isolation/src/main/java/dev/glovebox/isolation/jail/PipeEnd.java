package dev.glovebox.isolation.jail;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glovebox.api.support.BlockInput;
import dev.glovebox.api.support.BlockOutput;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.io.InterruptedIOException;
import java.io.OutputStream;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;

/** The daemon's end of a pipe. Waiting on it holds no platform thread, and closing it wakes the thread that waits. */
final class PipeEnd implements Closeable {
    private static final int SET_FLAGS = 4;
    private static final int SET_CAPACITY = 1031;

    private final int descriptor;

    @GuardedBy("this")
    private boolean closed;

    PipeEnd(int descriptor) {
        this.descriptor = descriptor;
        Libc.call("fcntl", descriptor, SET_FLAGS, Libc.O_NONBLOCK);
    }

    /** Asks for a larger buffer, which the kernel grants until the user's pipes pass their quota. */
    void widen(int bytes) {
        Libc.call("fcntl", descriptor, SET_CAPACITY, bytes);
    }

    /** Reads what is there, without waiting. It gives 0 at the end, and less when there is nothing yet. */
    synchronized int poll(byte[] bytes) {
        return closed ? 0 : Libc.transfer("read", descriptor, bytes, 0, bytes.length);
    }

    /** Waits until there is something to read, and says whether there may ever be more. */
    boolean awaitInput() {
        CompletableFuture<Void> ready;
        synchronized (this) {
            try {
                if (closed) {
                    return false;
                }
                ready = Poller.when(descriptor, Poller.READABLE);
            } catch (IOException e) {
                return false;
            }
        }
        ready.join();
        return true;
    }

    InputStream input() {
        return new BlockInput() {
            @Override
            protected int readSome(byte[] bytes, int offset, int length) throws IOException {
                int count = transfer("read", Poller.READABLE, bytes, offset, length);
                return count == 0 ? -1 : count;
            }

            @Override
            public void close() {
                PipeEnd.this.close();
            }
        };
    }

    OutputStream output() {
        return new BlockOutput() {

            @Override
            public void write(byte[] bytes, int offset, int length) throws IOException {
                for (int done = 0; done < length; ) {
                    done += transfer("write", Poller.WRITABLE, bytes, offset + done, length - done);
                }
            }

            @Override
            public void close() {
                PipeEnd.this.close();
            }
        };
    }

    @Override
    public synchronized void close() {
        if (!closed) {
            closed = true;
            Poller.close(descriptor);
        }
    }

    private int transfer(String function, int event, byte[] bytes, int offset, int length) throws IOException {
        while (true) {
            CompletableFuture<Void> ready;
            synchronized (this) {
                if (closed) {
                    throw new IOException("The pipe is closed.");
                }
                int count = Libc.transfer(function, descriptor, bytes, offset, length);
                if (count != -Libc.EAGAIN && count != -Libc.EINTR) {
                    return Libc.check(count, "reach the jail");
                }
                ready = Poller.when(descriptor, event);
            }
            try {
                ready.get();
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
                throw new InterruptedIOException();
            } catch (ExecutionException e) {
                throw new IOException(e);
            }
        }
    }
}
