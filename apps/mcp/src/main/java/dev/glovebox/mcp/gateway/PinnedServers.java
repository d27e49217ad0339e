package dev.glovebox.mcp.gateway;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.glovebox.ledger.Subscription;
import dev.glovebox.mcp.gateway.catalog.Catalog;
import dev.glovebox.mcp.gateway.catalog.Definitions;
import dev.glovebox.mcp.gateway.catalog.Pin;
import dev.glovebox.mcp.gateway.catalog.ServerRecord;
import dev.glovebox.mcp.gateway.pool.BackgroundTasks;
import dev.glovebox.mcp.gateway.pool.FreshPool;
import dev.glovebox.mcp.gateway.pool.InstanceFactory;
import dev.glovebox.mcp.gateway.pool.InstancePool;
import dev.glovebox.mcp.gateway.pool.KeptPool;
import dev.glovebox.mcp.gateway.pool.PrestartedInstances;
import dev.glovebox.mcp.gateway.pool.VolumeLocks;
import dev.glovebox.policy.mcp.Manifest;
import dev.glovebox.runtime.GloveboxRuntime;
import java.time.Clock;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Opens each pinned server at its first use, ends idle instances, and closes a server when its pin is replaced. */
final class PinnedServers implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(PinnedServers.class);
    private static final Duration SWEEP_INTERVAL = Duration.ofMinutes(1);

    final VolumeLocks volumes;
    final CallLog log;
    private final GloveboxRuntime runtime;
    private final Catalog catalog;
    private final Clock clock;
    private final BackgroundTasks tasks;
    private final PrestartedInstances prestarted;
    private final Consent consent;
    private final Subscription revocations;

    /** Changed only under this object's lock. */
    private final Map<String, PinnedServer> open = new ConcurrentHashMap<>();

    private volatile boolean closed;

    PinnedServers(GloveboxRuntime runtime, Catalog catalog, Clock clock, BackgroundTasks tasks) {
        this.runtime = runtime;
        this.catalog = catalog;
        this.clock = clock;
        this.tasks = tasks;
        this.volumes = new VolumeLocks(runtime.volumes());
        this.prestarted = new PrestartedInstances(volumes, clock, tasks);
        this.log = new CallLog(runtime.ledger().audit());
        this.consent = new Consent(runtime.ledger().approvals(), clock);
        this.revocations = runtime.ledger().keys().onRevoke(_ -> tasks.execute(this::sweep));
        tasks.schedule(SWEEP_INTERVAL, this::sweepRegularly);
    }

    Optional<PinnedServer> find(String name) {
        PinnedServer known = open.get(name);
        if (known != null && known.pin.equals(catalog.pinned(name))) {
            return Optional.of(known);
        }
        synchronized (this) {
            return Optional.ofNullable(catalog.pinned(name))
                    .map(pin -> open.computeIfAbsent(name, _ -> create(name, pin)));
        }
    }

    private PinnedServer create(String name, Pin pin) {
        Manifest manifest = Manifest.parse(pin.manifest());
        Consumer<Definitions> observer = seen -> catalog.observe(name, pin, seen);
        InstanceFactory factory =
                new InstanceFactory(runtime, volumes, manifest, pin.code(), List.of(pin.isolation()), observer);
        InstancePool pool = manifest.mode() == Manifest.Mode.POOLED
                ? new KeptPool(factory, clock, tasks)
                : new FreshPool(factory, prestarted, tasks);
        return new PinnedServer(pin, factory, pool, catalog, consent, log);
    }

    /** Makes a change to the catalog that may replace or remove a pin, and ends the instances of the old pin. */
    @CanIgnoreReturnValue
    ServerRecord repin(String name, UnaryOperator<ServerRecord> edit) {
        ServerRecord after;
        PinnedServer old;
        synchronized (this) {
            after = catalog.update(name, edit);
            old = open.get(name);
            if (old == null || old.pin.equals(after.pinned())) {
                return after;
            }
            open.remove(name);
        }
        old.pool.close();
        return after;
    }

    private void sweepRegularly() {
        if (!closed) {
            sweep();
            tasks.schedule(SWEEP_INTERVAL, this::sweepRegularly);
        }
    }

    private void sweep() {
        try {
            prestarted.sweep();
            open.values().forEach(server -> server.pool.sweep(runtime.ledger().keys()::isLive));
        } catch (RuntimeException e) {
            LOG.warn("Idle MCP sandboxes could not be ended", e);
        }
    }

    @Override
    public void close() {
        closed = true;
        revocations.close();
        prestarted.close();
        open.values().forEach(server -> server.pool.close());
    }
}
