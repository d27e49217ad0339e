package dev.glovebox.client;

import dev.glovebox.api.support.BlockInput;
import java.io.IOException;
import java.io.InputStream;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.hc.core5.http.impl.io.DefaultBHttpClientConnection;

/**
 * Returns its connection to the pool at the end of the body. An earlier close, from any thread, drops the connection.
 */
final class ResponseBody extends BlockInput {
    private final Http http;
    private final DefaultBHttpClientConnection connection;
    private final InputStream in;
    private final boolean reusable;
    private final AtomicBoolean done = new AtomicBoolean();
    private boolean ended;

    ResponseBody(Http http, DefaultBHttpClientConnection connection, InputStream in, boolean reusable) {
        this.http = http;
        this.connection = connection;
        this.in = in;
        this.reusable = reusable;
    }

    @Override
    protected int readSome(byte[] bytes, int offset, int length) {
        try {
            int count = ended ? -1 : in.read(bytes, offset, length);
            ended = count < 0;
            if (ended && reusable && !done.getAndSet(true)) {
                http.release(connection);
            }
            return count;
        } catch (IOException e) {
            close();
            throw Http.lost(e);
        } catch (RuntimeException e) {
            close();
            throw e;
        }
    }

    @Override
    public void close() {
        if (!done.getAndSet(true)) {
            Http.drop(connection);
        }
    }
}
