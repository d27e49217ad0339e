package dev.glovebox.server.http;

import dev.glovebox.api.Sizes;
import dev.glovebox.api.support.BlockOutput;
import dev.glovebox.client.wire.Json;
import dev.glovebox.ledger.budget.Charge;
import java.io.BufferedOutputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;

/** A value as the body of an answer. A long one is measured first and then streamed, so it is never held as text. */
public final class JsonAnswer {
    /** No value is larger than this, unless it shares its texts with stored records, which are paid for already. */
    private static final long LARGEST_VALUE = 80 * Sizes.MIB;

    private final Object value;
    private final boolean withNulls;
    private final ByteArrayOutputStream start = new ByteArrayOutputStream();
    private long length;

    /** Charges for a large value, which stays in memory for as long as the caller takes to read it. */
    public JsonAnswer(Object value, boolean withNulls, Charge charge) throws IOException {
        this.value = value;
        this.withNulls = withNulls;
        Json.write(value, withNulls, new BlockOutput() {
            @Override
            public void write(byte[] bytes, int offset, int count) {
                length += count;
                if (length <= Permits.COVERED_MESSAGE) {
                    start.write(bytes, offset, count);
                }
            }
        });
        if (length > start.size()) {
            charge.add(Math.min(length, LARGEST_VALUE));
        }
    }

    public long length() {
        return length;
    }

    /** Writes the answer, and closes the stream. */
    public void writeTo(OutputStream out) throws IOException {
        if (length == start.size()) {
            start.writeTo(out);
            out.close();
        } else {
            Json.write(value, withNulls, new BufferedOutputStream(out, 64 * 1024));
        }
    }
}
