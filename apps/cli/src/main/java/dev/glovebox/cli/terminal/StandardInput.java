package dev.glovebox.cli.terminal;

import java.io.Closeable;
import java.io.FileDescriptor;
import java.io.FileInputStream;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.time.Duration;
import java.util.Arrays;

/** This process's input. Closing it wakes its reader, for which the JVM would otherwise wait. */
final class StandardInput implements Closeable {
    private static final int CHUNK = 256 * 1024;
    private static final Duration RETRY = Duration.ofMillis(20);

    interface Taker {
        void take(byte[] bytes) throws IOException;
    }

    private final FileChannel channel;

    StandardInput() {
        this(new FileInputStream(FileDescriptor.in));
    }

    private StandardInput(FileInputStream source) {
        channel = source.getChannel();
    }

    /** The terminal's keys, on a descriptor whose closing leaves standard input open. With no terminal, it is empty. */
    static StandardInput borrowed() throws IOException {
        try {
            return new StandardInput(new FileInputStream("/dev/tty"));
        } catch (FileNotFoundException _) {
            return new StandardInput(new FileInputStream("/dev/null"));
        }
    }

    /** Returns when the input ends or is closed, or the taker fails. */
    void read(Taker taker) {
        ByteBuffer buffer = ByteBuffer.allocate(CHUNK);
        try {
            while (channel.read(buffer.clear()) >= 0) {
                if (buffer.position() == 0) {
                    Thread.sleep(RETRY); // Our parent left the descriptor non-blocking.
                } else {
                    taker.take(Arrays.copyOf(buffer.array(), buffer.position()));
                }
            }
        } catch (IOException | InterruptedException e) {
            // Closed by us, or unreadable: either way the input is at its end.
        }
    }

    boolean isOpen() {
        return channel.isOpen();
    }

    @Override
    public void close() throws IOException {
        channel.close();
    }
}
