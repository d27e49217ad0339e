package dev.glovebox.runtime;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.SafeText;
import dev.glovebox.channel.Guest;
import dev.glovebox.channel.GuestSetup;
import dev.glovebox.egress.proxy.Gate;
import dev.glovebox.isolation.Machine;
import dev.glovebox.policy.decision.Judge;
import java.io.ByteArrayInputStream;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;

/** A sandbox while it runs: its machine, the session with its agent, and its way out. */
final class Live {
    private static final int PROCESS_LIMIT = 1024;
    private static final int MAX_RECONNECTS = 100;

    final String machineId;
    final Machine machine;
    final Guest guest;
    final Gate gate;

    private final AtomicBoolean closed = new AtomicBoolean();

    @GuardedBy("this")
    private boolean suspended;

    private Live(Machines.Started started, Guest guest, Gate gate) {
        this.machineId = started.id();
        this.machine = started.machine();
        this.guest = guest;
        this.gate = gate;
    }

    /** Opens a session. After a failure the gate is closed, and the machine is the caller's to end. */
    static Live attach(Machines.Started started, SandboxRecord record, Gate gate, boolean restored) {
        try {
            GuestSetup setup = setup(record.id(), started.machine(), record.shape(), restored, files(gate));
            return new Live(started, Guest.attach(started.machine().connect(), setup, gate::accept), gate);
        } catch (RuntimeException e) {
            gate.close();
            throw e;
        }
    }

    static GuestSetup setup(
            String hostName, Machine machine, Shape shape, boolean restored, List<GuestSetup.File> files) {
        return new GuestSetup(hostName, machine.platformSettings(), shape.memory(), PROCESS_LIMIT, restored, files);
    }

    private static List<GuestSetup.File> files(Gate gate) {
        return gate.guestFiles().entrySet().stream()
                .map(file -> new GuestSetup.File(file.getKey(), file.getValue(), 0b110_100_100))
                .toList();
    }

    /** Mends a cut link while the engine lives, and reports whatever else ends the session, unless it was closed. */
    void watch(Consumer<String> onLoss) {
        var _ = machine.ended().thenAccept(cause -> Thread.startVirtualThread(() -> report(onLoss, cause)));
        watchLink(onLoss, 0);
    }

    private void watchLink(Consumer<String> onLoss, int cuts) {
        var _ = guest.failed()
                .thenAccept(failure -> Thread.startVirtualThread(() -> {
                    if (failure.kind() != Guest.Failure.Kind.CUT || cuts == MAX_RECONNECTS) {
                        report(onLoss, "its agent failed: " + failure.message());
                    } else if (!closed.get()) {
                        reconnect(onLoss, failure, cuts + 1);
                    }
                }));
    }

    private void reconnect(Consumer<String> onLoss, Guest.Failure failure, int cuts) {
        try {
            guest.reconnect(machine.connect());
            watchLink(onLoss, cuts);
        } catch (RuntimeException e) {
            // A dying engine cuts the link first, and its own cause says more.
            String cause = machine.ended()
                    .copy()
                    .completeOnTimeout("the link to its agent was cut: " + failure.message(), 2, TimeUnit.SECONDS)
                    .join();
            report(onLoss, cause);
        }
    }

    private void report(Consumer<String> onLoss, String cause) {
        if (!closed.get()) {
            onLoss.accept(SafeText.line(cause));
        }
    }

    /** Ends the session and every connection out. Calls in progress fail with the reason. The machine runs on. */
    void close(GloveboxException reason) {
        if (closed.compareAndSet(false, true)) {
            gate.close();
            guest.close(reason);
        }
    }

    /** Judges by new policies from now on, and gives the guest the settings that go with them. */
    void apply(Judge judge) {
        Map<String, byte[]> before = gate.guestFiles();
        gate.setPolicies(judge);
        gate.guestFiles().forEach((path, content) -> {
            if (!Arrays.equals(content, before.get(path))) {
                guest.files("0", "/").write(path, new ByteArrayInputStream(content));
            }
        });
    }

    /** Whether only the agent runs. A session that is closed meanwhile, by a pause say, is not idle. */
    boolean isIdle() {
        try {
            return guest.idle();
        } catch (GloveboxException e) {
            if (closed.get()) {
                return false;
            }
            throw e;
        }
    }

    synchronized void suspend() {
        if (!suspended) {
            machine.suspend();
            suspended = true;
        }
    }

    synchronized void wake() {
        if (suspended) {
            machine.wake();
            suspended = false;
        }
    }

    synchronized boolean isSuspended() {
        return suspended;
    }
}
