package dev.glovebox.mcp.gateway.pool;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glovebox.api.Principal;
import dev.glovebox.api.Progress;
import dev.glovebox.api.VolumeMount;
import dev.glovebox.mcp.gateway.pool.InstanceFactory.Template;
import dev.glovebox.mcp.gateway.pool.InstancePool.Need;
import dev.glovebox.mcp.gateway.pool.PrestartedInstances.Kind;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import org.jspecify.annotations.Nullable;

/** For {@code mode: fresh}. Gives each call a new instance, restored from a snapshot taken after the handshake. */
public final class FreshPool implements InstancePool {
    private static final int PRESTARTED = 2;

    private final InstanceFactory factory;
    private final VolumeLocks volumes;
    private final PrestartedInstances prestarted;
    private final BackgroundTasks tasks;
    private final Map<List<VolumeMount>, SharedTemplate> templates = new ConcurrentHashMap<>();
    private final Set<Instance> busy = ConcurrentHashMap.newKeySet();
    private volatile boolean closed;

    public FreshPool(InstanceFactory factory, PrestartedInstances prestarted, BackgroundTasks tasks) {
        this.factory = factory;
        this.volumes = factory.volumes();
        this.prestarted = prestarted;
        this.tasks = tasks;
    }

    @Override
    public Instance acquire(Need need) {
        Principal caller = need.caller();
        List<VolumeMount> mounts = need.mounts();
        Instance instance = prestarted
                .take(new Kind(this, caller, mounts))
                .orElseGet(() -> volumes.replaceWriter(mounts, () -> start(caller, mounts)));
        busy.add(instance);
        return instance;
    }

    private Instance start(Principal caller, List<VolumeMount> mounts) {
        // A snapshot of a server that has read a volume would bring old content back, and write it.
        return factory.manifest().cachesVolumes() && (Instance.writes(mounts) || volumes.hasOutsideWriter(mounts))
                ? factory.startCold(caller, mounts, Progress.NONE)
                : restore(caller, mounts);
    }

    @Override
    public void release(Need need, Instance instance, boolean approved) {
        busy.remove(instance);
        if (Instance.writes(need.mounts()) || factory.isRationed(need.caller())) {
            instance.close();
            return;
        }
        instance.revoke();
        tasks.execute(() -> {
            instance.close();
            prestarted.fill(new Kind(this, need.caller(), need.mounts()), PRESTARTED);
        });
    }

    @Override
    public void expect(Principal caller, List<VolumeMount> mounts) {
        // A prestarted instance with a writable volume would keep all other sandboxes from that volume.
        if (!Instance.writes(mounts)) {
            prestarted.fill(new Kind(this, caller, mounts), 1);
        }
    }

    /** Null if the pool is closed, the volumes may change at any time, or the key may need the place for something else. */
    @Nullable
    Instance prestart(Principal caller, List<VolumeMount> mounts) {
        if (closed || factory.isRationed(caller) || volumes.hasOutsideWriter(mounts)) {
            return null;
        }
        Instance instance = restore(caller, mounts);
        if (closed) {
            instance.close();
            return null;
        }
        return instance;
    }

    private Instance restore(Principal caller, List<VolumeMount> mounts) {
        return templates.computeIfAbsent(mounts, SharedTemplate::new).restore(caller);
    }

    @Override
    public void close() {
        closed = true;
        busy.forEach(Instance::close);
        templates.values().forEach(SharedTemplate::discard);
        prestarted.drop(this);
    }

    /** The snapshot for one set of mounts. Restores hold the read lock, and discarding the snapshot waits for them. */
    private final class SharedTemplate {
        private final List<VolumeMount> mounts;
        private final ReentrantReadWriteLock lock = new ReentrantReadWriteLock();

        @GuardedBy("this")
        private @Nullable Template template;

        SharedTemplate(List<VolumeMount> mounts) {
            this.mounts = mounts;
        }

        Instance restore(Principal caller) {
            Template current;
            synchronized (this) {
                current = template;
                if (closed) {
                    throw InstancePool.replaced();
                }
                if (current == null
                        || (factory.manifest().cachesVolumes()
                                && !current.stamp().equals(volumes.stamp(mounts)))) {
                    discard();
                    current = factory.snapshot(caller, mounts);
                    template = current;
                }
                lock.readLock().lock();
            }
            try {
                return factory.restore(caller, mounts, current);
            } finally {
                lock.readLock().unlock();
            }
        }

        synchronized void discard() {
            Template old = template;
            template = null;
            lock.writeLock().lock();
            try {
                if (old != null) {
                    factory.discard(old);
                }
            } finally {
                lock.writeLock().unlock();
            }
        }
    }
}
