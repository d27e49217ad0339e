package dev.glovebox.bench;

import dev.glovebox.api.Isolation;
import dev.glovebox.api.Sizes;
import dev.glovebox.client.Sandbox;
import dev.glovebox.client.TemporarySandbox;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/** What the proxy costs. Every server is on the loopback. */
final class NetworkRows {
    private static final long DOWNLOAD = 100 * Sizes.MIB;
    private static final int REQUESTS = 1000;
    private static final int MOST_GROWTH_MIB = 32;

    private NetworkRows() {}

    static List<Row> of(Subject subject) {
        List<Row> rows = new ArrayList<>();
        rows.add(new Row(
                "HTTPS download of 100 MiB",
                "the same in a tunnel",
                Target.speedOfAtLeast(subject.level() == Isolation.GVISOR ? 0.7 : 0.5),
                10,
                owned -> {
                    Sandbox sandbox = withSite(subject, owned);
                    return new Row.Pair(
                            () -> curl(sandbox, "proxied", DOWNLOAD, 1), () -> curl(sandbox, "tunnelled", DOWNLOAD, 1));
                }));
        rows.add(new Row(
                "HTTPS, each of 1,000 small requests",
                "the same in a tunnel, and an audit commit",
                subject.onGvisor(Target.moreByAtMost(2)),
                20,
                owned -> {
                    Sandbox sandbox = withSite(subject, owned);
                    Row.Sampler commit = ChannelRows.auditCommit(owned);
                    return new Row.Pair(
                            () -> curl(sandbox, "proxied", 100, REQUESTS).dividedBy(REQUESTS), () -> {
                                Duration all = curl(sandbox, "tunnelled", 100, REQUESTS);
                                for (int i = 0; i < REQUESTS; i++) {
                                    all = all.plus(commit.sample());
                                }
                                return all.dividedBy(REQUESTS);
                            });
                }));
        if (subject.level() == Isolation.GVISOR) {
            rows.add(new Row(
                    "`npm install` and a test run",
                    "the same under bare runsc",
                    Target.atMost(1.2),
                    20,
                    owned -> npm(subject, owned.add(new NpmRegistry()))));
        }
        return rows;
    }

    static void memory(Subject subject, BenchReport report) throws Exception {
        try (var owned = new Row.Owned()) {
            Sandbox sandbox = withSite(subject, owned);
            double small = peakDuring(subject.pid(), () -> curl(sandbox, "proxied", DOWNLOAD, 1));
            double large = peakDuring(subject.pid(), () -> curl(sandbox, "proxied", Sizes.GIB, 1));
            BenchReport.print(
                    "%nThe daemon peaks at %.0f MiB for a download of 100 MiB, and at %.0f MiB for 1 GiB (%s).",
                    small,
                    large,
                    report.verdict("at most " + MOST_GROWTH_MIB + " MiB more", large - small <= MOST_GROWTH_MIB));
        }
    }

    private static double peakDuring(long pid, Row.Work work) throws Exception {
        Files.writeString(Path.of("/proc/" + pid, "clear_refs"), "5"); // Resets the peak.
        work.run();
        return BenchHost.mebibytes(pid, "VmHWM");
    }

    private static Sandbox withSite(Subject subject, Row.Owned owned) throws Exception {
        TlsSite site = owned.add(new TlsSite(BenchHost.newFolder()));
        Sandbox sandbox =
                owned.add(subject.create(subject.spec().policy("""
                egress:
                  - {host: proxied.bench.test, upstream: 'https://127.0.0.1:%1$d', ca: '%2$s'}
                  - {host: tunnelled.bench.test, upstream: 'tcp://127.0.0.1:%1$d', tunnel: true}
                """.formatted(site.port(), site.certificate()))));
        sandbox.files().writeText("ca.pem", Files.readString(site.certificate()));
        Subject.sh(sandbox, "cat /run/glovebox/ca.pem >>ca.pem");
        return sandbox;
    }

    private static Duration curl(Sandbox sandbox, String way, long size, int count) throws Exception {
        String curl =
                "curl -sSf --cacert ca.pem -o /dev/null -w '%%{stderr}%%{size_download}\\n' 'https://%s.bench.test/%d?[1-%d]' 2>&1"
                        .formatted(way, size, count);
        return Row.time(() -> Row.require(
                Subject.sh(sandbox, curl).equals((size + "\n").repeat(count)), "curl did not get everything"));
    }

    /** Each sample starts a sandbox, so that npm's cache is empty. */
    private static Row.Pair npm(Subject subject, NpmRegistry registry) throws Exception {
        String policy = "egress: [{host: npm.bench.test, upstream: '%s'}]".formatted(registry.url());
        var bare = new BareRunsc("host", "sh", "-ec", NpmRegistry.installAndTest(registry.url()));
        return new Row.Pair(
                () -> Row.time(() -> {
                    try (TemporarySandbox sandbox =
                            subject.create(subject.spec().policy(policy))) {
                        Subject.sh(sandbox, NpmRegistry.installAndTest("http://npm.bench.test"));
                    }
                }),
                bare::run);
    }
}
