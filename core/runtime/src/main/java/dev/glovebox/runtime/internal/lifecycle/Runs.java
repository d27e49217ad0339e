package dev.glovebox.runtime.internal.lifecycle;

import com.google.common.collect.Comparators;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.glovebox.api.Exit;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.Principal;
import dev.glovebox.api.SandboxState;
import dev.glovebox.channel.Guest;
import dev.glovebox.ledger.AuditEvent;
import dev.glovebox.ledger.Ledger;
import dev.glovebox.ledger.budget.Charge;
import dev.glovebox.ledger.budget.Resource;
import dev.glovebox.ledger.trail.Unended;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * The commands and cells that have a start in the audit trail and no end yet. Each gets one end, from whichever comes
 * first: its reader, a question to the guest, or the end of the sandbox's processes. The last needs nothing of the guest.
 */
public final class Runs {
    public static final String COMMAND = "command.start";
    public static final String CELL = "code.run";

    private static final long HEAP_OF_RUN = 1024;
    private static final Duration ASK_EVERY = Duration.ofSeconds(1);

    /** A reader sees its command's end itself, unless it has stalled. */
    private static final Duration ASK_EVERY_IF_READ = Duration.ofSeconds(30);

    /** How long a slow guest may hold up a removal, a pause or a timer. A later answer still counts. */
    private static final Duration PATIENCE = Duration.ofSeconds(2);

    private final Ledger ledger;
    private final Deadlines deadlines;
    private final Clock clock;

    /** By sandbox. No set is empty. */
    private final Map<String, Set<Run>> open = new ConcurrentHashMap<>();

    /** The questions that guests have not answered yet. */
    private final Map<GuestSession, CompletableFuture<Boolean>> asking = new ConcurrentHashMap<>();

    /** Takes over the last daemon's runs, and ends those that it cannot follow. */
    Runs(Ledger ledger, Deadlines deadlines, SandboxRegistry registry, Clock clock) {
        this.ledger = ledger;
        this.deadlines = deadlines;
        this.clock = clock;
        Map<String, SandboxState> states =
                registry.records().collect(Collectors.toMap(SandboxRecord::id, SandboxRecord::state));
        for (String action : List.of(COMMAND, CELL)) {
            for (Unended start : ledger.audit().unended(action)) {
                Charge charge = ledger.budgets()
                        .ofKey(Objects.requireNonNullElse(start.payer(), Principal.OPERATOR.id()))
                        .charge(Resource.HEAP, "A command");
                charge.force(HEAP_OF_RUN);
                Run run = add(start, charge);
                run.read = false;
                SandboxState state = states.get(start.sandbox());
                if (state == null || state == SandboxState.LOST) {
                    run.end(state == null ? Ending.REMOVED : Ending.LOST);
                } else if (start.pid() == null) {
                    run.end(Ending.unknown("The daemon ended while it waited for the guest."));
                }
            }
        }
    }

    /** Records a start. Whoever gets the run must either end it or give it a process id. */
    public Run begin(Principal caller, AuditEvent start) {
        Charge charge = ledger.budgets().of(caller).take(Resource.HEAP, HEAP_OF_RUN, "One more command or cell");
        try {
            return add(ledger.audit().begin(start), charge);
        } catch (RuntimeException e) {
            charge.close();
            throw e;
        }
    }

    private Run add(Unended start, Charge charge) {
        var run = new Run(start, charge);
        open.compute(run.sandbox, (_, old) -> {
            Set<Run> runs = old == null ? ConcurrentHashMap.newKeySet() : old;
            runs.add(run);
            return runs;
        });
        return run;
    }

    private Set<Run> of(String sandbox) {
        return open.getOrDefault(sandbox, Set.of());
    }

    /** Ends all of a sandbox's runs, since its processes are gone. */
    void endAll(String sandbox, Ending ending) {
        of(sandbox).forEach(run -> run.end(ending));
    }

    /** Whether it is time to {@link #collect}. */
    public boolean isDue(SandboxEntry entry, Instant now) {
        GuestSession session = entry.session();
        return session != null
                && !asking.containsKey(session)
                && of(entry.id()).stream().anyMatch(run -> run.pid != null && run.isDue(now))
                && !session.isSuspended();
    }

    /** Asks the guest which commands have ended, if there are any to ask about. True if none is left. */
    @CanIgnoreReturnValue
    public boolean collect(SandboxEntry entry) {
        GuestSession session = entry.session();
        List<Run> commands =
                of(entry.id()).stream().filter(run -> run.pid != null).toList();
        if (session != null && !commands.isEmpty() && !session.isSuspended()) {
            var mine = new CompletableFuture<Boolean>();
            CompletableFuture<Boolean> earlier = asking.putIfAbsent(session, mine);
            if (earlier == null) {
                Thread.startVirtualThread(() -> {
                    try {
                        ask(session.guest, commands);
                    } finally {
                        asking.remove(session);
                        mine.complete(true);
                    }
                });
            }
            Objects.requireNonNullElse(earlier, mine)
                    .copy()
                    .completeOnTimeout(false, PATIENCE.toMillis(), TimeUnit.MILLISECONDS)
                    .join();
        }
        return of(entry.id()).isEmpty();
    }

    private void ask(Guest guest, List<Run> commands) {
        Instant asked = clock.instant();
        commands.forEach(run -> run.askedAt = asked);
        Map<Integer, Guest.Outcome> outcomes;
        try {
            outcomes = guest.outcomes();
        } catch (GloveboxException _) {
            return; // They stay open, for the next question or the end of the sandbox.
        }
        for (Run run : commands) {
            Guest.Outcome outcome = outcomes.get(run.pid);
            if (outcome == null) {
                run.end(Ending.unknown("The guest no longer lists it."));
            } else if (outcome.exit() == null) {
                run.seenAt = asked;
            } else {
                // The guest's clock only places the end between two times that the host knows.
                Instant now = clock.instant();
                Instant told = Objects.requireNonNullElse(outcome.endedAt(), now);
                run.end(Ending.of(outcome.exit()), Comparators.min(now, Comparators.max(run.seenAt, told)));
            }
        }
    }

    /** One command or cell. Any thread may use it. */
    public final class Run {
        private final Unended start;
        private final String sandbox;
        private final Charge charge;
        private final AtomicBoolean ended = new AtomicBoolean();
        private volatile @Nullable Integer pid;
        private volatile boolean read = true;
        private volatile Instant askedAt;

        /** When it last ran, as far as the host knows. */
        private volatile Instant seenAt;

        private Run(Unended start, Charge charge) {
            this.start = start;
            this.sandbox = String.valueOf(start.sandbox());
            this.charge = charge;
            pid = start.pid();
            askedAt = seenAt = Instant.ofEpochMilli(start.time());
        }

        /** From now on the guest can be asked about it. An earlier command with this id ends, and loses its deadline. */
        public void started(int process, boolean detached) {
            of(sandbox).stream()
                    .filter(other -> Objects.equals(other.pid, process))
                    .forEach(other -> other.end(Ending.unknown("The guest gave its process id to another command.")));
            deadlines.cancel(sandbox, process);
            pid = process;
            read = !detached;
            ledger.audit().setPid(start, process);
            if (detached) {
                ledger.audit().flush();
            }
        }

        /** Its reader has gone, and the command may run on. */
        public void leave() {
            read = false;
        }

        private boolean isDue(Instant now) {
            return !askedAt.plus(read ? ASK_EVERY_IF_READ : ASK_EVERY).isAfter(now);
        }

        /** Records its end, unless it has one. */
        public void end(Ending ending) {
            end(ending, clock.instant());
        }

        private void end(Ending told, Instant at) {
            if (ended.getAndSet(true)) {
                return;
            }
            Integer process = pid;
            Ending ending = process != null && deadlines.hasPassed(sandbox, process) ? Ending.of(Exit.TIMED_OUT) : told;
            ledger.audit()
                    .appendLater(AuditEvent.endOf(start, start.action().equals(CELL) ? "code.end" : "command.end")
                            .detail("reason", ending.reason())
                            .detail("exit", ending.exit())
                            .detail("cause", ending.cause())
                            .detail("pid", process)
                            .detail("millis", Math.max(0, at.toEpochMilli() - start.time())));
            open.computeIfPresent(sandbox, (_, runs) -> runs.remove(this) && runs.isEmpty() ? null : runs);
            charge.close();
        }
    }
}
