package dev.glovebox.runtime.internal.image;

import dev.glovebox.api.support.BlockInput;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.HexFormat;
import org.apache.commons.compress.compressors.gzip.GzipCompressorInputStream;
import org.apache.commons.compress.compressors.zstandard.ZstdCompressorInputStream;

/**
 * A tar that may be in gzip or zstd. Its first bytes say which, since {@code docker save} states no media types. It
 * gives a bounded number of bytes, and its only failures are refusals.
 */
final class Inflated extends BlockInput {
    private static final int BUFFER = 64 << 10;

    /** A frame of data, or one to skip, which pzstd starts with. */
    private static final String ZSTD = "28b52ffd|5.2a4d18";

    private final InputStream source;
    private final String what;
    private long allowance;

    Inflated(InputStream packed, long allowance, String what) {
        this.allowance = allowance;
        this.what = what;
        try {
            var in = new BufferedInputStream(packed, BUFFER);
            in.mark(4);
            String magic = HexFormat.of().formatHex(in.readNBytes(4));
            in.reset();
            source = new BufferedInputStream(
                    magic.startsWith("1f8b")
                            ? GzipCompressorInputStream.builder()
                                    .setInputStream(in)
                                    .setDecompressConcatenated(true)
                                    .get()
                            : magic.matches(ZSTD) ? new ZstdCompressorInputStream(in) : in,
                    BUFFER);
        } catch (IOException e) {
            throw damaged(e);
        }
    }

    /** How many more bytes it may give. */
    long allowance() {
        return allowance;
    }

    @Override
    protected int readSome(byte[] bytes, int offset, int length) {
        try {
            int count = source.read(bytes, offset, length);
            allowance -= Math.max(count, 0);
            if (allowance < 0) {
                throw Spool.pastLimit(what);
            }
            return count;
        } catch (IOException e) {
            throw damaged(e);
        }
    }

    private RuntimeException damaged(IOException e) {
        return Documents.invalid(
                what + " was cut short or is damaged" + (e.getMessage() == null ? "" : " (" + e.getMessage() + ")"));
    }

    @Override
    public void close() throws IOException {
        source.close();
    }
}
