package dev.glovebox.runtime.internal.lifecycle;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.Principal;
import dev.glovebox.api.SafeText;
import dev.glovebox.api.SandboxState;
import dev.glovebox.api.support.Errors;
import dev.glovebox.policy.Limits;
import dev.glovebox.runtime.internal.access.Ownership;
import dev.glovebox.runtime.internal.store.JsonTable;
import dev.glovebox.runtime.internal.volume.VolumeHolder;
import java.time.Clock;
import java.util.Collection;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Every sandbox of the home, and the checks that need all of them in view: names and quotas. */
public final class SandboxRegistry {
    private final JsonTable<SandboxRecord> table;
    private final Clock clock;
    private final Map<String, SandboxEntry> entries = new ConcurrentHashMap<>();

    /** Sandboxes that count as running, or as paused, because they are on their way there. */
    @GuardedBy("this")
    private final Map<String, SandboxState> reserved = new HashMap<>();

    public SandboxRegistry(JsonTable<SandboxRecord> table, Clock clock) {
        this.table = table;
        this.clock = clock;
        table.all().forEach(record -> entries.put(record.id(), new SandboxEntry(record, clock)));
    }

    public Collection<SandboxEntry> entries() {
        return entries.values();
    }

    public Stream<SandboxRecord> records() {
        return entries.values().stream().map(SandboxEntry::record);
    }

    public Stream<String> snapshotsInUse() {
        return records()
                .flatMap(record -> Stream.concat(
                        Stream.ofNullable(record.baseline()),
                        Stream.ofNullable(record.status().saved())));
    }

    /** What the user of a volume is. One that is on its way to running counts as running. */
    public synchronized VolumeHolder asHolder(String id) {
        SandboxEntry entry = entries.get(id);
        if (entry == null) {
            return VolumeHolder.TRANSFER;
        }
        SandboxState state = entry.record().state();
        if ((state == SandboxState.PAUSED || state == SandboxState.LOST) && reserved.get(id) != SandboxState.RUNNING) {
            return VolumeHolder.STOPPED;
        }
        return Ownership.isInternal(entry.record().owner()) ? VolumeHolder.GATEWAY : VolumeHolder.SANDBOX;
    }

    public SandboxEntry find(Principal caller, String idOrName) {
        Ownership.requireUser(caller);
        SandboxEntry entry = entries.get(idOrName);
        if (entry != null && Ownership.mayUse(caller, entry.record().owner())) {
            return entry;
        }
        Stream<SandboxEntry> named = entries.values().stream()
                .filter(each -> idOrName.equals(each.record().identity().name()));
        return Ownership.byName(caller, idOrName, named, each -> each.record().owner())
                .orElseThrow(() -> new GloveboxException(
                        ErrorCode.SANDBOX_NOT_FOUND,
                        "There is no sandbox '%s'. List them with: glovebox ls".formatted(SafeText.line(idOrName))));
    }

    /** Registers a sandbox that is about to start. It is stored only once it runs. */
    synchronized SandboxEntry admit(SandboxRecord record, Limits limits) {
        String name = record.identity().name();
        if (name != null
                && ownedBy(record.owner())
                        .anyMatch(other -> name.equals(other.identity().name()))) {
            throw new GloveboxException(
                    ErrorCode.ALREADY_EXISTS,
                    "A sandbox named '%s' exists. Use it, remove it, or pick another name.".formatted(name));
        }
        requireRoomToStart(record.owner(), 1, limits);
        SandboxEntry entry = new SandboxEntry(record, clock);
        entries.put(record.id(), entry);
        return entry;
    }

    /** Refuses sandboxes that cannot all fit, before any work is done for them. Each must still be admitted. */
    public synchronized void requireRoomToStart(Principal owner, int count, Limits limits) {
        requireRoom(ownedBy(owner), count, SandboxState.RUNNING, limits.running());
    }

    /** Runs a pause or a resume, if the owner's quota for that state has room. */
    void within(SandboxEntry entry, SandboxState wanted, @Nullable Integer quota, Runnable change) {
        synchronized (this) {
            requireRoom(
                    ownedBy(entry.record().owner()).filter(other -> !other.id().equals(entry.id())), 1, wanted, quota);
            reserved.put(entry.id(), wanted);
        }
        try {
            change.run();
        } finally {
            synchronized (this) {
                reserved.remove(entry.id());
            }
        }
    }

    @GuardedBy("this")
    private void requireRoom(Stream<SandboxRecord> others, int more, SandboxState wanted, @Nullable Integer quota) {
        if (quota == null) {
            return;
        }
        int count = 0;
        for (SandboxRecord other : others.toList()) {
            SandboxState state = other.state() == SandboxState.STARTING ? SandboxState.RUNNING : other.state();
            if (state == wanted || reserved.get(other.id()) == wanted) {
                count++;
            }
        }
        if (count + more > quota) {
            String state = wanted.name().toLowerCase(Locale.ROOT);
            throw Errors.overQuota(
                    "The policy allows %d %s sandboxes (limits.%s), and this would make %d. Remove some, and try again."
                            .formatted(quota, state, state, count + more));
        }
    }

    private Stream<SandboxRecord> ownedBy(Principal owner) {
        return records().filter(record -> record.owner().id().equals(owner.id()));
    }

    /** Stores the record, and only then lets anyone see it. The caller holds the entry's lock. */
    void save(SandboxEntry entry, SandboxRecord record) {
        // Glovebox's own sandboxes end with the daemon, so nothing needs to find them again.
        if (!Ownership.isInternal(record.owner())) {
            table.put(record.id(), record);
        }
        entry.setRecord(record);
    }

    /** The point of no return of a removal. The entry is listed, as being removed, until it is forgotten. */
    void erase(SandboxEntry entry) {
        if (entry.record().state() != SandboxState.STARTING
                && !Ownership.isInternal(entry.record().owner())) {
            table.delete(entry.id());
        }
        entry.setRecord(entry.record().with(entry.record().status().removing()));
    }

    void forget(SandboxEntry entry) {
        entries.remove(entry.id());
    }
}
