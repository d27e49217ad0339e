package dev.glovebox.channel;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;

/** Records on their way to the agent, gathered so that many small files share a frame. */
final class Upload implements AutoCloseable {
    private final AgentRequest request;
    private final ByteArrayOutputStream gathered = new ByteArrayOutputStream();
    private final byte[] chunk = new byte[WireFormat.MAX_PAYLOAD - 5];

    Upload(AgentRequest request) {
        this.request = request;
    }

    void add(Message message) {
        byte[] bytes = message.toBytes();
        if (gathered.size() + bytes.length > WireFormat.MAX_PAYLOAD) {
            flush();
        }
        gathered.writeBytes(bytes);
    }

    void addContent(InputStream content) throws IOException {
        for (int count; (count = content.readNBytes(chunk, 0, chunk.length)) > 0; ) {
            add(new Message(WireFormat.BYTES).rest(chunk, count));
        }
    }

    /** Says that nothing is missing, and waits until all is written. */
    void finish() {
        add(new Message(WireFormat.OK));
        flush();
        request.renewed().answer(WireFormat.OK);
    }

    @Override
    public void close() {
        request.close();
    }

    private void flush() {
        request.send(gathered.toByteArray());
        gathered.reset();
    }
}
