package dev.glovebox.server.http;

import dev.glovebox.api.support.BlockOutput;
import dev.glovebox.client.wire.Frames;
import io.javalin.http.Context;
import java.io.IOException;
import java.io.OutputStream;

/** An answer's body. Only {@link #finish} ends it, so closing it after a failure cannot make it look complete. */
final class ResponseStream extends BlockOutput {
    private final Context context;
    private final OutputStream out;
    private final boolean framed;

    ResponseStream(Context context, String mediaType) throws IOException {
        this.context = context;
        out = context.contentType(mediaType).res().getOutputStream();
        framed = Frames.VERSION.equals(context.header(Frames.HEADER));
        if (framed) {
            context.header(Frames.HEADER, Frames.VERSION);
        }
    }

    @Override
    public void write(byte[] bytes, int offset, int length) throws IOException {
        if (!framed) {
            out.write(bytes, offset, length);
        } else if (length > 0) {
            Frames.write(out, bytes, offset, length);
        }
    }

    @Override
    public void flush() throws IOException {
        out.flush();
    }

    void finish() throws IOException {
        if (framed) {
            Frames.write(out, new byte[0], 0, 0);
        }
        out.close();
    }

    /** Ends the answer with a failure if it has begun and can carry one. Otherwise the failure is thrown on. */
    void fail(RuntimeException failure) throws IOException {
        if (!framed || !context.res().isCommitted()) {
            throw failure;
        }
        Frames.writeError(out, Failures.explain(failure));
        out.close();
    }
}
