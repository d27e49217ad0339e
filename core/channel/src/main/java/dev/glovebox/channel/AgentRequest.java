package dev.glovebox.channel;

import dev.glovebox.api.support.Errors;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.Function;

/** One request, on a stream of its own, and the records that answer it. */
record AgentRequest(ByteStream stream, Duration timeout) implements AutoCloseable {
    private static final int MOST_LISTED_BYTES = 32 << 20;
    private static final int ENTRY_HEAP = 256;
    private static final int SHORT_RECORD = 1024;

    /** What it takes to keep a deadline, and to save a sandbox. */
    private static final Set<Integer> URGENT = Set.of(
            WireFormat.PROCESSES,
            WireFormat.SIGNAL,
            WireFormat.CHANGES,
            WireFormat.MARK,
            WireFormat.FREEZE,
            WireFormat.EXPORT,
            WireFormat.THAW);

    /** Sends a request. The whole answer is due within the timeout, unless that is {@link #renewed}. */
    static AgentRequest open(Multiplexer streams, Account account, Message request, Duration timeout) {
        byte[] bytes = request.toBytes();
        // A caller whose budget is full can still stop a command. Few such requests are open, and their answer is
        // short.
        Account payer = bytes[0] == WireFormat.SIGNAL ? (_, end) -> account.open(0, end) : account;
        return new AgentRequest(streams.open(URGENT.contains((int) bytes[0]), payer, bytes.length), timeout)
                .begin(opened -> {
                    opened.send(bytes);
                    return opened;
                });
    }

    /** Takes the first steps of something that outlasts the call, and closes the request if they fail. */
    <T> T begin(Function<AgentRequest, T> steps) {
        try {
            return steps.apply(this);
        } catch (RuntimeException e) {
            close();
            throw e;
        }
    }

    /** Waits for the guest agent's OK, after which there is no deadline. */
    AgentReply accepted() {
        return begin(_ -> {
            AgentReply reply = next().expect(WireFormat.OK);
            stream.allow(null);
            return reply;
        });
    }

    /** The one record that answers the request. */
    AgentReply answer(int tag) {
        try (var _ = this) {
            return next().expect(tag);
        }
    }

    /** The entries that answer the request. */
    <T> List<T> entries(int most, String what, Function<AgentReply, T> reader) {
        try (var _ = this) {
            List<T> entries = new ArrayList<>();
            long size = 0;
            for (AgentReply reply = next(); reply.tag != WireFormat.OK; reply = next()) {
                size += reply.payload().length;
                if (entries.size() == most || size > MOST_LISTED_BYTES) {
                    throw Errors.tooLarge(
                            "%s has too many entries to list: the limit is %d. Run a command that picks those you need."
                                    .formatted(what, most));
                }
                stream.keep(ENTRY_HEAP + 2L * reply.payload().length);
                entries.add(reader.apply(reply.expect(WireFormat.ENTRY)));
            }
            return entries;
        }
    }

    /** Restarts the timeout, for a transfer that has made progress. */
    AgentRequest renewed() {
        stream.allow(timeout);
        return this;
    }

    /** Sends more. If the agent has given up meanwhile, this throws its reason. */
    void send(byte[] bytes) {
        if (!renewed().stream.write(bytes, 0, bytes.length)) {
            next();
            throw AgentReply.malformed();
        }
    }

    /** The next record. One that reports an error is thrown. */
    AgentReply next() {
        ByteBuffer header = ByteBuffer.wrap(read(5));
        int tag = header.get();
        int length = header.getInt();
        if (length < 0 || length > WireFormat.MAX_RECORD) {
            throw AgentReply.malformed();
        }
        var reply = new AgentReply(tag, read(length));
        if (length > SHORT_RECORD) {
            stream.takeTurn();
        }
        if (tag == WireFormat.ERROR) {
            throw AgentErrors.read(reply);
        }
        return reply;
    }

    @Override
    public void close() {
        stream.close();
    }

    private byte[] read(int length) {
        byte[] bytes = new byte[length];
        for (int done = 0; done < length; ) {
            int count = stream.read(bytes, done, length - done);
            if (count < 0) {
                throw Errors.guestFailed(
                        "The sandbox's answer was cut short: something in it killed the work. Try again.");
            }
            done += count;
        }
        return bytes;
    }
}
