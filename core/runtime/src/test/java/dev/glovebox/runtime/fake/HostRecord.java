package dev.glovebox.runtime.fake;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.stream.Stream;

/** A record from the host, whose fields are read in order. */
final class HostRecord {
    final int tag;

    private final ByteBuffer fields;

    HostRecord(int tag, byte[] payload) {
        this.tag = tag;
        this.fields = ByteBuffer.wrap(payload);
    }

    int u8() {
        return Byte.toUnsignedInt(fields.get());
    }

    boolean flag() {
        return u8() != 0;
    }

    int u32() {
        return fields.getInt();
    }

    void skip(int count) {
        fields.position(fields.position() + count);
    }

    String text() {
        var text = new ByteArrayOutputStream();
        for (int octet = u8(); octet != 0; octet = u8()) {
            text.write(octet);
        }
        return text.toString(UTF_8);
    }

    List<String> texts() {
        return Stream.generate(this::text).limit(u32()).toList();
    }

    byte[] blob() {
        return bytes(u32());
    }

    byte[] rest() {
        return bytes(fields.remaining());
    }

    private byte[] bytes(int count) {
        byte[] bytes = new byte[count];
        fields.get(bytes);
        return bytes;
    }
}
