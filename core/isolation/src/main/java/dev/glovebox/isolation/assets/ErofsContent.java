package dev.glovebox.isolation.assets;

import com.google.common.collect.Range;
import com.google.common.collect.RangeSet;
import com.google.common.collect.TreeRangeSet;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;
import java.util.HashSet;
import java.util.Set;

/**
 * Finds the bytes of an uncompressed EROFS image that its paths lead to. When mkfs.erofs adds to an image, it leaves
 * what was removed or replaced in place, where root in a virtual machine could read it from the disk.
 */
final class ErofsContent {
    private static final int BLOCK = 4096;
    private static final int SUPERBLOCK = 1024;
    private static final int SLOT = 32;
    private static final int ENTRY = 12;
    private static final int PLAIN = 0;
    private static final int INLINE_TAIL = 2;
    private static final int FOLDER = 4;

    private final MemorySegment image;
    private final RangeSet<Long> reached = TreeRangeSet.create();
    private final Set<Long> seen = new HashSet<>();
    private final Deque<Long> waiting = new ArrayDeque<>();

    private ErofsContent(MemorySegment image) {
        this.image = image;
    }

    /** Overwrites with zeros what a path led to in the parent, and none leads to in the image that was made from it. */
    static void eraseRemoved(Path parent, Path child) throws IOException {
        try (var arena = Arena.ofConfined();
                var before = FileChannel.open(parent);
                var after = FileChannel.open(child, StandardOpenOption.READ, StandardOpenOption.WRITE)) {
            MemorySegment image = after.map(FileChannel.MapMode.READ_WRITE, 0, after.size(), arena);
            RangeSet<Long> removed =
                    new ErofsContent(before.map(FileChannel.MapMode.READ_ONLY, 0, before.size(), arena)).walk();
            removed.removeAll(new ErofsContent(image).walk());
            for (Range<Long> range : removed.asRanges()) {
                image.asSlice(range.lowerEndpoint(), range.upperEndpoint() - range.lowerEndpoint())
                        .fill((byte) 0);
            }
        } catch (IndexOutOfBoundsException | IllegalArgumentException e) {
            throw new IOException("mkfs.erofs made an image that cannot be read", e);
        }
    }

    private RangeSet<Long> walk() {
        long inodes = u32(SUPERBLOCK + 40) * BLOCK;
        waiting.add((long) u16(SUPERBLOCK + 14));
        while (!waiting.isEmpty()) {
            visit(inodes + waiting.remove() * SLOT);
        }
        // The superblock's checksum covers all of the first block.
        reached.add(Range.closedOpen(0L, (long) BLOCK));
        return reached;
    }

    private void visit(long inode) {
        boolean extended = (u16(inode) & 1) == 1;
        int layout = u16(inode) >> 1 & 7;
        int attributes = u16(inode + 2);
        int type = u16(inode + 4) >> 12;
        long size = extended ? image.get(ValueLayout.JAVA_LONG_UNALIGNED, inode + 8) : u32(inode + 8);
        if (layout != PLAIN && layout != INLINE_TAIL) {
            throw new IllegalArgumentException("An inode has the layout " + layout);
        }
        long tail = inode + (extended ? 2 * SLOT : SLOT) + (attributes == 0 ? 0 : 8 + 4L * attributes);
        long inTail = layout == INLINE_TAIL && size > 0 ? (size - 1) % BLOCK + 1 : 0;
        long blocks = u32(inode + 16) * BLOCK;
        reached.add(Range.closedOpen(inode, tail + inTail));
        reached.add(Range.closedOpen(blocks, blocks + size - inTail));
        if (type == FOLDER) {
            for (long at = 0; at < size - inTail; at += BLOCK) {
                list(blocks + at, Math.min(BLOCK, size - inTail - at));
            }
            if (inTail > 0) {
                list(tail, inTail);
            }
        }
    }

    /** A block of a folder starts with its entries, and the first entry's name comes right after the last entry. */
    private void list(long block, long length) {
        int names = u16(block + 8);
        for (int at = 0; at < names; at += ENTRY) {
            long number = image.get(ValueLayout.JAVA_LONG_UNALIGNED, block + at);
            long name = u16(block + at + 8);
            long end = at + ENTRY < names ? u16(block + at + ENTRY + 8) : length;
            // In a folder that was not rewritten, ".." still leads to the parent image's version of the folder above.
            if (!isTwoDots(image.asSlice(block + name, end - name)) && seen.add(number)) {
                waiting.add(number);
            }
        }
    }

    /** The last name of a block may be padded with zeros. */
    private static boolean isTwoDots(MemorySegment name) {
        byte[] start = name.asSlice(0, Math.min(3, name.byteSize())).toArray(ValueLayout.JAVA_BYTE);
        return Arrays.equals(Arrays.copyOf(start, 3), new byte[] {'.', '.', 0});
    }

    private int u16(long offset) {
        return Short.toUnsignedInt(image.get(ValueLayout.JAVA_SHORT_UNALIGNED, offset));
    }

    private long u32(long offset) {
        return Integer.toUnsignedLong(image.get(ValueLayout.JAVA_INT_UNALIGNED, offset));
    }
}
