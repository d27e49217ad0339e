package dev.glovebox.bench;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/** Prints Markdown, and remembers whether a target was missed. */
final class BenchReport {
    private static final int WARM_UP = 30;
    private static final int FEWEST_SAMPLES = 3;

    private final int samples;
    private boolean missed;

    BenchReport(int samples) {
        this.samples = samples;
    }

    void table(String title) {
        print("%n| %s | Samples | Median | 99th | Baseline | Median | 99th | Ratio | Target |", title);
        print("|---|--:|--:|--:|---|--:|--:|--:|---|");
    }

    /** A row and its baseline take turns, so that both meet the same noise. */
    void measure(Row row) throws Exception {
        int count = Math.max(FEWEST_SAMPLES, samples / row.cost());
        List<Duration> measured = new ArrayList<>();
        List<Duration> baseline = new ArrayList<>();
        try (var owned = new Row.Owned()) {
            Row.Pair pair = row.setUp().prepare(owned);
            for (int turn = -Math.ceilDiv(WARM_UP, row.cost()); turn < count; turn++) {
                Duration one = pair.measured().sample();
                Duration other = pair.baseline().sample();
                if (turn >= 0) {
                    measured.add(one);
                    baseline.add(other);
                }
            }
        }
        double median = millis(measured, 50);
        double itsMedian = millis(baseline, 50);
        Target target = row.target();
        print(
                "| %s | %d | %.1f | %.1f | %s | %.1f | %.1f | %.2f | %s |",
                row.name(),
                count,
                median,
                millis(measured, 99),
                row.baseline(),
                itsMedian,
                millis(baseline, 99),
                median / itsMedian,
                target.text().isEmpty()
                        ? ""
                        : verdict(target.text(), target.holds().test(median, itsMedian)));
    }

    String verdict(String target, boolean met) {
        missed |= !met;
        return target + (met ? ": met" : ": MISSED");
    }

    boolean missed() {
        return missed;
    }

    @SuppressWarnings("AnnotateFormatMethod") // The annotation is not on the class path of a run.
    static void print(String format, Object... values) {
        System.out.println(String.format(Locale.ROOT, format, values));
    }

    /** A percentile, by nearest rank. */
    static double millis(List<Duration> samples, int percent) {
        List<Duration> sorted = samples.stream().sorted().toList();
        return sorted.get(Math.ceilDiv(percent * sorted.size(), 100) - 1).toNanos() / 1e6;
    }

    /** The median of a few runs, in milliseconds. */
    static double median(int runs, Row.Work work) throws Exception {
        List<Duration> taken = new ArrayList<>();
        for (int run = 0; run < runs; run++) {
            taken.add(Row.time(work));
        }
        return millis(taken, 50);
    }
}
