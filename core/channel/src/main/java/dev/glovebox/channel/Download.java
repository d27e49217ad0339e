package dev.glovebox.channel;

import dev.glovebox.api.support.BlockInput;
import java.io.InputStream;
import org.jspecify.annotations.Nullable;

/** The bytes that a request's reply records stand for. A failure in mid-stream is thrown as a GloveboxException. */
abstract class Download extends BlockInput {
    private final AgentRequest request;
    private byte @Nullable [] chunk = new byte[0];
    private int position;
    private boolean last;

    Download(AgentRequest request) {
        this.request = request;
    }

    /** The bytes for one record, if it has any. The last record is an OK. */
    abstract byte @Nullable [] convert(AgentReply reply);

    /** Reads the first record, so that a file that cannot be opened fails the call that opens it. */
    final InputStream begun() {
        return request.begin(opened -> {
            advance();
            return this;
        });
    }

    @Override
    protected final int readSome(byte[] into, int offset, int most) {
        while (chunk == null || position == chunk.length) {
            if (last) {
                return -1;
            }
            advance();
        }
        int count = Math.min(most, chunk.length - position);
        System.arraycopy(chunk, position, into, offset, count);
        position += count;
        return count;
    }

    @Override
    public final void close() {
        request.close();
    }

    private void advance() {
        AgentReply reply = request.renewed().next();
        chunk = convert(reply);
        position = 0;
        last = reply.tag == WireFormat.OK;
        if (last) {
            close();
        }
    }
}
