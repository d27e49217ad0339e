package dev.glovebox.tests.limits;

import static dev.glovebox.api.Sizes.MIB;
import static dev.glovebox.tests.harness.Guests.sh;
import static dev.glovebox.tests.harness.TestDaemon.PATIENCE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.google.common.base.Stopwatch;
import com.google.common.collect.ConcurrentHashMultiset;
import com.google.common.collect.Multiset;
import com.google.common.collect.TreeMultiset;
import com.google.common.math.Quantiles;
import dev.glovebox.api.Durations;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.Isolation;
import dev.glovebox.api.KeySpec;
import dev.glovebox.client.Glovebox;
import dev.glovebox.client.Sandbox;
import dev.glovebox.tests.harness.TestDaemon;
import dev.glovebox.tests.network.Site;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/**
 * Four keys push every limit at once against a daemon with its usual heap, while a fifth runs commands. {@code
 * scripts/limits} runs it, and {@code -Dglovebox.crowd=30s} shortens it.
 */
class Crowd {
    /** In place of a status, for a connection that ended with no answer. */
    static final int CUT = 1;

    private static final Duration LENGTH = Durations.parse(System.getProperty("glovebox.crowd", "5m"));
    private static final List<String> RESOURCES = List.of("heap", "records", "disk", "slots");

    /** Each push rests for up to this long between rounds, or those that hold the budget would starve the others. */
    private static final int LONGEST_REST_MILLIS = 20_000;

    @AutoClose
    private final Site site = new Site((exchange, _) -> {
        Thread.sleep(exchange.getRequestURI().getPath().startsWith("/slow") ? 5000 : 0);
        Site.reply(exchange, 200, "text/plain", new byte[1]);
    });

    @AutoClose
    private final TestDaemon daemon = TestDaemon.builder()
            .longLived()
            .property("glovebox.keyDisk", "2GiB")
            .start();

    private final Map<String, Multiset<Integer>> statuses = new LinkedHashMap<>();
    private final Map<String, Long> peaks = new TreeMap<>();

    @Test
    void aFifthKeyGoesOnAndTheDaemonLivesAndRestarts() throws InterruptedException {
        List<Pusher> pushers = IntStream.range(0, 4)
                .parallel()
                .mapToObj(i -> new Pusher(daemon, "pusher" + i, site.url()))
                .toList();
        String key = daemon.client()
                .keys()
                .create(new KeySpec("fifth", null, "isolation: [gvisor]", null))
                .key();
        try (Glovebox fifth = daemon.client(key)) {
            Sandbox quiet =
                    fifth.sandboxes().create(TestDaemon.spec(Isolation.GVISOR).build());
            sh(quiet, "echo kept >file");
            long pid = daemon.pid();

            List<Double> execs = measure(quiet, push(pushers));
            report(execs);
            assertThat(daemon.pid()).as("the daemon's process").isEqualTo(pid);

            restart("a kill", daemon::kill);
            assertThat(sh(quiet, "cat file")).isEqualTo("kept");
            IntStream.range(0, 4).forEach(i -> daemon.client().keys().remove("pusher" + i));
            restart("a stop", daemon::stop);
            quiet.resume();
            assertThat(sh(quiet, "cat file")).isEqualTo("kept");
            assertThat(daemon.cli("audit", "verify").code()).isZero();

            statuses.forEach((push, seen) ->
                    assertThat(seen.elementSet()).as(push).isNotEmpty().doesNotContain(500));
            assertThat(peaks.get("heap"))
                    .as("the budget's peak, to show that the keys filled it")
                    .isGreaterThan(270 * MIB);
            assertThat(Quantiles.percentiles().index(99).compute(execs))
                    .as("the fifth key's exec at the 99th percentile, in ms")
                    .isLessThan(1000);
        } finally {
            pushers.forEach(Pusher::close);
        }
    }

    private CompletableFuture<?> push(List<Pusher> pushers) {
        Instant end = Instant.now().plus(LENGTH);
        List<CompletableFuture<?>> loops = new ArrayList<>();
        for (Pusher pusher : pushers) {
            pusher.pushes().forEach((name, push) -> {
                Multiset<Integer> seen = statuses.computeIfAbsent(name, _ -> ConcurrentHashMultiset.create());
                var random = new Random(loops.size() * 7919L);
                loops.add(CompletableFuture.runAsync(() -> loop(push, seen, random, end), Thread.ofPlatform()::start));
            });
        }
        return CompletableFuture.allOf(loops.toArray(CompletableFuture[]::new));
    }

    private static void loop(Pusher.Push push, Multiset<Integer> seen, Random random, Instant end) {
        try {
            for (Thread.sleep(random.nextInt(LONGEST_REST_MILLIS));
                    Instant.now().isBefore(end);
                    Thread.sleep(random.nextInt(LONGEST_REST_MILLIS))) {
                try {
                    push.round(seen);
                } catch (GloveboxException e) {
                    seen.add(e.code().httpStatus());
                } catch (IOException | UncheckedIOException | CompletionException _) {
                    seen.add(CUT);
                }
            }
        } catch (Exception e) {
            throw new IllegalStateException(e);
        }
    }

    /** Times commands while the keys push, and then waits for their last rounds. */
    private List<Double> measure(Sandbox quiet, CompletableFuture<?> pushing) throws InterruptedException {
        Instant end = Instant.now().plus(LENGTH);
        var sampling = CompletableFuture.runAsync(
                () -> await().forever().pollInterval(Duration.ofSeconds(2)).until(() -> {
                    RESOURCES.forEach(resource -> peaks.merge(resource, daemon.budgetUsed(resource), Math::max));
                    peaks.merge("resident", (long) daemon.metric("process_resident_memory_bytes"), Math::max);
                    return Instant.now().isAfter(end);
                }),
                Thread.ofPlatform()::start);
        List<Double> execs = new ArrayList<>();
        while (Instant.now().isBefore(end)) {
            Stopwatch watch = Stopwatch.createStarted();
            assertThat(quiet.run("true").exit().code()).isZero();
            execs.add(watch.elapsed().toNanos() / 1e6);
            Thread.sleep(50);
        }
        assertThat(CompletableFuture.allOf(pushing, sampling)).succeedsWithin(PATIENCE.multipliedBy(3));
        return execs;
    }

    private void restart(String how, Runnable end) {
        end.run();
        Stopwatch watch = Stopwatch.createStarted();
        daemon.serve();
        System.out.printf(
                "After %s the daemon answers in %s, with %d sandboxes and %.0f snapshots.%n",
                how, watch, daemon.client().sandboxes().list().size(), daemon.metric("glovebox_snapshots"));
    }

    private void report(List<Double> execs) {
        System.out.println("Push                   Answers by status (0: held open, 1: cut)");
        statuses.forEach((push, seen) -> System.out.printf("%-22s %s%n", push, TreeMultiset.create(seen)));
        peaks.forEach((name, peak) -> System.out.printf(
                "Peak of %s: %,d%s%n",
                name, name.equals("slots") ? peak : peak / MIB, name.equals("slots") ? "" : " MiB"));
        System.out.printf(
                "The fifth key's %d execs, in ms: median %.0f, 99th percentile %.0f, worst %.0f%n",
                execs.size(),
                Quantiles.median().compute(execs),
                Quantiles.percentiles().index(99).compute(execs),
                Collections.max(execs));
    }
}
