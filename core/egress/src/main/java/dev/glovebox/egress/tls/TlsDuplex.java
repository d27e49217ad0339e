package dev.glovebox.egress.tls;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glovebox.api.Duplex;
import dev.glovebox.api.support.BlockInput;
import dev.glovebox.api.support.BlockOutput;
import dev.glovebox.egress.ProxyLimits;
import dev.glovebox.egress.http.Deadline;
import dev.glovebox.egress.http.Memory;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.util.Optional;
import java.util.concurrent.locks.ReentrantLock;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLEngineResult;
import javax.net.ssl.SSLEngineResult.HandshakeStatus;
import javax.net.ssl.SSLEngineResult.Status;
import javax.net.ssl.SSLException;

/**
 * TLS over any duplex, for one reading and one writing thread. Unlike an {@code SSLSocket}, it moves several records
 * in each read and write, which keeps the frames on a guest's channel large.
 */
public final class TlsDuplex implements Duplex {
    /** Buffers start at one record, and grow to this many on a connection that carries bulk, if there is room. */
    private static final int BATCH = 4;

    private final Duplex raw;
    private final SSLEngine engine;
    private final Memory memory;
    private final int recordSize;
    private final ByteBuffer plain;
    private final ReentrantLock writing = new ReentrantLock();
    private ByteBuffer received;

    @GuardedBy("writing")
    private ByteBuffer sending;

    private TlsDuplex(Duplex raw, SSLEngine engine, Memory memory) {
        this.raw = raw;
        this.engine = engine;
        this.memory = memory;
        recordSize = engine.getSession().getPacketBufferSize();
        plain = ByteBuffer.allocate(engine.getSession().getApplicationBufferSize())
                .flip();
        received = ByteBuffer.allocate(recordSize).flip();
        sending = ByteBuffer.allocate(recordSize);
    }

    public static TlsDuplex handshake(Duplex raw, SSLEngine engine, Memory memory) throws IOException {
        TlsDuplex tls = new TlsDuplex(raw, engine, memory);
        try (Deadline _ = Deadline.after(ProxyLimits.HANDSHAKE, raw::close)) {
            engine.beginHandshake();
            tls.answerHandshake();
            while (engine.getHandshakeStatus() != HandshakeStatus.NOT_HANDSHAKING) {
                if (engine.isInboundDone() || (!tls.decrypt() && !tls.receive())) {
                    throw new EOFException("the connection ended during the TLS handshake");
                }
            }
            return tls;
        } catch (SSLException e) {
            try {
                tls.send(ByteBuffer.allocate(0)); // The alert that tells the peer why.
            } catch (IOException unsent) {
                e.addSuppressed(unsent);
            }
            throw e;
        }
    }

    /** Decrypts one record. Returns false if no whole record has arrived. */
    private boolean decrypt() throws IOException {
        SSLEngineResult result = engine.unwrap(received, plain.compact());
        plain.flip();
        if (result.getStatus() == Status.BUFFER_OVERFLOW) {
            throw new SSLException("a TLS record is too large");
        }
        answerHandshake();
        return result.getStatus() != Status.BUFFER_UNDERFLOW;
    }

    private void answerHandshake() throws IOException {
        while (true) {
            HandshakeStatus status = engine.getHandshakeStatus();
            if (status == HandshakeStatus.NEED_TASK) {
                Optional.ofNullable(engine.getDelegatedTask()).ifPresent(Runnable::run);
            } else if (status == HandshakeStatus.NEED_WRAP && !engine.isOutboundDone()) {
                send(ByteBuffer.allocate(0));
            } else {
                return;
            }
        }
    }

    private boolean receive() throws IOException {
        if (received.limit() == recordSize && mayGrow(received)) {
            received = ByteBuffer.allocate(BATCH * recordSize).put(received);
        } else {
            received.compact();
        }
        if (!received.hasRemaining()) {
            throw new SSLException("a TLS record is too large");
        }
        int count = raw.input().read(received.array(), received.position(), received.remaining());
        received.position(received.position() + Math.max(count, 0)).flip();
        return count >= 0;
    }

    private boolean mayGrow(ByteBuffer buffer) {
        return buffer.capacity() == recordSize && memory.takeIfSpare((BATCH - 1L) * recordSize);
    }

    private void send(ByteBuffer bytes) throws IOException {
        writing.lock();
        try {
            if (bytes.remaining() > sending.capacity() && mayGrow(sending)) {
                sending = ByteBuffer.allocate(BATCH * recordSize);
            }
            do {
                sending.clear();
                do {
                    if (engine.wrap(bytes, sending).bytesProduced() == 0 && bytes.hasRemaining()) {
                        throw new SSLException("the TLS session takes no more data");
                    }
                } while (bytes.hasRemaining() && sending.remaining() >= recordSize);
                raw.output().write(sending.array(), 0, sending.position());
            } while (bytes.hasRemaining());
            raw.output().flush();
        } finally {
            writing.unlock();
        }
    }

    @Override
    public InputStream input() {
        return new BlockInput() {
            @Override
            protected int readSome(byte[] bytes, int offset, int length) throws IOException {
                int done = 0;
                while (done < length) {
                    if (plain.hasRemaining()) {
                        int count = Math.min(length - done, plain.remaining());
                        plain.get(bytes, offset + done, count);
                        done += count;
                    } else if (engine.isInboundDone() || (!decrypt() && (done > 0 || !receive()))) {
                        return done > 0 ? done : -1;
                    }
                }
                return done;
            }
        };
    }

    @Override
    public OutputStream output() {
        return new BlockOutput() {
            @Override
            public void write(byte[] bytes, int offset, int length) throws IOException {
                send(ByteBuffer.wrap(bytes, offset, length));
            }

            @Override
            public void close() throws IOException {
                engine.closeOutbound();
                send(ByteBuffer.allocate(0));
                raw.output().close();
            }
        };
    }

    @Override
    public void close() {
        raw.close();
    }
}
