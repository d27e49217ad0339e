package dev.glovebox.bench;

import dev.glovebox.api.Isolation;
import dev.glovebox.api.LevelReport;
import dev.glovebox.client.Glovebox;
import java.nio.file.Path;
import java.util.Iterator;
import java.util.List;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Runs what its pattern matches. A row goes by {@code LEVEL: NAME}. */
public final class Bench {
    private static final Path COLD_HOME = BenchHost.SCRATCH.resolve("cold");

    private final BenchReport report;
    private final Predicate<String> chosen;

    private Bench(BenchReport report, Predicate<String> chosen) {
        this.report = report;
        this.chosen = chosen;
    }

    public static void main(String[] arguments) throws Exception {
        int samples = 100;
        String pattern = "";
        for (Iterator<String> words = List.of(arguments).iterator(); words.hasNext(); ) {
            String word = words.next();
            if (word.equals("--samples")) {
                samples = Integer.parseInt(words.next());
            } else {
                pattern = word;
            }
        }
        var report = new BenchReport(samples);
        try (Glovebox pooled = Glovebox.connect();
                Glovebox cold = Glovebox.builder().home(COLD_HOME).build()) {
            new Bench(report, Pattern.compile(pattern).asPredicate()).run(pooled, cold);
        }
        System.exit(report.missed() ? 1 : 0);
    }

    /** The second daemon keeps no machines ready, so that each start is a whole one. */
    private void run(Glovebox pooled, Glovebox cold) throws Exception {
        BenchReport.print(
                "%s, %d CPUs, Linux %s. Times are in milliseconds.",
                BenchHost.field("cpuinfo", "model name"),
                Runtime.getRuntime().availableProcessors(),
                System.getProperty("os.version"));
        for (LevelReport level : cold.daemon().doctor(System.err::println).levels()) {
            if (level.usable()) {
                run(new Subject(pooled, level.isolation()), new Subject(cold, level.isolation()));
            } else {
                System.err.println(level.isolation() + " is left out: " + level.detail());
            }
        }
        if (chosen.test("audit records")) {
            Scale.auditRecords();
        }
    }

    private void run(Subject pooled, Subject cold) throws Exception {
        Predicate<String> wanted = name -> chosen.test(cold.level() + ": " + name);
        List<Row> rows = Stream.of(
                        StartRows.of(pooled, cold),
                        ChannelRows.of(cold),
                        StateRows.of(cold),
                        NetworkRows.of(cold),
                        McpRows.of(pooled),
                        AgentRows.of(pooled),
                        Durability.rows(cold))
                .flatMap(List::stream)
                .filter(row -> wanted.test(row.name()))
                .toList();
        if (!rows.isEmpty()) {
            report.table("`" + cold.level() + "`");
        }
        for (Row row : rows) {
            report.measure(row);
        }
        if (wanted.test("second snapshot")) {
            StateRows.secondSnapshot(cold);
        }
        if (cold.level() == Isolation.GVISOR && wanted.test("recovery points")) {
            Durability.recoveryPoints(cold, COLD_HOME);
        }
        if (wanted.test("memory during a download")) {
            NetworkRows.memory(cold, report);
        }
        if (wanted.test("idle daemon")) {
            Scale.idleDaemon(cold, report);
        }
        if (cold.level() != Isolation.EMULATED && wanted.test("200 sandboxes")) {
            Scale.sandboxes(cold, report);
        }
    }
}
