package dev.glovebox.runtime;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.Principal;
import dev.glovebox.api.SafeText;
import dev.glovebox.api.SandboxState;
import dev.glovebox.policy.Limits;
import java.time.Clock;
import java.util.Collection;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Every sandbox of the home, and what must be decided with all of them in view: names, quotas and volume writers. */
final class Registry {
    private final Table<SandboxRecord> table;
    private final Clock clock;
    private final Map<String, Box> boxes = new ConcurrentHashMap<>();

    /** Sandboxes that count as running, or as paused, because they are on their way there. */
    @GuardedBy("this")
    private final Map<String, SandboxState> reserved = new HashMap<>();

    Registry(Table<SandboxRecord> table, Clock clock) {
        this.table = table;
        this.clock = clock;
        table.all().forEach(record -> boxes.put(record.id(), new Box(record, clock.instant())));
    }

    Collection<Box> boxes() {
        return boxes.values();
    }

    Stream<SandboxRecord> records() {
        return boxes.values().stream().map(box -> box.record);
    }

    Box find(Principal caller, String idOrName) {
        Ownership.requireUser(caller);
        Box box = boxes.get(idOrName);
        if (box != null && Ownership.mayUse(caller, box.record.owner())) {
            return box;
        }
        Stream<Box> named = boxes.values().stream()
                .filter(each -> idOrName.equals(each.record.identity().name()));
        return Ownership.byName(caller, idOrName, named, each -> each.record.owner())
                .orElseThrow(() -> new GloveboxException(
                        ErrorCode.SANDBOX_NOT_FOUND,
                        "There is no sandbox '%s'. List them with: glovebox ls".formatted(SafeText.line(idOrName))));
    }

    /** Enters a sandbox that is about to start. It is stored only once it runs. */
    synchronized Box admit(SandboxRecord record, Limits limits) {
        String name = record.identity().name();
        if (name != null
                && ownedBy(record.owner())
                        .anyMatch(other -> name.equals(other.identity().name()))) {
            throw new GloveboxException(
                    ErrorCode.ALREADY_EXISTS,
                    "A sandbox named '%s' exists. Use it, remove it, or pick another name.".formatted(name));
        }
        requireRoomToStart(record.owner(), 1, limits);
        Box box = new Box(record, clock.instant());
        boxes.put(record.id(), box);
        return box;
    }

    /** Refuses sandboxes that cannot all fit, before any work is done for them. Each must still be admitted. */
    synchronized void requireRoomToStart(Principal owner, int count, Limits limits) {
        requireRoom(ownedBy(owner), count, SandboxState.RUNNING, limits.running());
    }

    /** Runs a pause or a resume, if the owner's quota for that state has room. */
    void within(Box box, SandboxState wanted, @Nullable Integer quota, Runnable change) {
        synchronized (this) {
            requireRoom(ownedBy(box.record.owner()).filter(other -> !other.id().equals(box.id())), 1, wanted, quota);
            reserved.put(box.id(), wanted);
        }
        try {
            change.run();
        } finally {
            synchronized (this) {
                reserved.remove(box.id());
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
            throw new GloveboxException(
                    ErrorCode.QUOTA_EXCEEDED,
                    "The policy allows %d %s sandboxes (limits.%s), and this would make %d. Remove some, and try again."
                            .formatted(quota, state, state, count + more));
        }
    }

    private Stream<SandboxRecord> ownedBy(Principal owner) {
        return records().filter(record -> record.owner().id().equals(owner.id()));
    }

    /** Stores the record, and only then lets anyone see it. The caller holds the box's lock. */
    void save(Box box, SandboxRecord record) {
        // Glovebox's own sandboxes end with the daemon, so nothing needs to find them again.
        if (!Ownership.isInternal(record.owner())) {
            table.put(record.id(), record);
        }
        box.record = record;
    }

    /** The point of no return of a removal. The box is listed, as being removed, until it is forgotten. */
    void erase(Box box) {
        if (box.record.state() != SandboxState.STARTING && !Ownership.isInternal(box.record.owner())) {
            table.delete(box.id());
        }
        box.record = box.record.with(box.record.status().removing());
    }

    void forget(Box box) {
        boxes.remove(box.id());
    }
}
