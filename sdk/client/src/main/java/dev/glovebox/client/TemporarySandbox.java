package dev.glovebox.client;

import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.client.wire.Wire;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * A sandbox that lasts as long as the process that made it. The daemon watches an open connection, so it removes the
 * sandbox also when this process crashes.
 */
public final class TemporarySandbox extends Sandbox implements AutoCloseable {
    private final Events lease;
    private final AtomicBoolean released = new AtomicBoolean();

    TemporarySandbox(Http http, String id, Events lease) {
        super(http, id);
        this.lease = lease;
    }

    /** Makes this an ordinary sandbox, which {@link #close} does not remove. */
    public void keep() {
        release(null);
    }

    /** Keeps the sandbox until this command ends. The daemon then removes it, and {@link #close} does not. */
    public void keepUntilEndOf(int pid) {
        release(pid);
    }

    private void release(@Nullable Integer pid) {
        http.post("/sandboxes/{}/keep", id()).json(new Wire.Keep(pid)).send();
        released.set(true);
        lease.close();
    }

    /** Removes the sandbox, if that has not happened yet. */
    @Override
    public void close() {
        try (lease) {
            if (!released.getAndSet(true)) {
                remove();
            }
        } catch (GloveboxException e) {
            // Without a daemon the lease has lapsed, and the next daemon removes the sandbox.
            if (e.code() != ErrorCode.SANDBOX_NOT_FOUND && e.code() != ErrorCode.DAEMON_UNREACHABLE) {
                throw e;
            }
        }
    }
}
