package dev.glovebox.runtime.internal.interpreter;

import dev.glovebox.api.Duplex;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.SafeText;
import dev.glovebox.api.Sizes;
import dev.glovebox.api.support.Errors;
import dev.glovebox.ledger.budget.Charge;
import dev.glovebox.ledger.budget.JsonCost;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;
import tools.jackson.core.StreamReadConstraints;
import tools.jackson.core.json.JsonFactory;
import tools.jackson.databind.DeserializationFeature;
import tools.jackson.databind.MapperFeature;
import tools.jackson.databind.cfg.EnumFeature;
import tools.jackson.databind.json.JsonMapper;

/** One connection to the interpreter in a guest. Any program may answer on the port, so size and time are bounded. */
final class InterpreterConnection implements AutoCloseable {
    static final int PORT = 4997;
    static final Duration PATIENCE = Duration.ofMinutes(1);

    private static final int VERSION = 1;
    private static final long LONGEST_LINE = 8 * Sizes.MIB;
    private static final long MOST_BYTES = 36 * Sizes.MIB;
    private static final Set<ErrorCode> REFUSALS = Set.of(
            ErrorCode.NOT_FOUND,
            ErrorCode.QUOTA_EXCEEDED,
            ErrorCode.FILE_NOT_FOUND,
            ErrorCode.FILE_PERMISSION_DENIED,
            ErrorCode.COMMAND_NOT_FOUND);
    private static final JsonMapper JSON = JsonMapper.builder(JsonFactory.builder()
                    .streamReadConstraints(StreamReadConstraints.builder()
                            .maxNestingDepth(8)
                            .maxTokenCount(250_000)
                            .build())
                    .build())
            .enable(EnumFeature.WRITE_ENUMS_TO_LOWERCASE)
            .enable(MapperFeature.ACCEPT_CASE_INSENSITIVE_ENUMS)
            .disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES)
            .build();

    private final Duplex connection;
    private final Charge messages;
    private final byte[] buffer = new byte[16 * 1024];
    private int at;
    private int end;
    private long total;
    private boolean keeps;

    // Only giveUpAfter replaces the watchdog, and only a watchdog that fires sets late.
    private volatile CompletableFuture<Boolean> watchdog = new CompletableFuture<>();
    private volatile boolean late;

    /** The charge pays for each message until the next is read, and is closed with the connection. */
    InterpreterConnection(Duplex connection, Charge messages) {
        this.connection = connection;
        this.messages = messages;
    }

    /** From now on each message stays charged, for a reader that holds them all. */
    void keepMessages() {
        keeps = true;
    }

    /** Sends the request, and gives the first answer to it. */
    InterpreterMessage ask(Object request) {
        giveUpAfter(PATIENCE);
        Integer version = read().glovebox();
        if (version == null || version != VERSION) {
            throw malformed();
        }
        write(request);
        InterpreterMessage answer = read();
        InterpreterMessage.Refusal refusal = answer.refused();
        if (refusal != null) {
            throw REFUSALS.contains(refusal.code())
                    ? new GloveboxException(refusal.code(), SafeText.line(refusal.message()))
                    : malformed();
        }
        return answer;
    }

    /** Replaces the time after which reads and writes fail. With null, they may take any time. */
    void giveUpAfter(@Nullable Duration patience) {
        watchdog.complete(false);
        if (patience != null) {
            watchdog = new CompletableFuture<Boolean>()
                    .completeOnTimeout(true, patience.toMillis(), TimeUnit.MILLISECONDS);
            var _ = watchdog.thenAccept(passed -> {
                if (passed) {
                    late = true;
                    Thread.startVirtualThread(connection::close);
                }
            });
        }
    }

    void write(Object message) {
        try {
            connection.output().write(JSON.writeValueAsBytes(message));
            connection.output().write('\n');
        } catch (IOException e) {
            throw cut(e);
        }
    }

    /** Writes a last message, which arrives even if the link is closed at once. */
    void writeLast(Object message) {
        write(message);
        try {
            connection.output().close();
        } catch (IOException e) {
            throw cut(e);
        }
    }

    InterpreterMessage read() {
        try {
            InterpreterMessage message = JSON.readValue(line(), InterpreterMessage.class);
            if (message == null) {
                throw malformed();
            }
            return message;
        } catch (IOException e) {
            throw cut(e);
        } catch (JacksonException e) {
            throw malformed();
        }
    }

    private byte[] line() throws IOException {
        if (!keeps) {
            messages.release(messages.amount());
        }
        var cost = new JsonCost(messages);
        var line = new ByteArrayOutputStream();
        while (true) {
            int from = at;
            while (at < end && buffer[at] != '\n') {
                at++;
            }
            cost.add(buffer, from, at - from);
            line.write(buffer, from, at - from);
            if (line.size() > LONGEST_LINE || total > MOST_BYTES) {
                throw malformed();
            }
            if (at < end) {
                at++;
                return line.toByteArray();
            }
            int count = connection.input().read(buffer);
            if (count < 0) {
                throw cut(null);
            }
            at = 0;
            end = count;
            total += count;
        }
    }

    private GloveboxException cut(@Nullable IOException failure) {
        if (late) {
            return Errors.timedOut(
                    "The interpreter in the sandbox did not answer in time. See that nothing has stopped its processes or taken its port, %d."
                            .formatted(PORT));
        }
        if (failure != null && failure.getCause() instanceof GloveboxException cause) {
            return cause;
        }
        return new GloveboxException(
                ErrorCode.GUEST_FAILED,
                "The interpreter in the sandbox has ended, and its contexts with it. The next call starts a new one.",
                failure);
    }

    static GloveboxException malformed() {
        return Errors.guestFailed(
                "What answers on the sandbox's port %d does not speak the interpreter's protocol. End that program, or use another sandbox."
                        .formatted(PORT));
    }

    /** Ends the connection, while the reader still holds what it has read. */
    void hangUp() {
        watchdog.complete(false);
        connection.close();
    }

    @Override
    public void close() {
        hangUp();
        messages.close();
    }
}
