package dev.glovebox.runtime.internal.lifecycle;

import dev.glovebox.channel.Account;
import dev.glovebox.channel.Guest;
import dev.glovebox.runtime.internal.machine.ProcessDefaults;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;

/** One use of a running guest. While it is open, the sandbox is neither suspended nor paused for being idle. */
public final class GuestLease implements AutoCloseable {
    private final SandboxEntry entry;
    private final GuestSession session;
    private final Guest guest;
    private final AtomicBoolean closed = new AtomicBoolean();

    GuestLease(SandboxEntry entry, GuestSession session, Account caller) {
        this.entry = entry;
        this.guest = session.guest.paidBy(caller);
        this.session = session;
        entry.activity().leaseOpened();
    }

    /** Its streams are charged to the caller, and end with the caller's key. */
    public Guest guest() {
        return guest;
    }

    /** The sandbox's defaults, whose variables override those that its policy sets. */
    public ProcessDefaults defaults() {
        ProcessDefaults own = entry.record().defaults();
        return new ProcessDefaults(own.user(), own.workdir(), session.gate.guestEnv())
                .overriddenBy(null, null, own.env());
    }

    /** Opens a resource that takes over the duty of closing this lease. If that fails, the lease is closed. */
    public <T> T handOver(Function<GuestLease, T> open) {
        try {
            return open.apply(this);
        } catch (RuntimeException e) {
            close();
            throw e;
        }
    }

    @Override
    public void close() {
        if (closed.compareAndSet(false, true)) {
            entry.activity().leaseClosed();
        }
    }
}
