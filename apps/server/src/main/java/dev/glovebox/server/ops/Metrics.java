package dev.glovebox.server.ops;

import static dev.glovebox.api.Principal.OPERATOR;

import com.google.common.base.Suppliers;
import dev.glovebox.api.Isolation;
import dev.glovebox.api.SandboxInfo;
import dev.glovebox.api.SandboxState;
import dev.glovebox.client.wire.Json;
import dev.glovebox.client.wire.Version;
import dev.glovebox.ledger.AuditTrail;
import dev.glovebox.ledger.budget.Budgets;
import dev.glovebox.ledger.budget.Resource;
import dev.glovebox.runtime.GloveboxRuntime;
import dev.glovebox.server.http.Access;
import dev.glovebox.server.http.Routes;
import dev.glovebox.server.http.WebServer;
import io.prometheus.metrics.core.metrics.Counter;
import io.prometheus.metrics.core.metrics.CounterWithCallback;
import io.prometheus.metrics.core.metrics.GaugeWithCallback;
import io.prometheus.metrics.core.metrics.Histogram;
import io.prometheus.metrics.expositionformats.PrometheusTextFormatWriter;
import io.prometheus.metrics.instrumentation.jvm.JvmMemoryMetrics;
import io.prometheus.metrics.instrumentation.jvm.ProcessMetrics;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Supplier;
import java.util.function.ToLongFunction;

/** The daemon's figures, for Prometheus. No label holds anything that a caller or a guest chose. */
public final class Metrics implements WebServer.Observer {
    /** Disk use is cached, since measuring it walks the whole home. */
    private static final Duration DISK_USE_LASTS = Duration.ofMinutes(5);

    private final GloveboxRuntime runtime;

    private final Counter calls = Counter.builder()
            .name("glovebox_http_requests_total")
            .help("Calls that were answered.")
            .labelNames("route", "status")
            .withoutExemplars()
            .build();

    private final Histogram durations = Histogram.builder()
            .name("glovebox_http_request_duration_seconds")
            .help("Time to the end of the answer, which for a stream is all of it.")
            .labelNames("route")
            .classicOnly()
            .classicUpperBounds(0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 60)
            .withoutExemplars()
            .build();

    /** Made at the first scrape, so that a daemon that nobody watches does not pay for it. */
    private final Supplier<PrometheusRegistry> registry = Suppliers.memoize(this::register);

    public Metrics(GloveboxRuntime runtime) {
        this.runtime = runtime;
    }

    public void declare(Routes routes) {
        routes.get("/metrics", Access.MONITOR, "Read the metrics, in Prometheus's text format")
                .returnsBytes(
                        PrometheusTextFormatWriter.CONTENT_TYPE,
                        (_, out) -> PrometheusTextFormatWriter.create()
                                .write(out, registry.get().scrape()));
    }

    @Override
    public void answered(String route, int status, Duration took) {
        calls.labelValues(route, Integer.toString(status)).inc();
        durations.labelValues(route).observe(took.toNanos() / 1e9);
    }

    private PrometheusRegistry register() {
        var all = new PrometheusRegistry();
        all.register(calls);
        all.register(durations);
        ProcessMetrics.builder().register(all);
        JvmMemoryMetrics.builder().register(all);

        Supplier<Map<String, Long>> diskUse = Suppliers.memoizeWithExpiration(runtime::diskUse, DISK_USE_LASTS);
        gauge("glovebox_version", "Always 1.", "version")
                .callback(it -> it.call(1, Version.current()))
                .register(all);
        gauge("glovebox_sandboxes", "Sandboxes.", "isolation", "state")
                .callback(this::countSandboxes)
                .register(all);
        gauge("glovebox_sandboxes_unsaved", "Sandboxes whose latest timed snapshot or recovery point failed.")
                .callback(it -> it.call((double) runtime.sandboxes().list(OPERATOR, Map.of()).stream()
                        .filter(sandbox -> sandbox.saveFailure() != null)
                        .count()))
                .register(all);
        gauge("glovebox_snapshots", "Snapshots.")
                .callback(it -> it.call(runtime.snapshots().list(OPERATOR).size()))
                .register(all);
        gauge("glovebox_approvals_pending", "Approvals that wait for a decision.")
                .callback(it ->
                        it.call(runtime.ledger().approvals().pending(OPERATOR).size()))
                .register(all);
        gauge("glovebox_disk_free_bytes", "Free space on the home's file system.")
                .callback(it -> it.call((double) runtime.home().toFile().getUsableSpace()))
                .register(all);
        gauge("glovebox_disk_used_bytes", "What each part of the home takes, up to five minutes ago.", "part")
                .callback(it -> diskUse.get().forEach((part, bytes) -> it.call(bytes.doubleValue(), part)))
                .register(all);
        Budgets budgets = runtime.ledger().budgets();
        gauge("glovebox_budget_used", "What all keys hold of the daemon's budget, in bytes or slots.", "resource")
                .callback(it -> eachResource(it, budgets::used))
                .register(all);
        gauge("glovebox_budget_limit", "The daemon's budget, in bytes or slots.", "resource")
                .callback(it -> eachResource(it, budgets::limit))
                .register(all);
        AuditTrail audit = runtime.ledger().audit();
        CounterWithCallback.builder()
                .name("glovebox_audit_records_total")
                .help("Audit records that were written: commands, requests, tool calls and the rest.")
                .labelNames("action", "verdict")
                .callback(it -> audit.written()
                        .forEach((kind, count) -> it.call(
                                count.doubleValue(),
                                kind.action(),
                                Objects.requireNonNullElse(kind.verdict(), "none"))))
                .register(all);
        CounterWithCallback.builder()
                .name("glovebox_audit_failures_total")
                .help("Audit records that could not be written. Their actions were refused.")
                .callback(it -> it.call((double) audit.failed()))
                .register(all);
        return all;
    }

    private static void eachResource(GaugeWithCallback.Callback gauge, ToLongFunction<Resource> amount) {
        for (Resource resource : Resource.values()) {
            gauge.call((double) amount.applyAsLong(resource), Json.name(resource));
        }
    }

    private void countSandboxes(GaugeWithCallback.Callback gauge) {
        List<SandboxInfo> sandboxes = runtime.sandboxes().list(OPERATOR, Map.of());
        for (Isolation level : Isolation.values()) {
            for (SandboxState state : SandboxState.values()) {
                long count = sandboxes.stream()
                        .filter(it -> it.isolation() == level && it.state() == state)
                        .count();
                gauge.call((double) count, level.toString(), Json.name(state));
            }
        }
    }

    private static GaugeWithCallback.Builder gauge(String name, String help, String... labels) {
        return GaugeWithCallback.builder().name(name).help(help).labelNames(labels);
    }
}
