package dev.glovebox.runtime.lifecycle;

import static dev.glovebox.ledger.budget.Resource.DISK;
import static dev.glovebox.ledger.budget.Resource.RECORDS;
import static dev.glovebox.runtime.fake.Calls.write;
import static dev.glovebox.runtime.fake.Checks.failure;
import static dev.glovebox.runtime.fake.FakeRuntime.spec;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.Principal;
import dev.glovebox.api.SandboxState;
import dev.glovebox.ledger.budget.Budget;
import dev.glovebox.ledger.budget.Charge;
import dev.glovebox.ledger.budget.Resource;
import dev.glovebox.runtime.Sandbox;
import dev.glovebox.runtime.fake.FakeRuntime;
import dev.glovebox.runtime.fake.Operation;
import java.io.File;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Sandboxes and snapshots draw on their key's budget for as long as they are stored. */
class StoredBudgetTest {
    private static final Map<String, String> LARGE = Map.of("A", "a".repeat(100_000));

    @AutoClose
    private final FakeRuntime fake = new FakeRuntime();

    private final Principal agent = fake.agent("bot", "");

    private Budget budget() {
        return fake.runtime().ledger().budgets().of(agent);
    }

    private Charge leave(Resource resource, long room) {
        Charge rest = budget().charge(resource, "The test");
        rest.force(budget().limit(resource) - budget().used(resource) - room);
        return rest;
    }

    @Test
    void recordsAddUpAndAreCountedAgainAfterARestart() {
        Sandbox first = fake.create(agent, spec().env(LARGE));
        long used = budget().used(RECORDS);
        assertThat(used).isGreaterThan(100_000);

        try (Charge _ = leave(RECORDS, 50_000)) {
            assertThat(failure(ErrorCode.QUOTA_EXCEEDED, () -> fake.create(agent, spec().labels(LARGE))))
                    .contains("memory for records");
            failure(ErrorCode.QUOTA_EXCEEDED, () -> first.setPolicy("#" + "x".repeat(10_000)));
            assertThat(first.policy()).isEmpty();
            fake.create(agent, spec()).remove();
            fake.create(fake.agent("other", ""), spec().labels(LARGE));
        }
        fake.restart();

        assertThat(budget().used(RECORDS)).isEqualTo(used);
        fake.sandbox(first.id()).remove();
        assertThat(budget().used(RECORDS)).isZero();
    }

    @Test
    void aFailedStartHoldsNothing() {
        fake.hooks().failNext(Operation.START);

        failure(ErrorCode.ENGINE_FAILED, () -> fake.create(agent, spec()));

        assertThat(budget().used(RECORDS)).isZero();
    }

    @Test
    void aSnapshotsVariablesAreInItsManifestAlone() {
        Sandbox sandbox = fake.create(agent, spec().env(LARGE).workdir("/opt"));
        String snapshot = sandbox.snapshot(null).id();
        sandbox.remove();
        fake.restart();

        assertThat(fake.runtime().home().resolve("records/snapshots").toFile().listFiles())
                .singleElement()
                .extracting(File::length)
                .satisfies(length -> assertThat(length).isLessThan(2000));
        assertThat(fake.create(agent, spec().from(snapshot).filesOnly(true))
                        .info()
                        .workdir())
                .isEqualTo("/opt");
        assertThat(budget().used(RECORDS)).isGreaterThan(100_000);
    }

    @Test
    void filesThatSnapshotsShareCountOnceUntilTheLastIsRemoved() {
        Sandbox sandbox = fake.create(agent, spec());
        write(sandbox, "/tmp/large", "x".repeat(1_000_000));
        sandbox.pause();
        long paused = budget().used(DISK);
        String copy = sandbox.snapshot(null).id();
        assertThat(budget().used(DISK)).isGreaterThan(1_000_000).isLessThan(paused + 100_000);

        sandbox.remove();
        fake.restart();
        assertThat(budget().used(DISK)).isGreaterThan(1_000_000);

        fake.runtime().snapshots().remove(agent, copy);
        assertThat(budget().used(DISK)).isLessThan(100_000);
    }

    @Test
    void aKeyPastItsDiskStartsNothingNewAndLosesNoWork() {
        Sandbox sandbox = fake.create(agent, spec());
        try (Charge _ = leave(DISK, 100_000)) {
            write(sandbox, "/tmp/large", "x".repeat(1_000_000));
            sandbox.pause();
            assertThat(sandbox.info().state()).isEqualTo(SandboxState.PAUSED);

            assertThat(failure(ErrorCode.QUOTA_EXCEEDED, () -> fake.create(agent, spec())))
                    .contains("of disk");
            fake.create(fake.agent("other", ""), spec());
            sandbox.remove();
            fake.create(agent, spec());
        }
    }
}
