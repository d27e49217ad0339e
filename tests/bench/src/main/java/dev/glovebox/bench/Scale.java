package dev.glovebox.bench;

import dev.glovebox.api.AuditFilter;
import dev.glovebox.api.Principal;
import dev.glovebox.api.Sizes;
import dev.glovebox.client.Sandbox;
import dev.glovebox.ledger.AuditEvent;
import dev.glovebox.ledger.AuditTrail;
import dev.glovebox.ledger.Ledger;
import java.lang.management.ManagementFactory;
import java.time.Clock;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.Executors;

/** How costs grow with the number of sandboxes and of audit records. */
final class Scale {
    private static final Duration SETTLING = Duration.ofSeconds(15);
    private static final Duration IDLING = Duration.ofSeconds(10);
    private static final int WRITERS = 200;

    private Scale() {}

    static void idleDaemon(Subject subject, BenchReport report) throws Exception {
        long pid = subject.pid();
        Thread.sleep(SETTLING);
        double resident = BenchHost.mebibytes(pid, "VmRSS");
        BenchReport.print(
                "%nThe idle daemon holds %.0f MiB (%s).", resident, report.verdict("under 200", resident < 200));
    }

    static void sandboxes(Subject subject, BenchReport report) throws Exception {
        BenchReport.print(
                "%n| Idle sandboxes | Create | First `exec` | List | Share of a core | MiB each | Daemon's MiB |");
        BenchReport.print("|--:|--:|--:|--:|--:|--:|--:|");
        long pid = subject.pid();
        List<Sandbox> all = new ArrayList<>();
        try (var owned = new Row.Owned()) {
            for (int count : List.of(20, 200)) {
                double create = BenchReport.median(count - all.size(), () -> all.add(owned.add(subject.create())));
                Thread.sleep(SETTLING);
                // Asking about the sandboxes is work for the daemon, so it lies outside the daemon's own span.
                Duration before = cpuTime(all).plus(cpuTime(pid));
                Duration waited = Row.time(() -> Thread.sleep(IDLING));
                Duration used = cpuTime(pid).plus(cpuTime(all)).minus(before);
                double share = 100.0 * used.toNanos() / waited.toNanos();
                double daemon = BenchHost.mebibytes(pid, "VmRSS");
                double each = all.stream()
                                .mapToDouble(sandbox -> sandbox.usage().memory())
                                .sum()
                        / count
                        / Sizes.MIB;
                Iterator<Sandbox> next = all.iterator();
                BenchReport.print(
                        "| %d | %.0f | %.1f | %.1f | %.1f%% (%s) | %.0f (%s) | %.0f (%s) |",
                        count,
                        create,
                        BenchReport.median(count, () -> Subject.awaitFirstOutput(next.next())),
                        BenchReport.median(
                                21,
                                () -> Row.require(
                                        subject.client().sandboxes().list().size() == count, "Some are gone")),
                        share,
                        report.verdict("under 10", share < 10),
                        each,
                        report.verdict("under 30", each < 30),
                        daemon,
                        report.verdict("under 512", daemon < 512));
            }
        }
    }

    private static Duration cpuTime(long pid) {
        return ProcessHandle.of(pid).orElseThrow().info().totalCpuDuration().orElseThrow();
    }

    private static Duration cpuTime(List<Sandbox> sandboxes) {
        return sandboxes.stream().map(sandbox -> sandbox.usage().cpuTime()).reduce(Duration.ZERO, Duration::plus);
    }

    static void auditRecords() throws Exception {
        BenchReport.print(
                "%n| Audit records | Append | A sandbox's newest 100 | Verify, for each 1,000 | Heap in MiB |");
        BenchReport.print("|--:|--:|--:|--:|--:|");
        try (Ledger ledger = Ledger.open(BenchHost.newFolder(), Clock.systemUTC())) {
            AuditTrail trail = ledger.audit();
            AuditFilter one = AuditFilter.ALL.withSandbox("s0");
            int written = 0;
            for (int count : List.of(100_000, 1_000_000)) {
                fill(trail, count - written);
                written = count;
                double append = BenchReport.median(101, () -> trail.append(AuditEvent.of("command.start")));
                double page = BenchReport.median(
                        101,
                        () -> Row.require(
                                trail.before(Principal.OPERATOR, one, Long.MAX_VALUE, 100)
                                                .records()
                                                .size()
                                        == 100,
                                "A page is short"));
                double verify = BenchReport.median(
                        1, () -> Row.require(trail.verify(Principal.OPERATOR).intact(), "The trail is broken"));
                System.gc();
                long heap =
                        ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed();
                BenchReport.print(
                        "| %,d | %.2f | %.2f | %.1f | %d |",
                        count, append, page, verify * 1000 / count, heap / Sizes.MIB);
            }
        }
    }

    private static void fill(AuditTrail trail, int count) {
        try (var writers = Executors.newVirtualThreadPerTaskExecutor()) {
            for (int writer = 0; writer < WRITERS; writer++) {
                String sandbox = "s" + writer;
                writers.execute(() -> {
                    for (int i = 0; i < count / WRITERS; i++) {
                        trail.append(AuditEvent.of(AuditEvent.REQUEST)
                                .sandbox(sandbox)
                                .subject("GET https://example.com/" + i));
                    }
                });
            }
        }
    }
}
