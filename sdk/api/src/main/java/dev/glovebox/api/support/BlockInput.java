package dev.glovebox.api.support;

import java.io.IOException;
import java.io.InputStream;

/** An input stream that is defined by its bulk read. It is public only for Glovebox's other modules. */
public abstract class BlockInput extends InputStream {
    /** Waits for at least one byte, or gives -1 at the end. */
    protected abstract int readSome(byte[] bytes, int offset, int length) throws IOException;

    @Override
    public final int read(byte[] bytes, int offset, int length) throws IOException {
        return length == 0 ? 0 : readSome(bytes, offset, length);
    }

    @Override
    public final int read() throws IOException {
        byte[] one = new byte[1];
        return read(one, 0, 1) < 0 ? -1 : one[0] & 0xff;
    }
}
