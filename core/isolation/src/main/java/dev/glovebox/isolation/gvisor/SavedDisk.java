package dev.glovebox.isolation.gvisor;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import dev.glovebox.isolation.HeapMeter;
import java.io.Closeable;
import java.io.IOException;
import java.io.OutputStream;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Arrays;
import java.util.Collections;
import java.util.Iterator;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.TreeMap;
import java.util.concurrent.Semaphore;

/**
 * The file system that took a guest's writes, as it lies in a capture: its tree among the kernel's objects in
 * checkpoint.img, its content in pages.img, and in pages_meta.img which page is where.
 */
final class SavedDisk implements Closeable {
    /** A state file of this size holds some 15,000 files. */
    static final long LARGE_STATE = 16 << 20;

    static final String STATE = "checkpoint.img";
    private static final byte[] MAGIC = "gVisorSF".getBytes(StandardCharsets.US_ASCII);
    private static final int HEADER_DIGEST = 32;
    private static final int MOST_EXTENTS = 1 << 20;
    /** The index of a kernel with many files takes up to 128 MiB of the daemon's heap. This bounds what no budget counts. */
    private static final Semaphore LARGE_AT_ONCE = new Semaphore(1, true);

    /** Bytes of the disk that lie at this place in pages.img. */
    private record Extent(long end, long position) {}

    private final Arena arena = Arena.ofConfined();
    private final NavigableMap<Long, Extent> extents = new TreeMap<>();
    private final byte[] buffer = new byte[64 << 10];
    private final MemorySegment pages;
    private final SavedGraph kernel;
    private final int turns;

    /** For a short look. */
    SavedDisk(Path capture) throws IOException {
        this(capture, HeapMeter.unlimited(), stateSize(capture) < LARGE_STATE ? 0 : 1);
    }

    /** For work that a guest can make slow, which must hold up no other sandbox's capture. */
    SavedDisk(Path capture, HeapMeter heap) throws IOException {
        this(capture, heap, 0);
    }

    private SavedDisk(Path capture, HeapMeter heap, int turns) throws IOException {
        this.turns = turns;
        if (turns > 0) {
            LARGE_AT_ONCE.acquireUninterruptibly();
        }
        try {
            pages = map(capture.resolve("pages.img"));
            findExtents(map(capture.resolve("pages_meta.img")), heap);
            kernel = readKernel(map(capture.resolve(STATE)), heap);
        } catch (IOException | RuntimeException e) {
            close();
            throw e;
        }
    }

    static long stateSize(Path capture) {
        return capture.resolve(STATE).toFile().length();
    }

    SavedGraph kernel() {
        return kernel;
    }

    /** The dentry of the file system's root. A guest can mount a tmpfs, but none with a file of its own. */
    SavedGraph.Value root() {
        return kernel.all("pkg/sentry/fsimpl/tmpfs.filesystem")
                .filter(system -> system.field("mf").text().endsWith(Bundle.GUEST_DISK))
                .findFirst()
                .orElseThrow(() -> new IllegalArgumentException("it holds no disk"))
                .field("root");
    }

    /** Writes a regular file's content, with zeroes for its holes. */
    void copy(SavedGraph.Value file, OutputStream out) throws IOException {
        long size = file.field("size").number();
        long done = 0;
        for (SavedGraph.Value segment : file.field("data").field("root").list()) {
            long start = Math.clamp(segment.field("Start").number(), done, size);
            long end = Math.clamp(segment.field("End").number(), start, size);
            zeroes(start - done, out);
            copy(segment.field("Value").number(), end - start, out);
            done = end;
        }
        zeroes(size - done, out);
    }

    @Override
    public void close() {
        arena.close();
        LARGE_AT_ONCE.release(turns);
    }

    /** gVisor saves no page that is all zeroes. */
    private void copy(long offset, long length, OutputStream out) throws IOException {
        for (long at = offset, end = Math.addExact(offset, length); at < end; ) {
            Map.Entry<Long, Extent> extent = extents.floorEntry(at);
            if (extent != null && at < extent.getValue().end()) {
                int count = (int)
                        Math.min(buffer.length, Math.min(end, extent.getValue().end()) - at);
                long position = extent.getValue().position() + at - extent.getKey();
                MemorySegment.copy(pages, JAVA_BYTE, position, buffer, 0, count);
                out.write(buffer, 0, count);
                at += count;
            } else {
                long next = Math.min(end, Objects.requireNonNullElse(extents.higherKey(at), end));
                zeroes(next - at, out);
                at = next;
            }
        }
    }

    private void zeroes(long length, OutputStream out) throws IOException {
        Arrays.fill(buffer, 0, (int) Math.min(length, buffer.length), (byte) 0);
        for (long left = length; left > 0; left -= buffer.length) {
            out.write(buffer, 0, (int) Math.min(left, buffer.length));
        }
    }

    /** The guest's memory comes first and then the disk, each as a set of ranges and a length for each saved one. */
    private void findExtents(MemorySegment metadata, HeapMeter heap) {
        var reader = new WireReader(metadata, false, 0, heap);
        Iterator<SavedGraph.Value> ranges = Collections.emptyIterator();
        boolean onDisk = false;
        long position = 0;
        while (reader.hasMore() && extents.size() < MOST_EXTENTS) {
            long header = reader.number();
            if (SavedGraph.begins(header)) {
                SavedGraph.Value value = new SavedGraph(reader, header).root();
                onDisk |= value.type().equals("pkg/sentry/kernel.privateMemoryFileMetadata");
                if (onDisk && value.type().equals("pkg/sentry/pgalloc.memAcctSet")) {
                    ranges = value.field("root").list().stream()
                            .filter(range ->
                                    range.field("Value").field("knownCommitted").number() != 0)
                            .iterator();
                }
            } else {
                if (onDisk) {
                    long start = ranges.next().field("Start").number();
                    heap.hold(WireReader.VALUE_BYTES);
                    extents.put(start, new Extent(Math.addExact(start, header), position));
                }
                position += header;
            }
        }
        if (!onDisk || reader.hasMore() || ranges.hasNext() || position != pages.byteSize()) {
            throw new IllegalArgumentException("its pages do not match their list");
        }
    }

    /** After the file's header come the CPU's features, and then the kernel. */
    private static SavedGraph readKernel(MemorySegment state, HeapMeter heap) {
        ByteBuffer header = state.asSlice(0, MAGIC.length + Long.BYTES).asByteBuffer();
        if (!header.slice(0, MAGIC.length).equals(ByteBuffer.wrap(MAGIC))) {
            throw new IllegalArgumentException("checkpoint.img is not gVisor's");
        }
        var reader = new WireReader(state, true, header.limit() + header.getLong(MAGIC.length) + HEADER_DIGEST, heap);
        var _ = new SavedGraph(reader, reader.number());
        return new SavedGraph(reader, reader.number());
    }

    private MemorySegment map(Path file) throws IOException {
        try (FileChannel channel = open(file)) {
            return channel.map(FileChannel.MapMode.READ_ONLY, 0, channel.size(), arena);
        }
    }

    /** A jailed program wrote the capture's folder. */
    private static FileChannel open(Path file) throws IOException {
        if (!Files.isRegularFile(file, LinkOption.NOFOLLOW_LINKS)) {
            throw new IllegalArgumentException(file.getFileName() + " is missing");
        }
        return FileChannel.open(file, StandardOpenOption.READ, LinkOption.NOFOLLOW_LINKS);
    }
}
