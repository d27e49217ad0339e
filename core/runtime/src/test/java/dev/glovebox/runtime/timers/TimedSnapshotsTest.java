package dev.glovebox.runtime.timers;

import static dev.glovebox.runtime.fake.Calls.read;
import static dev.glovebox.runtime.fake.Calls.write;
import static dev.glovebox.runtime.fake.FakeRuntime.spec;
import static java.time.Duration.ofHours;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import dev.glovebox.api.AuditFilter;
import dev.glovebox.api.AuditRecord;
import dev.glovebox.api.SnapshotInfo;
import dev.glovebox.runtime.Sandbox;
import dev.glovebox.runtime.fake.FakeRuntime;
import dev.glovebox.runtime.fake.Operation;
import java.time.Duration;
import java.time.Instant;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class TimedSnapshotsTest {
    private static final Duration MINUTE = ofMinutes(1);

    @AutoClose
    private final FakeRuntime fake = new FakeRuntime();

    private final Sandbox sandbox = fake.create(spec().snapshotEvery(MINUTE).keepSnapshots(2));

    @Test
    void onlyTheNewestTimedSnapshotsAreKept() {
        Instant start = fake.clock().instant();
        sandbox.snapshot(null);

        for (int halves = 0; halves < 9; halves++) {
            fake.advance(ofSeconds(30));
        }

        assertThat(fake.snapshots())
                .extracting(SnapshotInfo::createdAt, SnapshotInfo::automatic)
                .containsExactly(
                        tuple(start, false),
                        tuple(start.plus(ofMinutes(3)), true),
                        tuple(start.plus(ofMinutes(4)), true));
        assertThat(fake.snapshotFolders()).hasSize(3);
    }

    @Test
    void eachSandboxKeepsItsOwn() {
        Sandbox fork = sandbox.fork(1).getFirst();

        for (int minutes = 0; minutes < 3; minutes++) {
            fake.advance(MINUTE);
        }

        assertThat(fake.snapshots())
                .extracting(SnapshotInfo::sandbox)
                .containsExactlyInAnyOrder(sandbox.id(), sandbox.id(), fork.id(), fork.id());
    }

    @Test
    void noneIsTakenOfAPausedSandbox() {
        sandbox.pause();

        fake.advance(ofHours(1));

        assertThat(fake.snapshots()).isEmpty();
    }

    @Test
    void aFailureIsShownAndTriedAgainWithABackOffAndTheTrailNamesOnlySnapshotsThatExist() {
        fake.hooks().failNext(Operation.CAPTURE);
        fake.hooks().failNext(Operation.CAPTURE);

        fake.advance(MINUTE);
        assertThat(fake.sandboxes().getFirst().saveFailure()).contains("timed snapshot", "made CAPTURE fail");
        fake.advance(ofSeconds(10));
        fake.advance(ofSeconds(19));
        assertThat(fake.hooks().count(Operation.CAPTURE)).isEqualTo(2);
        fake.advance(ofSeconds(1));

        assertThat(sandbox.info().saveFailure()).isNull();
        assertThat(fake.audit(AuditFilter.ALL.withAction("snapshot.fail"))).hasSize(2);
        assertThat(fake.audit(AuditFilter.ALL.withAction("snapshot.create")))
                .extracting(AuditRecord::subject)
                .containsExactly(fake.snapshots().getFirst().id());
    }

    @Test
    void afterAFailureTheNextOneIsStillTakenAndALostSandboxResumesFromIt() {
        fake.hooks().failNext(Operation.CAPTURE);
        fake.advance(MINUTE);
        assertThat(fake.snapshots()).isEmpty();

        write(sandbox, "note", "saved");
        fake.advance(MINUTE);
        fake.killEngine(sandbox, "it crashed");
        sandbox.resume();

        assertThat(read(sandbox, "note")).isEqualTo("saved");
    }
}
