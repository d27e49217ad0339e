package dev.glovebox.isolation.qemu;

import static dev.glovebox.isolation.qemu.PageMap.PAGE;

import java.io.Closeable;
import java.io.EOFException;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.BitSet;

/**
 * Reads a guest's memory out of its engine's process. The engine maps a memory file privately, so the pages that the
 * guest wrote are those that the host's kernel no longer backs with the file.
 *
 * <p>The daemon may read the process because it is root or owns the jail's user namespace.
 */
final class EngineMemory implements MemoryImage.Source, Closeable {
    private static final long PRESENT = 1L << 63;
    private static final long SWAPPED = 1L << 62;
    private static final long FILE_BACKED = 1L << 61;

    private final long address;
    private final FileChannel pagemap;
    private final FileChannel memory;

    /** @param mapped the memory file's path inside the jail */
    EngineMemory(long pid, String mapped) throws IOException {
        Path process = Path.of("/proc", Long.toString(pid));
        address = Files.readAllLines(process.resolve("maps")).stream()
                .filter(line -> line.endsWith(" " + mapped))
                .map(line -> Long.parseUnsignedLong(line, 0, line.indexOf('-'), 16))
                .findFirst()
                .orElseThrow(() -> new IOException("the engine has not mapped the guest's memory"));
        pagemap = FileChannel.open(process.resolve("pagemap"));
        try {
            memory = FileChannel.open(process.resolve("mem"));
        } catch (IOException e) {
            pagemap.close();
            throw e;
        }
    }

    @Override
    public BitSet written(int first, int count) throws IOException {
        ByteBuffer entries = ByteBuffer.allocate(count * Long.BYTES).order(ByteOrder.nativeOrder());
        fill(entries, pagemap, (address / PAGE + first) * Long.BYTES);
        BitSet written = new BitSet(count);
        for (int i = 0; i < count; i++) {
            long entry = entries.getLong(i * Long.BYTES);
            if ((entry & (PRESENT | SWAPPED)) != 0 && (entry & FILE_BACKED) == 0) {
                written.set(i);
            }
        }
        return written;
    }

    @Override
    public void read(int first, MemorySegment into) throws IOException {
        fill(into.asByteBuffer(), memory, address + (long) first * PAGE);
    }

    private static void fill(ByteBuffer buffer, FileChannel file, long offset) throws IOException {
        while (buffer.hasRemaining()) {
            if (file.read(buffer, offset + buffer.position()) < 0) {
                throw new EOFException("the engine ended while its memory was read");
            }
        }
    }

    @Override
    public void close() throws IOException {
        try (pagemap) {
            memory.close();
        }
    }
}
