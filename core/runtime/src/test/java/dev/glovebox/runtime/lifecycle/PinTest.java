package dev.glovebox.runtime.lifecycle;

import static dev.glovebox.runtime.fake.Calls.write;
import static dev.glovebox.runtime.fake.Checks.failure;
import static dev.glovebox.runtime.fake.FakeRuntime.spec;
import static java.time.Duration.ofMinutes;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glovebox.api.Change;
import dev.glovebox.api.DiffSpec;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.runtime.Sandbox;
import dev.glovebox.runtime.fake.FakeRuntime;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class PinTest {
    @AutoClose
    private final FakeRuntime fake = new FakeRuntime();

    private final Sandbox sandbox = fake.create(fake.agent("alice", "{}"), spec());

    /** The latest capture is also kept as the recovery point. */
    private void replaceRecoveryPoint() {
        var _ = sandbox.diff(null, null);
    }

    @Test
    void aPinKeepsOneMomentForAnHourAndIsNeverListed() {
        write(sandbox, "/tmp/early", "1");
        String pin = sandbox.pin().id();
        write(sandbox, "/tmp/late", "2");
        replaceRecoveryPoint();
        fake.advance(ofMinutes(59));

        assertThat(sandbox.diff(DiffSpec.between(null, pin).withPaths("/tmp")))
                .containsExactly(new Change("/tmp/early", Change.Kind.ADDED));
        assertThat(fake.snapshots()).isEmpty();

        fake.advance(ofMinutes(1));
        assertThat(fake.snapshotFolders()).doesNotContain(pin);
        failure(ErrorCode.SNAPSHOT_NOT_FOUND, () -> sandbox.diff(null, pin));
    }

    @Test
    void aCallerKeepsItsLastThreeAndPushesOutNobodyElses() {
        String operators = fake.sandbox(sandbox.id()).pin().id();
        List<String> own = Stream.generate(() -> sandbox.pin().id()).limit(4).toList();

        assertThat(fake.snapshotFolders())
                .contains(operators)
                .containsAll(own.subList(1, 4))
                .doesNotContain(own.getFirst());
    }

    @Test
    void aPinEndsWithTheDaemonAndWithItsSandbox() {
        String first = sandbox.pin().id();
        replaceRecoveryPoint();
        fake.restart();
        assertThat(fake.snapshotFolders()).doesNotContain(first);

        Sandbox again = fake.sandbox(sandbox.id());
        String second = again.pin().id();
        assertThat(fake.snapshotFolders()).contains(second);
        again.remove();
        assertThat(fake.snapshotFolders()).isEmpty();
    }
}
