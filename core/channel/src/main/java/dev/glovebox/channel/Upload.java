package dev.glovebox.channel;

import dev.glovebox.api.GloveboxException;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;

/** Records on their way to the agent, gathered so that many small files share a frame. */
final class Upload implements AutoCloseable {
    private final AgentRequest request;
    private final ByteArrayOutputStream gathered = new ByteArrayOutputStream();
    private final byte[] chunk = new byte[WireFormat.MAX_PAYLOAD - 5];

    /** False once the guest agent has answered, or has failed to. */
    private boolean awaited = true;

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
        awaited = false;
        request.renewed().answer(WireFormat.OK);
    }

    /** If the source has failed, this waits until the guest agent has removed its draft. */
    @Override
    public void close() {
        try (request) {
            if (awaited) {
                request.renewed().stream().end();
                request.next();
            }
        } catch (GloveboxException e) {
            // It reports the missing end, and the source's failure says more.
        }
    }

    private void flush() {
        awaited = false;
        request.send(gathered.toByteArray());
        awaited = true;
        gathered.reset();
    }
}
