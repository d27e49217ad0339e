package dev.glovebox.api.support;

import java.util.ArrayList;
import java.util.List;

/** Bytes in order, in pages, so that memory follows what is held. Its owner locks it. */
public final class ByteQueue {
    private static final int PAGE = 8 << 10;

    private final List<byte[]> pages = new ArrayList<>();
    private int start;
    private int size;

    public int size() {
        return size;
    }

    public void add(byte[] bytes, int offset, int length) {
        for (int done = 0; done < length; ) {
            int end = start + size;
            if (end == pages.size() * PAGE) {
                pages.add(new byte[PAGE]);
            }
            int count = Math.min(length - done, PAGE - end % PAGE);
            System.arraycopy(bytes, offset + done, pages.get(end / PAGE), end % PAGE, count);
            done += count;
            size += count;
        }
    }

    /** Copies what lies past the first {@code skip} bytes, and gives how much that was. */
    public int peek(int skip, byte[] into, int offset, int most) {
        int length = Math.min(most, size - skip);
        for (int done = 0; done < length; ) {
            int at = start + skip + done;
            int count = Math.min(length - done, PAGE - at % PAGE);
            System.arraycopy(pages.get(at / PAGE), at % PAGE, into, offset + done, count);
            done += count;
        }
        return length;
    }

    public void drop(int count) {
        start += count;
        size -= count;
        pages.subList(0, start / PAGE).clear();
        start = size == 0 ? 0 : start % PAGE;
    }
}
