package dev.glovebox.server.http;

import io.javalin.http.Context;
import java.io.IOException;
import java.io.OutputStream;

/** An answer's body. Only {@link #finish} ends it, so closing it after a failure cannot make it look complete. */
final class ResponseStream extends OutputStream {
    private final OutputStream out;

    ResponseStream(Context context, String mediaType) throws IOException {
        context.contentType(mediaType);
        this.out = context.res().getOutputStream();
    }

    @Override
    public void write(int b) throws IOException {
        out.write(b);
    }

    @Override
    public void write(byte[] bytes, int offset, int length) throws IOException {
        out.write(bytes, offset, length);
    }

    @Override
    public void flush() throws IOException {
        out.flush();
    }

    void finish() throws IOException {
        out.close();
    }
}
