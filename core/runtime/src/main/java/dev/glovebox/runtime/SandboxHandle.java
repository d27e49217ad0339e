package dev.glovebox.runtime;

import dev.glovebox.api.Change;
import dev.glovebox.api.Command;
import dev.glovebox.api.CommandSpec;
import dev.glovebox.api.Duplex;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.Exit;
import dev.glovebox.api.FileWatch;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.GuestFiles;
import dev.glovebox.api.Interpreter;
import dev.glovebox.api.Principal;
import dev.glovebox.api.ProcessInfo;
import dev.glovebox.api.Replay;
import dev.glovebox.api.Role;
import dev.glovebox.api.SandboxInfo;
import dev.glovebox.api.SnapshotInfo;
import dev.glovebox.api.Usage;
import dev.glovebox.policy.decision.Judge;
import java.io.InputStream;
import java.io.OutputStream;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** A sandbox in the hands of one caller. */
final class SandboxHandle implements Sandbox {
    private static final Pattern PLAIN_WORD = Pattern.compile("[\\w@%+=:,./-]+");

    private final Parts parts;
    private final Box box;
    private final Principal caller;

    SandboxHandle(Parts parts, Box box, Principal caller) {
        this.parts = parts;
        this.box = box;
        this.caller = caller;
    }

    @Override
    public String id() {
        return box.id();
    }

    @Override
    public SandboxInfo info() {
        return box.record.info();
    }

    @Override
    public Usage usage() {
        Live live = box.live;
        return live == null ? new Usage(Duration.ZERO, 0, 0) : live.machine.usage();
    }

    @Override
    public Command exec(CommandSpec spec) {
        Duration timeout = spec.timeout();
        Schedule.checkTimeout("command", timeout);
        return open().handOver(call -> {
            CommandDefaults as = call.defaults().overriddenBy(spec.user(), spec.workdir(), spec.env());
            parts.trail()
                    .record(Trail.event(caller, "command.start", commandLine(spec.argv()))
                            .sandbox(id())
                            .detail("user", as.user())
                            .detail("workdir", as.workdir()));
            box.ranCommand = true;
            Command command = call.live.guest.start(
                    spec.withUser(as.user()).withWorkdir(as.workdir()).withEnv(as.env()));
            parts.deadlines().cancel(id(), command.pid());
            if (timeout != null) {
                parts.deadlines().set(id(), command.pid(), timeout);
                if (spec.detached()) {
                    parts.deadlines().store(id());
                }
            }
            return new TimedCommand(command, call, id(), parts.deadlines());
        });
    }

    /** The arguments as a shell would need them, so that the trail shows where each one ends. */
    private static String commandLine(List<String> argv) {
        return argv.stream()
                .map(word -> PLAIN_WORD.matcher(word).matches() ? word : "'" + word.replace("'", "'\\''") + "'")
                .collect(Collectors.joining(" "));
    }

    @Override
    public Command attach(int pid, Replay replay) {
        return open().handOver(
                        call -> new TimedCommand(call.live.guest.attach(pid, replay), call, id(), parts.deadlines()));
    }

    @Override
    public List<ProcessInfo> processes() {
        try (Call call = open()) {
            return call.live.guest.processes().stream()
                    .map(process -> parts.deadlines().hasPassed(id(), process.pid())
                            ? new ProcessInfo(
                                    process.pid(), process.argv(), process.user(), process.startedAt(), Exit.TIMED_OUT)
                            : process)
                    .toList();
        }
    }

    @Override
    public void signal(int pid, int number) {
        try (Call call = open()) {
            parts.trail().record(caller, "command.signal", id(), "signal %d to process %d".formatted(number, pid));
            call.live.guest.signal(pid, number);
        }
    }

    @Override
    public GuestFiles files(@Nullable String user) {
        return AuditedFiles.checked(parts, box, caller, orOwn(user));
    }

    @Override
    public GuestFiles uncheckedFiles(@Nullable String user, Map<String, String> attributes) {
        return AuditedFiles.unchecked(parts, box, caller, orOwn(user), Map.copyOf(attributes));
    }

    private String orOwn(@Nullable String user) {
        return Objects.requireNonNullElse(user, box.record.defaults().user());
    }

    @Override
    public FileWatch watch(@Nullable String user, String path, boolean recursive) {
        try (Call call = open()) {
            return call.live.guest.watch(orOwn(user), box.record.defaults().workdir(), path, recursive);
        }
    }

    @Override
    public Interpreter interpreter() {
        return new GuestInterpreter(parts, box, caller);
    }

    @Override
    public Duplex connect(int port) {
        return open().handOver(call -> {
            Duplex connection = call.live.guest.connect(port);
            return new Duplex() {
                @Override
                public InputStream input() {
                    return connection.input();
                }

                @Override
                public OutputStream output() {
                    return connection.output();
                }

                @Override
                public void close() {
                    connection.close();
                    call.close();
                }
            };
        });
    }

    private Call open() {
        return Call.open(parts, box, caller);
    }

    @Override
    public boolean pause() {
        return parts.lifecycle().pause(box, caller, Status.PauseCause.REQUEST);
    }

    @Override
    public boolean resume() {
        return box.locked(() -> box.record.status().pausedBy() == Status.PauseCause.FILES_ONLY
                ? resumeFiles()
                : parts.lifecycle().resume(box, caller));
    }

    @Override
    public boolean pauseFiles() {
        return parts.lifecycle().pause(box, caller, Status.PauseCause.FILES_ONLY);
    }

    @Override
    public boolean pausedAtExpiry() {
        return box.record.status().pausedBy() == Status.PauseCause.EXPIRY;
    }

    @Override
    public boolean resumeFiles() {
        return Reboot.of(parts, box, caller);
    }

    @Override
    public boolean previewsOpen() {
        return Rules.of(parts.ledger(), box.record).judge().previewsOpen();
    }

    @Override
    public SnapshotInfo snapshot(@Nullable String name) {
        return parts.captures().take(box, caller, SnapshotRecord.Kind.MANUAL, name);
    }

    @Override
    public List<Sandbox> fork(int count) {
        return handles(new Forks(parts, box, caller, count).allOrNone());
    }

    @Override
    public List<Sandbox> fork(int count, Consumer<GloveboxException> onFailure) {
        return handles(new Forks(parts, box, caller, count).asManyAsStart(onFailure));
    }

    private List<Sandbox> handles(List<Box> forks) {
        return forks.stream()
                .<Sandbox>map(fork -> new SandboxHandle(parts, fork, caller))
                .toList();
    }

    @Override
    public void rollback(String snapshot) {
        try (SnapshotStore.Held held = parts.snapshots().hold(caller, snapshot)) {
            parts.lifecycle().rollback(box, caller, held);
        }
    }

    @Override
    public void markBaseline() {
        parts.captures().markBaseline(box, caller);
    }

    @Override
    public List<Change> diff(@Nullable String since, @Nullable String until) {
        return new Diffs(parts, box, caller).changes(since, until);
    }

    @Override
    public void patch(@Nullable String since, @Nullable String until, OutputStream patch) {
        new Diffs(parts, box, caller).patch(since, until, patch);
    }

    @Override
    public void extend(Duration more) {
        Schedule.checked("The extension", more);
        box.change(() -> {
            Instant end = box.record.schedule().expiresAt();
            if (end == null) {
                throw new GloveboxException(
                        ErrorCode.CONFLICT,
                        "Sandbox %s has no lifetime to extend: it runs until it is paused or removed.".formatted(id()));
            }
            Instant now = parts.clock().instant();
            expireAt((end.isAfter(now) ? end : now).plus(more));
        });
    }

    @Override
    public void expireAfter(Duration lifetime) {
        Schedule.checked("A lifetime", lifetime);
        box.change(() -> expireAt(parts.clock().instant().plus(lifetime)));
    }

    private void expireAt(Instant end) {
        Instant now = parts.clock().instant();
        Schedule old = box.record.schedule();
        Schedule schedule = (old.hasExpired(now) || old.lifetime() == null ? old.restartedAt(now) : old).endingAt(end);
        Rules.of(parts.ledger(), box.record).require(schedule);
        parts.trail().record(caller, "sandbox.extend", id(), "until " + end);
        parts.registry().save(box, box.record.with(schedule));
    }

    @Override
    public String policy() {
        return Objects.requireNonNullElse(box.record.policy().text(), "");
    }

    @Override
    public void setPolicy(@Nullable String policy) {
        var own = new SandboxRecord.OwnPolicy(policy, caller.role() == Role.OPERATOR);
        box.change(() -> {
            if (box.record.policy().byOperator() && !own.byOperator()) {
                throw new GloveboxException(
                        ErrorCode.FORBIDDEN, "The operator set this sandbox's policy. Ask the operator to change it.");
            }
            Rules rules = Rules.of(parts.ledger(), box.record.owner(), own);
            rules.levels(List.of(box.record.shape().isolation()));
            Judge judge = rules.judge();
            parts.egress().check(judge);
            parts.trail()
                    .record(Trail.event(caller, "policy.set", "").sandbox(id()).policy(judge.digest()));
            parts.registry().save(box, box.record.with(own));
            if (box.live != null) {
                box.running().apply(judge);
            }
        });
    }

    @Override
    public void remove() {
        parts.lifecycle().remove(box, caller, "on request");
    }
}
