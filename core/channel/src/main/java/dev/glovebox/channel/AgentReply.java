package dev.glovebox.channel;

import dev.glovebox.api.Exit;
import java.nio.ByteBuffer;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.time.Instant;

/** A record from the agent, whose fields are read in order. */
final class AgentReply {
    final int tag;

    private final byte[] payload;
    private final ByteBuffer fields;

    AgentReply(int tag, byte[] payload) {
        this.tag = tag;
        this.payload = payload;
        this.fields = ByteBuffer.wrap(payload);
    }

    AgentReply expect(int wanted) {
        if (tag != wanted) {
            throw malformed();
        }
        return this;
    }

    byte[] payload() {
        return payload;
    }

    boolean hasMore() {
        return fields.hasRemaining();
    }

    int u8() {
        return Byte.toUnsignedInt(need(1).get());
    }

    int u32() {
        return need(Integer.BYTES).getInt();
    }

    /** A count or size, which is never negative. */
    long u64() {
        long value = need(Long.BYTES).getLong();
        if (value < 0) {
            throw malformed();
        }
        return value;
    }

    /** Between the years 1970 and 9999, which every later reader can print. */
    Instant time() {
        long seconds = Math.clamp(need(Long.BYTES).getLong(), 0, 253_402_300_799L);
        return Instant.ofEpochSecond(seconds, Math.clamp(u32(), 0, 999_999_999));
    }

    String text() {
        return text(StandardCharsets.UTF_8);
    }

    String text(Charset charset) {
        int start = fields.position();
        int length = 0;
        while (u8() != 0) {
            length++;
        }
        return new String(payload, start, length, charset);
    }

    Exit exit() {
        int code = u8();
        return switch (u8()) {
            case 0 -> new Exit(code, Exit.Reason.EXITED);
            case 1 -> new Exit(code, Exit.Reason.SIGNALLED);
            case 2 -> new Exit(code, Exit.Reason.OUT_OF_MEMORY);
            default -> throw malformed();
        };
    }

    static Violation malformed() {
        return new Violation("sent an answer that makes no sense");
    }

    private ByteBuffer need(int count) {
        if (fields.remaining() < count) {
            throw malformed();
        }
        return fields;
    }
}
