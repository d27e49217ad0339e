package dev.glovebox.runtime.fake;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glovebox.api.Exit;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.time.Instant;

/** A record for the host: a tag, a length and fields. */
final class AgentRecord {
    private final int tag;
    private final ByteArrayOutputStream fields = new ByteArrayOutputStream();

    AgentRecord(int tag) {
        this.tag = tag;
    }

    static AgentRecord ok() {
        return new AgentRecord(Wire.OK);
    }

    AgentRecord u8(int value) {
        return bytes(new byte[] {(byte) value});
    }

    AgentRecord flag(boolean value) {
        return u8(value ? 1 : 0);
    }

    AgentRecord u32(int value) {
        return bytes(ByteBuffer.allocate(Integer.BYTES).putInt(value).array());
    }

    AgentRecord u64(long value) {
        return bytes(ByteBuffer.allocate(Long.BYTES).putLong(value).array());
    }

    AgentRecord time(Instant time) {
        return u64(time.getEpochSecond()).u32(time.getNano());
    }

    AgentRecord text(String text) {
        return bytes(text.getBytes(UTF_8)).u8(0);
    }

    AgentRecord exit(Exit exit) {
        return u8(exit.code())
                .u8(
                        switch (exit.reason()) {
                            case EXITED -> 0;
                            case SIGNALLED, TIMED_OUT -> 1;
                            case OUT_OF_MEMORY -> 2;
                        });
    }

    AgentRecord bytes(byte[] bytes) {
        fields.writeBytes(bytes);
        return this;
    }

    byte[] toBytes() {
        return ByteBuffer.allocate(5 + fields.size())
                .put((byte) tag)
                .putInt(fields.size())
                .put(fields.toByteArray())
                .array();
    }
}
