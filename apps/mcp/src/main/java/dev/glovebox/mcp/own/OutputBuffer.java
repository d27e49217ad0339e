package dev.glovebox.mcp.own;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glovebox.api.support.BlockOutput;
import java.io.ByteArrayOutputStream;
import java.util.Arrays;

/** Collects output of any length: its start, as far as it fits, and its end. */
final class OutputBuffer extends BlockOutput {
    static final int KEPT = 4 << 20;
    static final int TAIL = 4_000;

    private final ByteArrayOutputStream start = new ByteArrayOutputStream();
    private byte[] tail = new byte[0];
    private long total;

    @Override
    public void write(byte[] bytes) {
        write(bytes, 0, bytes.length);
    }

    @Override
    public void write(byte[] bytes, int offset, int length) {
        start.write(bytes, offset, Math.min(length, KEPT - start.size()));
        total += length;
        int fresh = Math.min(length, TAIL);
        int old = Math.min(tail.length, TAIL - fresh);
        byte[] next = Arrays.copyOfRange(tail, tail.length - old, tail.length + fresh);
        System.arraycopy(bytes, offset + length - fresh, next, old, fresh);
        tail = next;
    }

    byte[] start() {
        return start.toByteArray();
    }

    String tail() {
        return new String(tail, UTF_8);
    }

    long total() {
        return total;
    }
}
