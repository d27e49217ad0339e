package dev.glovebox.channel;

import dev.glovebox.api.Sizes;
import dev.glovebox.api.support.Errors;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A record for the agent: a tag, a length and fields. */
final class Message {
    private static final int HEADER = 5;

    private final ByteArrayOutputStream bytes = new ByteArrayOutputStream();

    Message(int tag) {
        u8(tag).u32(0);
    }

    Message u8(int value) {
        bytes.write(value);
        return this;
    }

    Message flag(boolean value) {
        return u8(value ? 1 : 0);
    }

    Message u32(int value) {
        return u8(value >> 24).u8(value >> 16).u8(value >> 8).u8(value);
    }

    Message u64(long value) {
        return u32((int) (value >> 32)).u32((int) value);
    }

    /** Null is sent as the empty text. */
    Message text(@Nullable String value) {
        return text(value, StandardCharsets.UTF_8);
    }

    Message text(@Nullable String value, Charset charset) {
        if (value != null) {
            if (value.indexOf(0) >= 0) {
                throw Errors.invalid(
                        "'%s' holds a NUL, which no argument, variable or path can. Take it out.",
                        AgentErrors.shown(value));
            }
            bytes.writeBytes(value.getBytes(charset));
        }
        return u8(0);
    }

    Message texts(List<String> values) {
        u32(values.size());
        values.forEach(this::text);
        return this;
    }

    Message blob(byte[] value) {
        return u32(value.length).rest(value, value.length);
    }

    Message rest(byte[] value, int length) {
        bytes.write(value, 0, length);
        return this;
    }

    byte[] toBytes() {
        if (bytes.size() > WireFormat.MAX_REQUEST) {
            throw Errors.tooLarge("The request is larger than %s. Pass large input on stdin or in a file."
                    .formatted(Sizes.format(WireFormat.MAX_REQUEST)));
        }
        return ByteBuffer.wrap(bytes.toByteArray())
                .putInt(1, bytes.size() - HEADER)
                .array();
    }
}
