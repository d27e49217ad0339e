package dev.glovebox.server.api;

import dev.glovebox.api.Command;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.Principal;
import dev.glovebox.api.Replay;
import dev.glovebox.api.SandboxInfo;
import dev.glovebox.api.SandboxSpec;
import dev.glovebox.api.SandboxState;
import dev.glovebox.api.support.DurableFiles;
import dev.glovebox.api.support.Errors;
import dev.glovebox.client.wire.Json;
import dev.glovebox.client.wire.Wire;
import dev.glovebox.runtime.Sandbox;
import dev.glovebox.runtime.Sandboxes;
import dev.glovebox.server.http.Access;
import dev.glovebox.server.http.CommandStreams;
import dev.glovebox.server.http.EventStream;
import dev.glovebox.server.http.RouteCall;
import dev.glovebox.server.http.Routes;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Sandboxes that last as long as a caller's connection, or as one of their commands. Each has a file in the home, so
 * that the next daemon finishes the job if this one is killed.
 */
public final class TemporarySandboxes implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(TemporarySandboxes.class);
    private static final Duration RETRY = Duration.ofSeconds(5);
    private static final int FORMAT = 1;

    /** A marker file's content: the command whose end removes the sandbox, or null if its caller holds it. */
    record Mark(int format, @Nullable Integer pid) {}

    private final Sandboxes sandboxes;
    private final Path folder;
    private final Map<String, Sandbox> held = new ConcurrentHashMap<>();
    private final Map<String, Integer> awaited = new ConcurrentHashMap<>();
    private final Map<String, Command> attachments = new ConcurrentHashMap<>();

    public TemporarySandboxes(Sandboxes sandboxes, Path home) {
        this.sandboxes = sandboxes;
        this.folder = home.resolve("temporary");
    }

    public void declare(Routes routes) {
        routes.post("/temporary-sandboxes", Access.AGENT, "Start a sandbox that lasts as long as this connection")
                .body(SandboxSpec.class)
                .streams(Map.of("progress", String.class, "result", SandboxInfo.class), this::hold);
        routes.post("/sandboxes/{id}/keep", Access.AGENT, "Keep a temporary sandbox, for good or until a command ends")
                .body(Wire.Keep.class)
                .returnsNothing(this::keep);
    }

    /** Removes, or goes on waiting for, the temporary sandboxes that the previous daemon left. */
    public void recover() throws IOException {
        Files.createDirectories(folder);
        try (var marks = Files.newDirectoryStream(folder, "[a-z0-9]*")) {
            for (Path file : marks) {
                String id = file.getFileName().toString();
                byte[] text = Files.readAllBytes(file);
                Integer pid =
                        text.length == 0 ? null : Json.read(text, Mark.class).pid();
                if (pid == null) {
                    remove(id, () -> sandboxes.get(Principal.OPERATOR, id));
                } else {
                    markThrowaway(id);
                    removeAfter(id, pid);
                }
            }
        }
    }

    private void markThrowaway(String id) {
        try {
            sandboxes.get(Principal.OPERATOR, id).setThrowaway(true);
        } catch (GloveboxException e) {
            LOG.debug("The temporary sandbox {} is gone", id, e);
        }
    }

    private void hold(RouteCall call, EventStream events) throws IOException {
        Sandbox sandbox = sandboxes.create(call.caller(), call.body(SandboxSpec.class), events.progress());
        sandbox.setThrowaway(true);
        held.put(sandbox.id(), sandbox);
        try {
            Files.createFile(folder.resolve(sandbox.id()));
            events.send("result", sandbox.info());
            while (held.containsKey(sandbox.id()) && !events.awaitGone(RETRY)) {}
        } finally {
            release(sandbox.id());
        }
    }

    private void keep(RouteCall call) throws IOException {
        Sandbox sandbox = call.sandbox(sandboxes);
        Integer pid = call.body(Wire.Keep.class).untilEndOf();
        String id = sandbox.id();
        if (!held.containsKey(id) && !awaited.containsKey(id)) {
            throw Errors.conflict("Sandbox %s is not a temporary one.".formatted(id));
        }
        if (pid == null) {
            Files.deleteIfExists(folder.resolve(id));
            DurableFiles.sync(folder); // A marker that came back after a power cut would remove the sandbox.
            awaited.remove(id);
            sandbox.setThrowaway(false);
        } else {
            DurableFiles.replace(folder.resolve(id), Json.write(new Mark(FORMAT, pid)));
            removeAfter(id, pid);
        }
        held.remove(id);
    }

    private void release(String id) {
        Sandbox sandbox = held.remove(id);
        if (sandbox != null) {
            remove(id, () -> sandbox);
        }
    }

    /** One thread waits for each sandbox, however often the command is changed. */
    private void removeAfter(String id, int newPid) {
        if (awaited.put(id, newPid) != null) {
            Optional.ofNullable(attachments.get(id)).ifPresent(Command::close);
            return;
        }
        Thread.startVirtualThread(() -> {
            try {
                for (Integer pid; (pid = awaited.get(id)) != null; Thread.sleep(RETRY)) {
                    if (hasEnded(id, pid) && awaited.remove(id, pid)) {
                        remove(id, () -> handle(id));
                        return;
                    }
                }
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
            }
        });
    }

    /** Waits for the command to end. False if the sandbox is not running, since it may still be resumed. */
    private boolean hasEnded(String id, int pid) {
        try {
            Sandbox sandbox = handle(id);
            if (sandbox.info().state() != SandboxState.RUNNING) {
                return false;
            }
            try (Command command = sandbox.attach(pid, Replay.NEW)) {
                attachments.put(id, command);
                if (!Objects.equals(awaited.get(id), pid)) {
                    return false;
                }
                CommandStreams.awaitEnd(command);
                return true;
            } finally {
                attachments.remove(id);
            }
        } catch (GloveboxException e) {
            return e.code() == ErrorCode.SANDBOX_NOT_FOUND || e.code() == ErrorCode.PROCESS_NOT_FOUND;
        }
    }

    /** The owner pays for the wait, which may outlast its key. */
    private Sandbox handle(String id) {
        try {
            return sandboxes.asOwner(id);
        } catch (GloveboxException _) {
            return sandboxes.get(Principal.OPERATOR, id);
        }
    }

    private void remove(String id, Supplier<Sandbox> sandbox) {
        try {
            try {
                sandbox.get().discard();
            } catch (GloveboxException e) {
                if (e.code() != ErrorCode.SANDBOX_NOT_FOUND) {
                    throw e;
                }
            }
            Files.deleteIfExists(folder.resolve(id));
        } catch (IOException | GloveboxException e) {
            LOG.warn("Could not remove the temporary sandbox {}. The next start tries again.", id, e);
        }
    }

    /** Removes the sandboxes that callers hold, since no connection outlasts the daemon. */
    public void removeHeld() {
        List.copyOf(held.keySet()).forEach(this::release);
    }

    @Override
    public void close() {
        awaited.clear();
    }
}
