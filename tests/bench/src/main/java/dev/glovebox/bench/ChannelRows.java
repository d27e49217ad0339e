package dev.glovebox.bench;

import dev.glovebox.api.Command;
import dev.glovebox.api.CommandEvent;
import dev.glovebox.api.GuestFiles;
import dev.glovebox.api.Sizes;
import dev.glovebox.client.Sandbox;
import dev.glovebox.ledger.AuditEvent;
import dev.glovebox.ledger.Ledger;
import java.io.InputStream;
import java.time.Clock;
import java.time.Duration;
import java.util.List;
import org.apache.commons.io.input.NullInputStream;

/** What the API adds to the bare channel. */
final class ChannelRows {
    private static final String FILE = "/var/tmp/large";
    private static final String BARE = "the bare channel";

    private ChannelRows() {}

    static List<Row> of(Subject subject) {
        Target copying = subject.onGvisor(Target.speedOfAtLeast(0.7));
        return List.of(
                new Row(
                        "Warm `exec` of `true`",
                        BARE + " and an audit commit",
                        subject.onGvisor(Target.atMost(1.25)),
                        1,
                        owned -> exec(subject, owned)),
                new Row("Copy 1 GiB in", BARE, copying, 30, owned -> copy(subject, owned, ChannelRows::copyIn)),
                new Row("Copy 1 GiB out", BARE, copying, 30, owned -> copy(subject, owned, ChannelRows::copyOut)));
    }

    /** A sampler of the least that an audit record costs: one append to a trail that nothing else uses. */
    static Row.Sampler auditCommit(Row.Owned owned) throws Exception {
        Ledger ledger = owned.add(Ledger.open(BenchHost.newFolder(), Clock.systemUTC()));
        return () -> Row.time(
                () -> ledger.audit().append(AuditEvent.of("command.start").subject("true")));
    }

    private static Row.Pair exec(Subject subject, Row.Owned owned) throws Exception {
        Sandbox sandbox = owned.add(subject.create());
        BareMachine bare = owned.add(new BareMachine(subject.level()));
        Row.Sampler commit = auditCommit(owned);
        return new Row.Pair(
                () -> Row.time(() -> awaitEnd(sandbox.exec(Subject.TRUE))),
                () -> commit.sample().plus(Row.time(() -> awaitEnd(bare.guest().start(Subject.TRUE)))));
    }

    private static void awaitEnd(Command command) {
        try (command) {
            Row.require(
                    command.next() instanceof CommandEvent.Ended end
                            && end.exit().code() == 0,
                    "true failed");
        }
    }

    private interface Copy {
        Row.Sampler on(GuestFiles files);
    }

    private static Row.Pair copy(Subject subject, Row.Owned owned, Copy copy) {
        Sandbox sandbox = owned.add(subject.create(subject.spec().disk(BareMachine.DISK)));
        BareMachine bare = owned.add(new BareMachine(subject.level()));
        return new Row.Pair(copy.on(sandbox.files()), copy.on(bare.guest().files(null, null)));
    }

    private static Row.Sampler copyIn(GuestFiles files) {
        return () -> {
            Duration taken = Row.time(() -> files.write(FILE, new NullInputStream(Sizes.GIB)));
            files.remove(FILE);
            return taken;
        };
    }

    private static Row.Sampler copyOut(GuestFiles files) {
        files.write(FILE, new NullInputStream(Sizes.GIB));
        byte[] sink = new byte[256 * 1024];
        return () -> Row.time(() -> {
            long total = 0;
            try (InputStream in = files.read(FILE)) {
                for (int count = in.read(sink); count >= 0; count = in.read(sink)) {
                    total += count;
                }
            }
            Row.require(total == Sizes.GIB, "The copy is cut short");
        });
    }
}
