package dev.glovebox.mcp.gateway;

import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.Ids;
import dev.glovebox.api.Principal;
import dev.glovebox.api.VolumeMount;
import dev.glovebox.mcp.protocol.Call;
import dev.glovebox.runtime.Volumes;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Comparator;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.function.Supplier;

/** Lets calls take turns at volumes: many may read one, or one may write to it. */
final class VolumeTurns {
    private static final Duration PATIENCE = Duration.ofMinutes(2);

    private final Volumes volumes;
    private final Map<String, ReentrantReadWriteLock> locks = new ConcurrentHashMap<>();
    private final Map<String, Long> writes = new ConcurrentHashMap<>();

    /** A pooled sandbox keeps its volume between calls, until another needs it. */
    private final Map<String, Instance> writers = new ConcurrentHashMap<>();

    VolumeTurns(Volumes volumes) {
        this.volumes = volumes;
    }

    /** Does work once it is its turn at all of these volumes. */
    <T> T during(List<VolumeMount> mounts, Supplier<T> work) {
        Deque<Runnable> releases = new ArrayDeque<>();
        try {
            for (VolumeMount mount : mounts.stream()
                    .sorted(Comparator.comparing(VolumeMount::name))
                    .toList()) {
                ReentrantReadWriteLock both =
                        locks.computeIfAbsent(mount.name(), _ -> new ReentrantReadWriteLock(true));
                Lock lock = mount.readOnly() ? both.readLock() : both.writeLock();
                if (!lock.tryLock(PATIENCE.toMillis(), TimeUnit.MILLISECONDS)) {
                    throw new GloveboxException(
                            ErrorCode.CONFLICT,
                            "Other calls have been using the volume '%s' for too long. Try again."
                                    .formatted(mount.name()));
                }
                releases.push(lock::unlock);
                if (!mount.readOnly()) {
                    releases.push(() -> writes.merge(mount.name(), 1L, Long::sum));
                }
            }
            return work.get();
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new Call.Cancelled();
        } finally {
            releases.forEach(Runnable::run);
        }
    }

    /** Starts a writer in place of any earlier one. The caller has the turn, so that one is idle. */
    Instance replaceWriter(List<VolumeMount> mounts, Supplier<Instance> start) {
        List<String> names = mounts.stream()
                .filter(mount -> !mount.readOnly())
                .map(VolumeMount::name)
                .toList();
        names.stream().map(writers::remove).filter(Objects::nonNull).forEach(Instance::close);
        Instance writer = start.get();
        names.forEach(name -> writers.put(name, writer));
        return writer;
    }

    /** Text that changes whenever the content of these read-only mounts may have. */
    String stamp(List<VolumeMount> mounts) {
        StringBuilder stamp = new StringBuilder();
        for (VolumeMount mount : mounts) {
            if (mount.readOnly()) {
                stamp.append("%d.%d%s "
                        .formatted(
                                volumes.generation(mount.name()),
                                writes.getOrDefault(mount.name(), 0L),
                                hasOtherWriter(mount.name()) ? Ids.next() : ""));
            }
        }
        return stamp.toString();
    }

    /** Whether a sandbox that takes no turns may write to one of these volumes at any time. */
    boolean unsettled(List<VolumeMount> mounts) {
        return mounts.stream().anyMatch(mount -> hasOtherWriter(mount.name()));
    }

    private boolean hasOtherWriter(String name) {
        Instance ours = writers.get(name);
        return volumes.list(Principal.OPERATOR).stream()
                .anyMatch(volume -> volume.name().equals(name)
                        && volume.writer() != null
                        && (ours == null || !ours.sandbox.id().equals(volume.writer())));
    }
}
