package dev.glovebox.mcp.gateway;

import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.ImageInfo;
import dev.glovebox.api.McpServerInfo;
import dev.glovebox.api.McpServerSpec;
import dev.glovebox.api.Principal;
import dev.glovebox.api.Progress;
import dev.glovebox.api.VolumeInfo;
import dev.glovebox.api.VolumeMount;
import dev.glovebox.ledger.AuditEvent;
import dev.glovebox.ledger.Ledger;
import dev.glovebox.ledger.Subscription;
import dev.glovebox.mcp.protocol.ArgumentSchema;
import dev.glovebox.mcp.protocol.Service;
import dev.glovebox.policy.ApprovalSettings;
import dev.glovebox.policy.mcp.Draft;
import dev.glovebox.policy.mcp.Manifest;
import dev.glovebox.runtime.GloveboxRuntime;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import java.time.Clock;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Adds, reviews and serves other people's MCP servers. Their code runs only in sandboxes. */
public final class Gateway implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Gateway.class);
    private static final Duration SWEEP = Duration.ofMinutes(1);

    private final GloveboxRuntime runtime;
    private final Ledger ledger;
    private final Server.Shared shared;
    private final Catalogue catalogue;
    private final Uploads uploads;
    private final Subscription revocations;
    private final ScheduledExecutorService sweeper = Executors.newSingleThreadScheduledExecutor(
            Thread.ofVirtual().name("mcp-sweeper").factory());

    /** Held from an install until its lock is written, so that its image is not taken for an unused one. */
    private final ReentrantLock installing = new ReentrantLock();

    @SuppressWarnings("FutureReturnValueIgnored") // The sweep logs its own failures.
    public Gateway(Path folder, GloveboxRuntime runtime, Clock clock) {
        this.runtime = runtime;
        this.ledger = runtime.ledger();
        this.shared = new Server.Shared(
                runtime,
                new VolumeTurns(runtime.volumes()),
                new Spares(clock),
                new Consent(ledger.approvals()),
                new CallLog(ledger.audit()),
                clock);
        this.catalogue = new Catalogue(new LockFiles(folder), shared);
        this.uploads = new Uploads(folder.resolve("uploads"));
        // Each daemon starts its servers cold once, and so sees their lists afresh.
        Principal owner = Launcher.owner(runtime, Principal.OPERATOR.name());
        runtime.snapshots().list(owner).forEach(snapshot -> runtime.snapshots().remove(owner, snapshot.id()));
        this.revocations = ledger.keys().onRevoke(_ -> Thread.startVirtualThread(this::sweep));
        sweeper.scheduleWithFixedDelay(this::sweep, SWEEP.toSeconds(), SWEEP.toSeconds(), TimeUnit.SECONDS);
    }

    /** Takes the folder of a local server as a tar stream, and returns its SHA-256. */
    public String upload(Principal caller, InputStream tar) throws IOException {
        caller.requireOperator("add an MCP server");
        return uploads.add(tar);
    }

    /** Installs and inspects a server. Clients see nothing of it until its review is accepted. */
    public McpServerInfo propose(Principal caller, McpServerSpec spec, Progress progress) {
        caller.requireOperator("add an MCP server");
        Manifest manifest = Manifest.parse(spec.manifest());
        manifest.tools().forEach((name, rule) -> ArgumentSchema.strict(rule.arguments()));
        installing.lock();
        try {
            removeUnusedImages();
            audit(caller, "mcp.add", manifest.name(), manifest.launch().describe());
            Code code = new Installer(runtime, uploads, manifest, spec, progress).install(this::installed);
            Pin pin = inspect(manifest, spec, code, progress);
            return describe(
                    catalogue.update(manifest.name(), lock -> lock.proposing(pin.equals(lock.pinned()) ? null : pin)));
        } finally {
            try {
                Optional.ofNullable(spec.folder()).ifPresent(uploads::remove);
                removeUnusedImages();
            } finally {
                installing.unlock();
            }
        }
    }

    /** Starts the server with no network, no volumes and placeholders for secrets, and reads its lists. */
    private Pin inspect(Manifest manifest, McpServerSpec spec, Code code, Progress progress) {
        progress.step("Starting the server with no rights, to read its tools");
        List<Definitions> seen = new ArrayList<>();
        Launcher launcher = new Launcher(runtime, shared.turns(), manifest, code, spec.isolation(), seen::add);
        try (Instance instance = launcher.cold(Principal.OPERATOR.name(), List.of(), progress)) {
            Definitions definitions = seen.getLast();
            String text = manifest.draft()
                    ? Draft.complete(
                            spec.manifest(),
                            definitions.all(Definitions.TOOL),
                            shared.log().wantedBy(instance.sandbox.id()))
                    : spec.manifest();
            Manifest.parse(text);
            return new Pin(
                    text,
                    Objects.requireNonNullElse(spec.directory(), "/"),
                    code,
                    instance.sandbox.info().isolation(),
                    instance.upstream.handshake().features(),
                    definitions,
                    definitions.hashes());
        }
    }

    /** Pins what a review showed. It fails if anything has changed since. */
    public McpServerInfo accept(Principal caller, String name, String digest) {
        caller.requireOperator("accept an MCP server");
        ServerLock accepted = catalogue.update(catalogue.get(name).name(), lock -> {
            Pin candidate = lock.candidate();
            if (candidate == null || !candidate.digest().equals(digest)) {
                throw new GloveboxException(
                        ErrorCode.CONFLICT,
                        "That is not what waits for review now. Run `glovebox mcp review %s` again.".formatted(name));
            }
            createVolumes(caller, Manifest.parse(candidate.manifest()));
            audit(caller, "mcp.accept", name, digest);
            return lock.pinning(candidate);
        });
        removeUnusedImages();
        return describe(accepted);
    }

    /** Drops what {@link #propose} found. What is pinned stays, and so does its quarantine. */
    public void reject(Principal caller, String name) {
        caller.requireOperator("reject an MCP server");
        audit(caller, "mcp.reject", catalogue.get(name).name(), null);
        catalogue.update(name, lock -> lock.proposing(null));
        removeUnusedImages();
    }

    /** Removes a server and its image. Its volumes and secrets stay. */
    public void remove(Principal caller, String name) {
        caller.requireOperator("remove an MCP server");
        audit(caller, "mcp.remove", catalogue.get(name).name(), null);
        catalogue.update(name, _ -> ServerLock.empty(name));
        removeUnusedImages();
    }

    public List<McpServerInfo> list(Principal caller) {
        caller.requireOperator("list MCP servers");
        return catalogue.locks().stream().map(this::describe).toList();
    }

    public McpServerInfo get(Principal caller, String name) {
        caller.requireOperator("inspect an MCP server");
        return describe(catalogue.get(name));
    }

    /** Egress rules for what each tool was lately refused, as comments for its manifest. */
    public String suggest(Principal caller, String name) {
        caller.requireOperator("inspect an MCP server");
        return shared.log().wantedByTools(catalogue.get(name).name()).entrySet().stream()
                .map(tool -> Draft.suggestions("in calls of " + tool.getKey(), tool.getValue()))
                .collect(Collectors.joining());
    }

    /** The names of the servers, pinned or not, in order. */
    public List<String> names() {
        return catalogue.locks().stream().map(ServerLock::name).toList();
    }

    /** A pinned server as a caller may use it. The caller has checked that the key may use it at all. */
    public Optional<Service> serving(
            Principal caller, String name, Predicate<String> allowed, ApprovalSettings approvals) {
        return catalogue.server(name).map(server -> server.serving(caller, allowed, approvals));
    }

    /** Completes when a lock has changed. */
    public CompletableFuture<Void> nextChange() {
        return catalogue.nextChange();
    }

    private McpServerInfo describe(ServerLock lock) {
        return Reviews.describe(lock, ledger.secrets()::has);
    }

    private Optional<Code> installed(String image) {
        Set<String> intact = runtime.images().list(Principal.OPERATOR).stream()
                .map(ImageInfo::hash)
                .collect(Collectors.toSet());
        return catalogue.locks().stream()
                .flatMap(ServerLock::codes)
                .filter(code -> code.image().equals(image) && intact.contains(code.hash()))
                .findAny();
    }

    private void createVolumes(Principal caller, Manifest manifest) {
        Set<String> known = runtime.volumes().list(caller).stream()
                .map(VolumeInfo::name)
                .collect(Collectors.toCollection(HashSet::new));
        for (VolumeMount mount : manifest.volumes()) {
            if (known.add(mount.name())) {
                runtime.volumes().create(caller, mount.name(), null);
            }
        }
    }

    private void removeUnusedImages() {
        if (!installing.tryLock()) {
            return;
        }
        try {
            Set<String> used = catalogue.locks().stream()
                    .flatMap(ServerLock::codes)
                    .map(Code::image)
                    .collect(Collectors.toSet());
            runtime.images().list(Principal.OPERATOR).stream()
                    .map(ImageInfo::name)
                    .filter(image -> Installer.isImageName(image) && !used.contains(image) && catalogue.isWhole())
                    .forEach(image -> runtime.images().remove(Principal.OPERATOR, image));
        } catch (GloveboxException e) {
            LOG.info("An unused image of an MCP server stays for now: {}", e.getMessage());
        } finally {
            installing.unlock();
        }
    }

    private void audit(Principal caller, String action, String name, @Nullable String what) {
        shared.log()
                .append(AuditEvent.of(action).key(caller.name()).subject(name).detail("what", what));
    }

    private void sweep() {
        try {
            shared.spares().sweep();
            catalogue.running().forEach(server -> server.sweep(ledger.keys()::isLive));
        } catch (RuntimeException e) {
            LOG.warn("Idle MCP sandboxes could not be ended", e);
        }
    }

    @Override
    public void close() {
        revocations.close();
        sweeper.shutdown();
        shared.spares().close();
        catalogue.close();
    }
}
