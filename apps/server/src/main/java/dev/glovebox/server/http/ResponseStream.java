package dev.glovebox.server.http;

import io.javalin.http.Context;
import java.io.FilterOutputStream;
import java.io.IOException;

/** An answer's body. Only {@link #finish} ends it, so closing it after a failure cannot make it look complete. */
final class ResponseStream extends FilterOutputStream {
    ResponseStream(Context context, String mediaType) throws IOException {
        super(context.contentType(mediaType).res().getOutputStream());
    }

    @Override
    public void write(byte[] bytes, int offset, int length) throws IOException {
        out.write(bytes, offset, length);
    }

    @Override
    public void close() {}

    void finish() throws IOException {
        out.close();
    }
}
