package dev.glovebox.runtime.internal.interpreter;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glovebox.api.CodeContext;
import dev.glovebox.api.CodeEvent;
import dev.glovebox.api.CodeResult;
import dev.glovebox.api.CodeRun;
import dev.glovebox.api.CodeSpec;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.Ids;
import dev.glovebox.api.Interpreter;
import dev.glovebox.api.Language;
import dev.glovebox.api.Principal;
import dev.glovebox.api.Sizes;
import dev.glovebox.api.support.Errors;
import dev.glovebox.ledger.budget.Resource;
import dev.glovebox.runtime.internal.access.RuntimeAudit;
import dev.glovebox.runtime.internal.access.Validation;
import dev.glovebox.runtime.internal.lifecycle.Ending;
import dev.glovebox.runtime.internal.lifecycle.GuestLease;
import dev.glovebox.runtime.internal.lifecycle.Lifecycle;
import dev.glovebox.runtime.internal.lifecycle.Runs;
import dev.glovebox.runtime.internal.lifecycle.SandboxEntry;
import dev.glovebox.runtime.internal.lifecycle.Schedule;
import dev.glovebox.runtime.internal.machine.ReseedHooks;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/** A sandbox's interpreter, as one caller uses it. All of the interpreter's state is in the guest. */
public final class GuestInterpreter implements Interpreter {
    private static final long LONGEST_CODE = Sizes.MIB;

    private final Lifecycle lifecycle;
    private final RuntimeAudit audit;
    private final SandboxEntry entry;
    private final Principal caller;

    public GuestInterpreter(Lifecycle lifecycle, RuntimeAudit audit, SandboxEntry entry, Principal caller) {
        this.lifecycle = lifecycle;
        this.audit = audit;
        this.entry = entry;
        this.caller = caller;
    }

    @Override
    public CodeRun start(CodeSpec spec) {
        check(spec);
        Language language = Objects.requireNonNullElse(spec.language(), Language.PYTHON);
        String context =
                Objects.requireNonNullElse(spec.context(), language.name().toLowerCase(Locale.ROOT));
        Duration timeout = spec.timeout();
        Map<String, @Nullable Object> request = request("run", context);
        request.put("code", spec.code());
        request.put("env", Validation.pairs("variable", spec.env()));
        request.put("seconds", timeout == null ? null : timeout.toMillis() / 1000.0);
        return lifecycle.lease(entry, caller).handOver(lease -> {
            if (!entry.cellPermits().tryAcquire()) {
                throw Errors.overQuota("%d cells run or wait in this sandbox already. Wait for one to end."
                        .formatted(SandboxEntry.MOST_CELLS));
            }
            InterpreterConnection link = null;
            Runs.Run run = null;
            try {
                run = lifecycle
                        .runs()
                        .begin(
                                caller,
                                RuntimeAudit.event(caller, Runs.CELL, entry.id(), spec.code())
                                        .detail("context", context));
                link = connect(lease);
                request.put("defaults", ReseedHooks.addTo(lease.defaults().env(), List.of()));
                link.ask(request);
                // The guest interrupts the cell. The host's own limit is for a guest that does not.
                link.giveUpAfter(timeout == null ? null : timeout.plus(InterpreterConnection.PATIENCE));
                return new Cell(lease, link, run);
            } catch (RuntimeException e) {
                if (run != null) {
                    run.end(Ending.ofFailedStart(e));
                }
                release(lease, link);
                throw e;
            }
        });
    }

    private void release(GuestLease lease, @Nullable InterpreterConnection link) {
        if (link != null) {
            link.close();
        }
        entry.cellPermits().release();
        lease.close();
    }

    private static void check(CodeSpec spec) {
        Schedule.checkTimeout("cell", spec.timeout());
        if (spec.code().getBytes(UTF_8).length > LONGEST_CODE) {
            throw Errors.tooLarge("A cell takes up to %s of code. Write data to a file, and read that."
                    .formatted(Sizes.format(LONGEST_CODE)));
        }
    }

    @Override
    public CodeContext createContext(Language language, @Nullable String workdir) {
        var context = new CodeContext(
                Ids.next(),
                language,
                entry.record().defaults().overriddenBy(null, workdir, Map.of()).workdir());
        Map<String, @Nullable Object> request = request("create", context.id());
        request.put("language", language);
        request.put("workdir", context.workdir());
        change("create", context.id(), request);
        return context;
    }

    @Override
    public List<CodeContext> contexts() {
        try (GuestLease lease = lifecycle.lease(entry, caller);
                InterpreterConnection link = connect(lease)) {
            return link.ask(Map.of("do", "list")).checkedContexts();
        }
    }

    @Override
    public void interrupt(String context) {
        change("interrupt", context, request("interrupt", context));
    }

    @Override
    public void restart(String context) {
        change("restart", context, request("restart", context));
    }

    @Override
    public void remove(String context) {
        change("remove", context, request("remove", context));
    }

    private static Map<String, @Nullable Object> request(String verb, String context) {
        return new HashMap<>(Map.of("do", verb, "context", Validation.name("a context", context)));
    }

    private void change(String verb, String context, Map<String, @Nullable Object> request) {
        try (GuestLease lease = lifecycle.lease(entry, caller)) {
            audit.record(caller, "context." + verb, entry.id(), context);
            try (InterpreterConnection link = connect(lease)) {
                request.put("defaults", ReseedHooks.addTo(lease.defaults().env(), List.of()));
                link.ask(request).checkedContexts();
            }
        }
    }

    private InterpreterConnection connect(GuestLease lease) {
        entry.activity().markCommandRun();
        return new InterpreterConnection(
                InterpreterInstaller.connect(entry, lease.guest(), lease.defaults()),
                lifecycle.budgetOf(caller).charge(Resource.HEAP, "A cell's output"));
    }

    private final class Cell implements CodeRun {
        private final GuestLease lease;
        private final InterpreterConnection link;
        private final Runs.Run run;
        private final AtomicBoolean released = new AtomicBoolean();

        /** Written by the thread that reads the events. */
        private volatile CodeEvent.@Nullable Ended ended;

        Cell(GuestLease lease, InterpreterConnection link, Runs.Run run) {
            this.run = run;
            this.lease = lease;
            this.link = link;
        }

        @Override
        public CodeEvent next() {
            CodeEvent last = ended;
            if (last != null) {
                return last;
            }
            try {
                CodeEvent event = link.read().event();
                if (event instanceof CodeEvent.Ended end) {
                    ended = end;
                    run.end(Ending.ofCell(end.error()));
                    link.hangUp();
                    releaseOnce();
                }
                return event;
            } catch (GloveboxException e) {
                run.end(Ending.ofFailedCell(e));
                close();
                throw e;
            }
        }

        @Override
        public CodeResult result() {
            link.keepMessages();
            return CodeResult.of(this);
        }

        @Override
        public void close() {
            run.end(Ending.interrupted("Its caller hung up."));
            try {
                if (!released.get()) {
                    link.giveUpAfter(Duration.ofSeconds(5));
                    link.writeLast(Map.of("do", "interrupt"));
                }
            } catch (GloveboxException e) {
                // The connection is gone, so the cell cannot be interrupted.
            } finally {
                link.close();
                releaseOnce();
            }
        }

        private void releaseOnce() {
            if (!released.getAndSet(true)) {
                release(lease, null);
            }
        }
    }
}
