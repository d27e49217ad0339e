package dev.glovebox.mcp.gateway;

import dev.glovebox.api.Principal;
import dev.glovebox.api.Progress;
import dev.glovebox.api.VolumeMount;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Gives each call a sandbox of its own, restored from a snapshot of the server just after its handshake. */
final class FreshPool implements Pool {
    private static final int SPARES = 2;

    private final Launcher launcher;
    private final VolumeTurns turns;
    private final Spares spares;
    private final boolean cachesVolumes;
    private final Map<List<VolumeMount>, Saved> saved = new ConcurrentHashMap<>();
    private final Set<Instance> busy = ConcurrentHashMap.newKeySet();
    private volatile boolean closed;

    FreshPool(Launcher launcher, VolumeTurns turns, Spares spares, boolean cachesVolumes) {
        this.launcher = launcher;
        this.turns = turns;
        this.spares = spares;
        this.cachesVolumes = cachesVolumes;
    }

    @Override
    public Instance take(Need need) {
        String keyName = need.caller().name();
        List<VolumeMount> mounts = need.mounts();
        Instance instance = spares.take(new Spares.Shelf(this, keyName, mounts), turns.stamp(mounts))
                .orElseGet(() -> turns.replaceWriter(
                        mounts,
                        // A snapshot of a server that has read a volume would bring old content back, and write it.
                        () -> cachesVolumes && (Instance.writes(mounts) || turns.unsettled(mounts))
                                ? launcher.cold(keyName, mounts, Progress.NONE)
                                : restore(keyName, mounts)));
        busy.add(instance);
        return instance;
    }

    @Override
    public void give(Need need, Instance instance, boolean approved) {
        busy.remove(instance);
        if (Instance.writes(need.mounts())) {
            instance.close();
            return;
        }
        instance.revoke();
        Thread.startVirtualThread(() -> {
            instance.close();
            fill(need.caller(), need.mounts(), SPARES);
        });
    }

    @Override
    public void expect(Principal caller, List<VolumeMount> mounts) {
        // A spare with a writable volume would keep everyone else from it.
        if (!Instance.writes(mounts)) {
            fill(caller, mounts, 1);
        }
    }

    private void fill(Principal caller, List<VolumeMount> mounts, int wanted) {
        spares.fill(new Spares.Shelf(this, caller.name(), mounts), wanted, () -> turns.stamp(mounts), () -> {
            if (closed || turns.unsettled(mounts)) {
                return null;
            }
            Instance spare = restore(caller.name(), mounts);
            if (closed) {
                spare.close();
                return null;
            }
            return spare;
        });
    }

    private Instance restore(String keyName, List<VolumeMount> mounts) {
        return saved.computeIfAbsent(mounts, Saved::new).restore(keyName);
    }

    @Override
    public void sweep(Predicate<String> keyIsLive) {
        // Its only idle sandboxes are spares, which are swept together.
    }

    @Override
    public void close() {
        closed = true;
        busy.forEach(Instance::close);
        saved.values().forEach(Saved::discard);
        spares.drop(this);
    }

    /** The snapshot for one set of mounts. Restores share it, and replacing it waits for them. */
    private final class Saved {
        private final List<VolumeMount> mounts;
        private final ReentrantReadWriteLock lock = new ReentrantReadWriteLock();
        private volatile Launcher.@Nullable Template template;

        Saved(List<VolumeMount> mounts) {
            this.mounts = mounts;
        }

        Instance restore(String keyName) {
            Launcher.Template current;
            synchronized (this) {
                current = template;
                if (closed) {
                    throw Server.replaced();
                }
                if (current == null || (cachesVolumes && !current.stamp().equals(turns.stamp(mounts)))) {
                    discard();
                    current = launcher.snapshot(keyName, mounts);
                    template = current;
                }
                lock.readLock().lock();
            }
            try {
                return launcher.restore(keyName, mounts, current);
            } finally {
                lock.readLock().unlock();
            }
        }

        synchronized void discard() {
            Launcher.Template old = template;
            template = null;
            lock.writeLock().lock();
            try {
                if (old != null) {
                    launcher.discard(old);
                }
            } finally {
                lock.writeLock().unlock();
            }
        }
    }
}
