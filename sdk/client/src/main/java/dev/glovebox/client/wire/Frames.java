package dev.glovebox.client.wire;

import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.support.BlockInput;
import java.io.DataInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;

/**
 * A download that says how it ended, which HTTP cannot once the status is sent, except in trailers that proxies drop.
 * Each frame is a signed 32-bit count and that many bytes. A count of 0 is the end, and a negative one stands before
 * an error's JSON.
 */
public final class Frames {
    /** A client asks for frames with this header, and an answer that is in frames repeats it. */
    public static final String HEADER = "Glovebox-Frames";

    public static final String VERSION = "1";

    private static final int LONGEST_ERROR = 1024 * 1024;

    private Frames() {}

    /** With a length of 0 this ends the download. */
    public static void write(OutputStream out, byte[] bytes, int offset, int length) throws IOException {
        out.write(ByteBuffer.allocate(Integer.BYTES + length)
                .putInt(length)
                .put(bytes, offset, length)
                .array());
    }

    public static void writeError(OutputStream out, GloveboxException error) throws IOException {
        byte[] json = Json.write(Wire.Failure.of(error));
        out.write(ByteBuffer.allocate(Integer.BYTES).putInt(-json.length).array());
        out.write(json);
    }

    /** The bytes in the frames. Reading throws the error that ends them, or an IOException if they are cut short. */
    public static InputStream content(InputStream frames) {
        var in = new DataInputStream(frames);
        return new BlockInput() {
            private int left;

            @Override
            protected int readSome(byte[] bytes, int offset, int most) throws IOException {
                if (left == 0) {
                    left = in.readInt();
                }
                if (left < 0) {
                    byte[] json = in.readNBytes(-Math.max(left, -LONGEST_ERROR));
                    throw Json.read(json, Wire.Failure.class).toException();
                } else if (left == 0) {
                    in.transferTo(OutputStream.nullOutputStream());
                    return -1;
                }
                int count = in.read(bytes, offset, Math.min(most, left));
                if (count < 0) {
                    throw new EOFException();
                }
                left -= count;
                return count;
            }
        };
    }
}
