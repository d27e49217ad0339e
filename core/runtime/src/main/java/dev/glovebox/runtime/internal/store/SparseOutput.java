package dev.glovebox.runtime.internal.store;

import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.util.Arrays;
import java.util.function.LongConsumer;

/** Fills a new file, and leaves a hole for each block of zeroes. Closing it leaves the file open. */
public final class SparseOutput extends OutputStream {
    private static final int BLOCK = 4096;
    private static final byte[] ZEROES = new byte[BLOCK];

    private final FileChannel file;
    private final LongConsumer room;
    private long position;

    /** The end of the last block that was asked for. */
    private long granted;

    private SparseOutput(FileChannel file, LongConsumer room) {
        this.file = file;
        this.room = room;
    }

    /** Tells {@code room} of the bytes of disk before they are taken. It throws to refuse them. */
    public static OutputStream to(FileChannel file, LongConsumer room) {
        return new BufferedOutputStream(new SparseOutput(file, room), 64 << 10);
    }

    @Override
    public void write(int b) throws IOException {
        write(new byte[] {(byte) b}, 0, 1);
    }

    @Override
    public void write(byte[] bytes, int offset, int length) throws IOException {
        int end = offset + length;
        int unwritten = offset;
        for (int at = offset, size; at < end; at += size) {
            size = (int) Math.min(end - at, BLOCK - (position + at - unwritten) % BLOCK);
            if (Arrays.equals(bytes, at, at + size, ZEROES, 0, size)) {
                put(ByteBuffer.wrap(bytes, unwritten, at - unwritten));
                position += size;
                unwritten = at + size;
            }
        }
        put(ByteBuffer.wrap(bytes, unwritten, end - unwritten));
    }

    private void put(ByteBuffer bytes) throws IOException {
        if (bytes.hasRemaining()) {
            long end = Math.ceilDiv(position + bytes.remaining(), BLOCK) * BLOCK;
            room.accept(end - Math.max(granted, position - position % BLOCK));
            granted = end;
        }
        while (bytes.hasRemaining()) {
            position += file.write(bytes, position);
        }
    }

    /** A hole at the end becomes part of the file only through a last byte. */
    @Override
    public void close() throws IOException {
        if (file.size() < position) {
            position--;
            put(ByteBuffer.allocate(1));
        }
    }
}
