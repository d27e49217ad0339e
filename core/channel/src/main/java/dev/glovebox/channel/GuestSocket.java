package dev.glovebox.channel;

import dev.glovebox.api.Duplex;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.support.BlockInput;
import dev.glovebox.api.support.BlockOutput;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.Objects;

/** A stream that behaves like a socket: every failure is an {@link IOException}. */
record GuestSocket(ByteStream stream) implements Duplex {

    @Override
    public InputStream input() {
        return new BlockInput() {
            @Override
            protected int readSome(byte[] into, int offset, int most) throws IOException {
                try {
                    return stream.read(into, offset, most);
                } catch (GloveboxException e) {
                    throw new IOException(e.getMessage(), e);
                }
            }

            @Override
            public int available() {
                return stream.available();
            }
        };
    }

    @Override
    public OutputStream output() {
        return new BlockOutput() {

            @Override
            public void write(byte[] bytes, int offset, int length) throws IOException {
                Objects.checkFromIndexSize(offset, length, bytes.length);
                try {
                    if (!stream.write(bytes, offset, length)) {
                        throw new IOException("The program in the sandbox takes no more input.");
                    }
                } catch (GloveboxException e) {
                    throw new IOException(e.getMessage(), e);
                }
            }

            @Override
            public void close() {
                stream.end();
            }
        };
    }

    @Override
    public void close() {
        stream.close();
    }
}
