package dev.glovebox.ledger;

import com.google.common.hash.Hasher;
import com.google.common.hash.Hashing;
import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.Ids;
import dev.glovebox.api.Sizes;
import dev.glovebox.api.support.Errors;
import dev.glovebox.ledger.budget.Charge;
import dev.glovebox.ledger.storage.PrivateFiles;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.channels.FileChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A body on its way to disk, where it waits for a decision. Write it, submit it, send what {@link #open} gives, and
 * {@link #discard} it. A write past a cap throws {@link GloveboxException}.
 */
public final class HeldBody extends OutputStream {
    private static final int PREVIEW = 4096;

    private final HeldBodies bodies;
    private final String holder;
    private final Charge disk;
    private final Path file;
    private final Hasher hasher = Hashing.sha256().newHasher();
    private final ByteArrayOutputStream preview = new ByteArrayOutputStream();

    @GuardedBy("this")
    private @Nullable OutputStream out;

    @GuardedBy("this")
    private @Nullable String digest;

    @GuardedBy("this")
    private long size;

    @GuardedBy("this")
    private boolean discarded;

    HeldBody(HeldBodies bodies, String holder, Charge disk) {
        this.disk = disk;
        this.bodies = bodies;
        this.holder = holder;
        this.file = bodies.file("spool-" + Ids.next());
    }

    @Override
    public void write(int octet) {
        write(new byte[] {(byte) octet}, 0, 1);
    }

    @Override
    public void write(byte[] bytes) {
        write(bytes, 0, bytes.length);
    }

    @Override
    public synchronized void write(byte[] bytes, int offset, int length) {
        if (digest != null) {
            throw new IllegalStateException("The body has ended");
        }
        if (size + length > HeldBodies.LARGEST) {
            throw Errors.tooLarge(
                    "A body that waits for approval may have %s. Send less at once, or ask for a rule that allows it."
                            .formatted(Sizes.format(HeldBodies.LARGEST)));
        }
        disk.add(length);
        bodies.reserve(holder, length);
        size += length;
        hasher.putBytes(bytes, offset, length);
        preview.write(bytes, offset, Math.min(length, PREVIEW - preview.size()));
        try {
            if (out == null) {
                PrivateFiles.createIfMissing(file);
                out = Files.newOutputStream(file);
            }
            out.write(bytes, offset, length);
        } catch (IOException e) {
            throw PrivateFiles.failure(file, e);
        }
    }

    public synchronized long size() {
        return size;
    }

    /** Ends the body. It stays on disk. */
    @Override
    public synchronized void close() {
        if (digest == null) {
            digest = hasher.hash().toString();
        }
        try {
            if (out != null) {
                out.close();
            }
        } catch (IOException e) {
            throw PrivateFiles.failure(file, e);
        }
    }

    /** Reads the body from its start. */
    public synchronized InputStream open() {
        close();
        try {
            return size == 0 ? InputStream.nullInputStream() : Files.newInputStream(file);
        } catch (IOException e) {
            throw PrivateFiles.failure(file, e);
        }
    }

    /** Frees its space. An approval that still waits keeps a copy of its own. */
    public synchronized void discard() {
        if (!discarded) {
            discarded = true;
            disk.close();
            bodies.count(holder, -size);
            try {
                close();
            } finally {
                PrivateFiles.delete(file);
            }
        }
    }

    synchronized String digest() {
        close();
        return Objects.requireNonNull(digest);
    }

    synchronized String preview() {
        return preview.toString(StandardCharsets.UTF_8);
    }

    /** Gives the content a second name, on disk, which outlasts {@link #discard}. */
    synchronized void keepAs(Path name) {
        if (size > 0) {
            try (FileChannel content = FileChannel.open(Files.createLink(name, file))) {
                content.force(true);
            } catch (IOException e) {
                throw PrivateFiles.failure(name, e);
            }
        }
    }
}
