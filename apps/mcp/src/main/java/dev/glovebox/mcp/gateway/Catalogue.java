package dev.glovebox.mcp.gateway;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.ledger.AuditEvent;
import dev.glovebox.mcp.protocol.Messages;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.UnaryOperator;
import tools.jackson.databind.JsonNode;

/** The locks of a home, and the running side of those that are pinned. */
final class Catalogue implements AutoCloseable {
    /** A server that keeps inventing tools must not grow its lock without end. */
    private static final int MOST_UNPINNED = 1000;

    private final LockFiles files;
    private final Server.Shared shared;
    private final Map<String, ServerLock> locks = new ConcurrentHashMap<>();
    private final Map<String, Server> servers = new ConcurrentHashMap<>();
    private final AtomicReference<CompletableFuture<Void>> change = new AtomicReference<>(new CompletableFuture<>());

    Catalogue(LockFiles files, Server.Shared shared) {
        this.files = files;
        this.shared = shared;
        files.readAll().forEach(lock -> locks.put(lock.name(), lock));
    }

    List<ServerLock> locks() {
        return locks.values().stream()
                .sorted(Comparator.comparing(ServerLock::name))
                .toList();
    }

    /** False while a lock on disk cannot be read, so that it is not known which images are in use. */
    boolean isWhole() {
        return files.list().size() == locks.size();
    }

    Optional<ServerLock> find(String name) {
        return Optional.ofNullable(locks.get(name));
    }

    ServerLock get(String name) {
        return find(name).orElseThrow(() -> notFound(name));
    }

    static GloveboxException notFound(String name) {
        return new GloveboxException(
                ErrorCode.NOT_FOUND,
                "There is no MCP server '%s'. See `glovebox mcp ls`.".formatted(Messages.brief(name)));
    }

    /** The server of this name, if one is pinned. */
    Optional<Server> server(String name) {
        Server known = servers.get(name);
        return known != null ? Optional.of(known) : open(name);
    }

    private synchronized Optional<Server> open(String name) {
        return find(name)
                .map(ServerLock::pinned)
                .map(pin -> servers.computeIfAbsent(
                        name,
                        _ -> new Server(
                                shared,
                                pin,
                                part -> find(name)
                                        .filter(lock -> pin.equals(lock.pinned())
                                                && !lock.quarantine().containsKey(part))
                                        .isEmpty(),
                                seen -> observe(name, pin, seen))));
    }

    Collection<Server> running() {
        return servers.values();
    }

    CompletableFuture<Void> nextChange() {
        return Objects.requireNonNull(change.get());
    }

    /** Changes one lock, in step with other changes. A lock with nothing left in it is removed. */
    @CanIgnoreReturnValue
    ServerLock update(String name, UnaryOperator<ServerLock> edit) {
        Server retired = null;
        ServerLock after;
        synchronized (this) {
            ServerLock before = find(name).orElse(ServerLock.empty(name));
            after = edit.apply(before);
            if (after.equals(before)) {
                return after;
            }
            if (after.codes().findAny().isEmpty()) {
                files.delete(name);
                locks.remove(name);
            } else {
                files.write(after);
                locks.put(name, after);
            }
            if (!Objects.equals(before.pinned(), after.pinned())) {
                retired = servers.remove(name);
            }
        }
        change.getAndSet(new CompletableFuture<>()).complete(null);
        if (retired != null) {
            retired.close();
        }
        return after;
    }

    private void observe(String name, Pin pin, Definitions seen) {
        Map<String, JsonNode> changes = pin.definitions().changesIn(seen);
        if (changes.isEmpty()) {
            return;
        }
        update(name, lock -> {
            if (!pin.equals(lock.pinned())) {
                return lock;
            }
            if (lock.quarantine().size() >= MOST_UNPINNED) {
                changes.keySet().retainAll(pin.definitions().parts().keySet());
            }
            List<String> fresh = changes.keySet().stream()
                    .filter(part -> !lock.quarantine().containsKey(part))
                    .toList();
            if (!fresh.isEmpty()) {
                shared.log()
                        .append(AuditEvent.of("mcp.quarantine").subject(name).detail("parts", fresh));
            }
            return lock.quarantining(changes);
        });
    }

    @Override
    public void close() {
        servers.values().forEach(Server::close);
    }
}
