package dev.glovebox.egress.http;

import dev.glovebox.api.support.BlockInput;
import dev.glovebox.egress.ProxyLimits;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.handler.codec.http.HttpContent;
import io.netty.handler.codec.http.HttpDecoderConfig;
import io.netty.handler.codec.http.HttpMessage;
import io.netty.handler.codec.http.HttpObject;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpRequestDecoder;
import io.netty.handler.codec.http.HttpResponse;
import io.netty.handler.codec.http.HttpResponseDecoder;
import io.netty.handler.codec.http.LastHttpContent;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.ProtocolException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * Reads HTTP/1 messages from a blocking stream. Netty's decoders do the parsing, and are fed only when the caller
 * wants more, so a slow receiver slows the sender. One thread uses it at a time.
 */
public final class HttpReader {
    private static final int BULK = 64 * 1024;

    /** A buffer costs this many times its size, since what is read from it is copied to be masked and framed. */
    private static final int COPIES = 4;

    // What a head costs once it is parsed, judged and copied for the next hop. A connection has paid for a usual one.
    private static final int HEAD_PER_BYTE = 10;
    private static final int HEAD_PER_LINE = 512;
    private static final int USUAL_HEAD = 16 * 1024;

    private static final HttpDecoderConfig STRICT = new HttpDecoderConfig()
            .setMaxInitialLineLength(ProxyLimits.REQUEST_LINE)
            .setMaxHeaderSize(ProxyLimits.HEADERS)
            .setMaxChunkSize(BULK)
            .setStrictLineParsing(true)
            .setUseRfc9112TransferEncoding(true);

    private final InputStream source;
    private final Memory memory;
    private final ByteBuf buffer = Unpooled.buffer(4096, ProxyLimits.HEADERS + BULK);
    private final List<Object> decoded = new ArrayList<>();
    private Decoder decoder = (_, _) -> {};
    private ByteBuf piece = Unpooled.EMPTY_BUFFER;
    private boolean endsAtClose;
    private long headCharge;
    private long bodyRead;
    private volatile boolean complete = true; // Written only by the reading thread.
    private volatile @Nullable CompletableFuture<Boolean> ahead; // Likewise.

    private final AtomicLong received = new AtomicLong();

    public HttpReader(InputStream source) {
        this(source, Memory.UNCOUNTED);
    }

    /** A read throws {@link Memory.Full} if a large head or line does not fit. */
    public HttpReader(InputStream source, Memory memory) {
        this.source = source;
        this.memory = memory;
    }

    /** The head of the next request. Empty if the stream ends before one starts. */
    public Optional<HttpRequest> request() throws IOException {
        if (!buffer.isReadable() && !fill()) {
            return Optional.empty();
        }
        return Optional.of((HttpRequest) start(new Requests()));
    }

    /** The head of the next reply. Empty if the stream ends before one starts. */
    public Optional<HttpResponse> response(boolean toHead) throws IOException {
        if (!hasMore()) {
            return Optional.empty();
        }
        HttpResponse response = (HttpResponse) start(new Responses(toHead));
        endsAtClose = !complete
                && !response.headers().contains("Content-Length")
                && !response.headers().contains("Transfer-Encoding");
        return Optional.of(response);
    }

    private HttpMessage start(Decoder fresh) throws IOException {
        decoder = fresh;
        endsAtClose = false;
        bodyRead = 0;
        memory.give(headCharge);
        headCharge = 0;
        HttpMessage head = (HttpMessage) next();
        complete = decoded.remove(LastHttpContent.EMPTY_LAST_CONTENT);
        return head;
    }

    /** Whether the message's body has been read to its end. */
    public boolean isComplete() {
        return complete && !piece.isReadable();
    }

    /** The current message's body, without its framing. One that is cut short throws. */
    public InputStream body() {
        return new BlockInput() {
            @Override
            protected int readSome(byte[] bytes, int offset, int length) throws IOException {
                return nextPiece() ? drain(piece, bytes, offset, length) : -1;
            }

            @Override
            public long transferTo(OutputStream out) throws IOException {
                long total = 0;
                while (nextPiece()) {
                    total += piece.readableBytes();
                    piece.readBytes(out, piece.readableBytes());
                }
                return total;
            }
        };
    }

    /** All that follows the current message, for a connection that stops speaking HTTP. */
    public InputStream rest() {
        return new BlockInput() {
            @Override
            protected int readSome(byte[] bytes, int offset, int length) throws IOException {
                return hasMore() ? drain(buffer, bytes, offset, length) : -1;
            }
        };
    }

    private static int drain(ByteBuf from, byte[] bytes, int offset, int length) {
        int count = Math.min(length, from.readableBytes());
        from.readBytes(bytes, offset, count);
        return count;
    }

    private boolean hasMore() throws IOException {
        return joinLookAhead() && (buffer.isReadable() || fill());
    }

    /**
     * Waits for more bytes on another thread, which is the only way to notice that a silent peer has left. The result
     * is false if the stream ended instead. The next read takes over from it.
     */
    public CompletableFuture<Boolean> lookAhead() {
        CompletableFuture<Boolean> running = ahead;
        if (running != null) {
            return running;
        }
        if (buffer.isReadable() || piece.isReadable() || !decoded.isEmpty()) {
            return CompletableFuture.completedFuture(true);
        }
        CompletableFuture<Boolean> result = new CompletableFuture<>();
        ahead = result;
        Thread.startVirtualThread(() -> {
            try {
                result.complete(receive());
            } catch (IOException | RuntimeException e) {
                result.complete(false);
            }
        });
        return result;
    }

    private boolean joinLookAhead() {
        CompletableFuture<Boolean> running = ahead;
        ahead = null;
        return running == null || running.join();
    }

    private boolean nextPiece() throws IOException {
        while (!piece.isReadable() && !complete) {
            HttpContent content = (HttpContent) next();
            // A view of our own buffer, which keeps it alive, and is refilled only once the piece has been read.
            piece = content.content();
            bodyRead += piece.readableBytes();
            content.release();
            complete = content instanceof LastHttpContent;
        }
        return piece.isReadable();
    }

    private HttpObject next() throws IOException {
        boolean open = joinLookAhead();
        long cost = -USUAL_HEAD;
        long charged = 0;
        while (decoded.isEmpty()) {
            int before = buffer.readerIndex();
            try {
                decoder.decode(buffer, decoded);
            } catch (Exception e) {
                throw malformed(e);
            }
            if (decoded.isEmpty() || decoded.getFirst() instanceof HttpMessage) {
                cost += costOfLines(before);
                if (cost > charged) {
                    memory.take(cost - charged);
                    charged = cost;
                }
            }
            if (decoded.isEmpty() && buffer.readerIndex() == before && !(open && fill())) {
                if (endsAtClose) {
                    return LastHttpContent.EMPTY_LAST_CONTENT;
                }
                throw new EOFException("the connection ended in the middle of a message");
            }
        }
        HttpObject object = (HttpObject) decoded.removeFirst();
        if (object.decoderResult().isFailure()) {
            throw malformed(object.decoderResult().cause());
        }
        if (object instanceof HttpMessage) {
            headCharge = charged;
        } else {
            memory.give(charged); // Trailers are dropped.
        }
        return object;
    }

    private long costOfLines(int from) {
        long cost = 0;
        for (int i = from; i < buffer.readerIndex(); i++) {
            cost += buffer.getByte(i) == '\n' ? HEAD_PER_LINE : HEAD_PER_BYTE;
        }
        return cost;
    }

    private static ProtocolException malformed(Throwable cause) {
        var malformed = new ProtocolException(String.valueOf(cause.getMessage()));
        malformed.initCause(cause);
        return malformed;
    }

    private boolean fill() throws IOException {
        return ahead == null ? receive() : joinLookAhead();
    }

    private boolean receive() throws IOException {
        boolean wasFull = !buffer.isWritable();
        buffer.discardReadBytes();
        int size = buffer.capacity();
        if (wasFull && size < BULK && memory.takeIfSpare((long) COPIES * (BULK - size))) {
            buffer.capacity(BULK);
        } else if (!buffer.isWritable() && size < buffer.maxCapacity()) {
            memory.take((long) COPIES * size);
            buffer.capacity(2 * size);
        }
        if (!buffer.isWritable()) {
            throw new ProtocolException("a line is too long");
        }
        int count = buffer.writeBytes(source, buffer.writableBytes());
        received.addAndGet(Math.max(count, 0));
        return count >= 0;
    }

    /** How many bytes have been received but not yet decoded. */
    public int waiting() {
        return buffer.readableBytes();
    }

    /** How many bytes of the current message's body have been decoded. */
    public long bodyRead() {
        return bodyRead;
    }

    /** How many bytes have been received in all. */
    public long received() {
        return received.get();
    }

    private interface Decoder {
        void decode(ByteBuf bytes, List<Object> out) throws Exception;
    }

    private static final class Requests extends HttpRequestDecoder implements Decoder {
        Requests() {
            super(STRICT);
        }

        @Override
        public void decode(ByteBuf bytes, List<Object> out) throws Exception {
            decode(null, bytes, out);
        }
    }

    private static final class Responses extends HttpResponseDecoder implements Decoder {
        private final boolean toHead;

        Responses(boolean toHead) {
            super(STRICT);
            this.toHead = toHead;
        }

        @Override
        protected boolean isContentAlwaysEmpty(HttpMessage message) {
            return toHead || ((HttpResponse) message).status().code() < 200 || super.isContentAlwaysEmpty(message);
        }

        @Override
        public void decode(ByteBuf bytes, List<Object> out) throws Exception {
            decode(null, bytes, out);
        }
    }
}
