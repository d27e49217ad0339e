package dev.glovebox.channel;

import java.nio.ByteBuffer;

/** The protocol's numbers, which {@code guest/agent/src/wire.h} has too, and the layout of a frame. */
final class WireFormat {
    static final int VERSION = 1;

    static final int HEADER = 9;
    static final int MAX_PAYLOAD = 64 << 10;
    static final byte TRAILER = (byte) 0xa5;
    static final int MAX_FRAME = HEADER + MAX_PAYLOAD + 1;
    static final int NONCE = 16;

    static final int HELLO = 1;
    static final int ACK = 2;
    static final int OPEN = 3;
    static final int DATA = 4;
    static final int END = 5;
    static final int CREDIT = 6;
    static final int CLOSE = 7;

    static final int ACK_EVERY = 128 << 10;
    static final int WINDOW = 256 << 10;
    /** For what the guest sends on a connection that it opened: smaller, since the guest decides how many there are. */
    static final int OUTBOUND_WINDOW = 128 << 10;

    static final int MAX_REQUEST = 8 << 20;
    static final int MAX_RECORD = 128 << 10;

    // What a stream asks for, in its first record.
    static final int PREPARE = 1;
    static final int PING = 2;
    static final int FREEZE = 3;
    static final int THAW = 4;
    static final int START = 5;
    static final int ATTACH = 6;
    static final int PROCESSES = 7;
    static final int SIGNAL = 8;
    static final int RESIZE = 9;
    static final int CONNECT = 10;
    static final int MARK = 20;
    static final int CHANGES = 21;
    static final int STAT = 32;
    static final int LIST = 33;
    static final int READ = 34;
    static final int WRITE = 35;
    static final int MAKE_DIRECTORY = 36;
    static final int MOVE = 37;
    static final int REMOVE = 38;
    static final int ARCHIVE = 39;
    static final int EXTRACT = 40;
    static final int WATCH = 41;
    static final int PROVIDE = 42;
    static final int EXPORT = 43;

    // The other records.
    static final int OK = 64;
    static final int ERROR = 65;
    static final int BYTES = 66;
    static final int STDERR = 67;
    static final int SKIPPED = 68;
    static final int EXIT = 69;
    static final int IDLE = 70;
    static final int ENTRY = 71;

    private WireFormat() {}

    static byte[] frame(int type, int stream, byte[] payload) {
        return ByteBuffer.allocate(HEADER + payload.length + 1)
                .put((byte) type)
                .putInt(stream)
                .putInt(payload.length)
                .put(payload)
                .put(TRAILER)
                .array();
    }
}
