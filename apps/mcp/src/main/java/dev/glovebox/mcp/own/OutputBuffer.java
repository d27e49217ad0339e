package dev.glovebox.mcp.own;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glovebox.api.support.BlockOutput;
import dev.glovebox.ledger.budget.Charge;
import java.util.Arrays;

/** Collects output of any length: its start, as far as the limit and the budget allow, and its end. */
final class OutputBuffer extends BlockOutput {
    static final int KEPT = 4 << 20;
    static final int TAIL = 4_000;

    private final Charge charge;
    private byte[] start = new byte[0];
    private int size;
    private byte[] tail = new byte[0];
    private long total;

    OutputBuffer(Charge charge) {
        this.charge = charge;
    }

    static OutputBuffer of(String text, Charge charge) {
        var output = new OutputBuffer(charge);
        output.write(text.getBytes(UTF_8));
        return output;
    }

    @Override
    public void write(byte[] bytes) {
        write(bytes, 0, bytes.length);
    }

    @Override
    public void write(byte[] bytes, int offset, int length) {
        if (size == total) {
            grow(total + length);
            int fits = Math.min(length, start.length - size);
            System.arraycopy(bytes, offset, start, size, fits);
            size += fits;
        }
        total += length;
        int fresh = Math.min(length, TAIL);
        int old = Math.min(tail.length, TAIL - fresh);
        byte[] next = Arrays.copyOfRange(tail, tail.length - old, tail.length + fresh);
        System.arraycopy(bytes, offset + length - fresh, next, old, fresh);
        tail = next;
    }

    /** The first page always has room, so that a command's result does not depend on its key's other calls. */
    private void grow(long wanted) {
        if (wanted <= start.length) {
            return;
        }
        int capacity = (int) Math.min(KEPT, Math.max(wanted, 2L * start.length));
        if (!charge.addIfSpare(capacity - start.length)) {
            capacity = Math.max(start.length, Math.min(capacity, Page.SIZE));
            charge.force(capacity - start.length);
        }
        start = Arrays.copyOf(start, capacity);
    }

    /** Hands over the start, and gives back what it cost. Nothing is written afterwards. */
    byte[] takeStart() {
        byte[] taken = Arrays.copyOf(start, size);
        charge.release(start.length);
        start = new byte[0];
        return taken;
    }

    String tail() {
        return new String(tail, UTF_8);
    }

    long total() {
        return total;
    }
}
