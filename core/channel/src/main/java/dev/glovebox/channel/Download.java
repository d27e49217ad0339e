package dev.glovebox.channel;

import dev.glovebox.api.support.BlockInput;
import java.io.InputStream;
import java.nio.ByteBuffer;

/** The bytes that a request's reply records stand for. A failure in mid-stream is thrown as a GloveboxException. */
class Download extends BlockInput {
    private final AgentRequest request;
    private ByteBuffer chunk = ByteBuffer.allocate(0);
    private boolean last;

    Download(AgentRequest request) {
        this.request = request;
    }

    /** The bytes for one record: a file's content, unless a subclass packs it. The last record is an OK. */
    byte[] convert(AgentReply reply) {
        return reply.tag == WireFormat.OK
                ? new byte[0]
                : reply.expect(WireFormat.BYTES).payload();
    }

    /** Reads the first record, so that a file that cannot be opened fails the call that opens it. */
    final InputStream begun() {
        return request.begin(opened -> {
            advance();
            return this;
        });
    }

    @Override
    protected final int readSome(byte[] into, int offset, int most) {
        while (!chunk.hasRemaining()) {
            if (last) {
                return -1;
            }
            advance();
        }
        int count = Math.min(most, chunk.remaining());
        chunk.get(into, offset, count);
        return count;
    }

    @Override
    public final void close() {
        request.close();
    }

    private void advance() {
        AgentReply reply = request.renewed().next();
        chunk = ByteBuffer.wrap(convert(reply));
        last = reply.tag == WireFormat.OK;
        if (last) {
            close();
        }
    }
}
