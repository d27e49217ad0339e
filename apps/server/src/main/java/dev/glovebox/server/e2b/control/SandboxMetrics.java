package dev.glovebox.server.e2b.control;

import com.google.common.collect.Sets;
import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glovebox.api.Principal;
import dev.glovebox.api.SandboxInfo;
import dev.glovebox.api.SandboxState;
import dev.glovebox.api.Usage;
import dev.glovebox.ledger.budget.Budgets;
import dev.glovebox.ledger.budget.Charge;
import dev.glovebox.ledger.budget.Resource;
import dev.glovebox.runtime.Sandbox;
import dev.glovebox.runtime.Sandboxes;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Recent samples of the CPU, memory and disk use of sandboxes that were made through E2B's API. */
public final class SandboxMetrics implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(SandboxMetrics.class);
    private static final Duration EVERY = Duration.ofSeconds(5);
    private static final int KEPT = 360;
    private static final int METRIC_HEAP = 112;

    private record Metric(
            Instant timestamp,
            long timestampUnix,
            int cpuCount,
            double cpuUsedPct,
            long memUsed,
            long memTotal,
            long memCache,
            long diskUsed,
            long diskTotal) {}

    private final Sandboxes sandboxes;
    private final Budgets budgets;
    private final Clock clock;
    private final Map<String, History> histories = new ConcurrentHashMap<>();
    private final ScheduledExecutorService timer = Executors.newSingleThreadScheduledExecutor(
            Thread.ofVirtual().name("e2b-metrics").factory());

    public SandboxMetrics(Sandboxes sandboxes, Budgets budgets, Clock clock) {
        this.budgets = budgets;
        this.sandboxes = sandboxes;
        this.clock = clock;
        var _ = timer.scheduleWithFixedDelay(this::sampleAll, EVERY.toSeconds(), EVERY.toSeconds(), TimeUnit.SECONDS);
    }

    /** The samples between two times in Unix seconds. Asking takes a sample, so a running sandbox always has one. */
    List<?> of(Sandbox sandbox, @Nullable Long start, @Nullable Long end) {
        return sample(sandbox).all().stream()
                .filter(it -> (start == null || it.timestampUnix >= start) && (end == null || it.timestampUnix <= end))
                .toList();
    }

    private void sampleAll() {
        List<SandboxInfo> all = sandboxes.list(Principal.OPERATOR, Map.of());
        Set<String> ids = all.stream().map(SandboxInfo::id).collect(Collectors.toSet());
        for (String gone : Sets.difference(histories.keySet(), ids).immutableCopy()) {
            Optional.ofNullable(histories.remove(gone)).ifPresent(history -> history.charge.close());
        }
        for (SandboxInfo info : all) {
            try {
                if (info.labels().containsKey(E2bSettings.LABEL)) {
                    sample(sandboxes.asOwner(info.id()));
                }
            } catch (RuntimeException e) {
                LOG.debug("Sandbox {} or its key ended before it was measured", info.id(), e);
            }
        }
    }

    private History sample(Sandbox sandbox) {
        SandboxInfo info = sandbox.info();
        History history = histories.computeIfAbsent(
                info.id(),
                _ -> new History(info.createdAt(), budgets.of(sandbox.caller()).charge(Resource.HEAP, "Metrics")));
        if (info.state() == SandboxState.RUNNING) {
            history.add(info, sandbox.usage(), clock.instant());
        }
        return history;
    }

    @Override
    public void close() {
        timer.close();
    }

    private static final class History {
        final Charge charge;

        @GuardedBy("this")
        private final Queue<Metric> metrics = new ArrayDeque<>();

        @GuardedBy("this")
        private Instant last;

        @GuardedBy("this")
        private Duration cpuTime = Duration.ZERO;

        History(Instant start, Charge charge) {
            this.charge = charge;
            last = start;
        }

        synchronized List<Metric> all() {
            return List.copyOf(metrics);
        }

        synchronized void add(SandboxInfo info, Usage usage, Instant now) {
            long elapsed = Math.max(1, Duration.between(last, now).toMillis());
            if (elapsed < 1000 && !metrics.isEmpty()) {
                return;
            }
            double share = (double) usage.cpuTime().minus(cpuTime).toMillis() / elapsed / info.cpus();
            if (metrics.size() == KEPT || !charge.addIfSpare(METRIC_HEAP)) {
                metrics.poll();
            }
            metrics.add(new Metric(
                    now.truncatedTo(ChronoUnit.SECONDS),
                    now.getEpochSecond(),
                    info.cpus(),
                    Math.round(Math.clamp(share, 0, 1) * 10_000) / 100.0,
                    Math.min(usage.memory(), info.memory()),
                    info.memory(),
                    0,
                    Math.min(usage.disk(), info.disk()),
                    info.disk()));
            last = now;
            cpuTime = usage.cpuTime();
        }
    }
}
