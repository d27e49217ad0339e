package dev.glovebox.runtime.lifecycle;

import static dev.glovebox.api.ErrorCode.INVALID_ARGUMENT;
import static dev.glovebox.api.ErrorCode.QUOTA_EXCEEDED;
import static dev.glovebox.api.ErrorCode.TOO_LARGE;
import static dev.glovebox.ledger.budget.Resource.DISK;
import static dev.glovebox.ledger.budget.Resource.HEAP;
import static dev.glovebox.ledger.budget.Resource.RECORDS;
import static dev.glovebox.runtime.fake.Calls.write;
import static dev.glovebox.runtime.fake.Checks.eventually;
import static dev.glovebox.runtime.fake.Checks.failure;
import static dev.glovebox.runtime.fake.Checks.inBackground;
import static dev.glovebox.runtime.fake.FakeRuntime.spec;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glovebox.api.DiffSpec;
import dev.glovebox.api.Principal;
import dev.glovebox.api.VolumeMount;
import dev.glovebox.isolation.jail.Folders;
import dev.glovebox.ledger.budget.Budget;
import dev.glovebox.ledger.budget.Charge;
import dev.glovebox.ledger.budget.Resource;
import dev.glovebox.runtime.Sandbox;
import dev.glovebox.runtime.fake.FakeRuntime;
import dev.glovebox.runtime.fake.Hooks;
import dev.glovebox.runtime.fake.Operation;
import java.io.ByteArrayOutputStream;
import java.io.OutputStream;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.assertj.core.data.Offset;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** What a diff takes of a key's disk and heap, and how keys take turns. */
class DiffBudgetTest {
    private static final int MIB = 1 << 20;
    private static final Offset<Long> AUDIT_RECORDS = Offset.offset(10_000L);

    @AutoClose
    private final FakeRuntime fake = new FakeRuntime();

    private final Principal agent = fake.agent("agent", "");
    private final Sandbox sandbox = fake.create(agent, spec());
    private final Budget budget = fake.runtime().ledger().budgets().of(agent);

    private Charge leave(Resource resource, long room) {
        Charge rest = budget.charge(resource, "The test");
        rest.force(budget.limit(resource) - budget.used(resource) - room);
        return rest;
    }

    private String snapshotWith(String content) {
        write(sandbox, "file", content);
        return sandbox.snapshot(null).id();
    }

    private Path layer(String snapshot) {
        return fake.runtime().home().resolve("snapshots").resolve(snapshot).resolve("changes.tar");
    }

    @Test
    void holesTakeNoRoom() {
        String content = "\0".repeat(4 * MIB) + "end" + "\0".repeat(MIB);
        String snapshot = snapshotWith(content);
        Sandbox copy = fake.create(agent, spec().from(snapshot).filesOnly(true));

        assertThat(Folders.allocated(layer(snapshot))).isBetween(1L, (long) MIB);
        assertThat(copy.diff(snapshot, null)).isEmpty();
    }

    @Test
    void aLayerCountsUntilItsSnapshotGoes() {
        String empty = sandbox.snapshot(null).id();
        long without = budget.used(DISK);
        String snapshot = snapshotWith("x".repeat(MIB));
        long before = budget.used(DISK);

        sandbox.diff(null, snapshot);
        sandbox.diff(null, snapshot);
        assertThat(budget.used(DISK) - before).isBetween((long) MIB, 2L * MIB);
        assertThat(fake.hooks().count(Operation.EXPORT)).isOne();

        sandbox.rollback(empty);
        fake.runtime().snapshots().remove(agent, snapshot);
        assertThat(budget.used(DISK)).isCloseTo(without, AUDIT_RECORDS);
    }

    @Test
    void aLayerThatDoesNotFitIsRefusedAndLeavesNothing() {
        String snapshot = snapshotWith("x".repeat(2 * MIB));
        try (var _ = leave(DISK, MIB)) {
            long before = budget.used(DISK);
            assertThat(failure(QUOTA_EXCEEDED, () -> sandbox.diff(null, snapshot)))
                    .contains("disk");
            assertThat(budget.used(DISK)).isCloseTo(before, AUDIT_RECORDS);
            assertThat(layer(snapshot).getParent()).isDirectoryNotContaining("glob:**/changes*");
            assertThat(fake.sandbox(sandbox.id()).diff(null, snapshot)).isNotEmpty();
        }
    }

    @Test
    void aKeptLayerMakesWayAndNoneIsKeptWhereRoomIsShort() {
        String first = snapshotWith("x".repeat(2 * MIB));
        String second = snapshotWith("y".repeat(2 * MIB));
        sandbox.diff(null, first);

        try (var _ = leave(DISK, MIB)) {
            assertThat(sandbox.diff(null, second)).isNotEmpty();
        }
        assertThat(layer(first)).doesNotExist();
        assertThat(layer(second)).doesNotExist();
    }

    @Test
    void theLayersOfAnEarlierDaemonAreDeleted() {
        String snapshot = snapshotWith("x");
        sandbox.diff(null, snapshot);
        assertThat(layer(snapshot)).exists();

        fake.restart();

        assertThat(layer(snapshot)).doesNotExist();
        assertThat(fake.sandbox(sandbox.id()).diff(null, snapshot)).isNotEmpty();
    }

    @Test
    void aPatchCountsUntilItIsRead() {
        String snapshot = snapshotWith("x".repeat(2 * MIB));
        sandbox.diff(null, snapshot);
        long before = budget.used(DISK);

        var patch = new ByteArrayOutputStream() {
            @Override
            public synchronized void write(byte[] bytes, int offset, int length) {
                assertThat(budget.used(DISK) - before).isGreaterThan(2L * MIB);
                super.write(bytes, offset, length);
            }
        };
        sandbox.patch(null, snapshot, patch);
        assertThat(patch.size()).isGreaterThan(2 * MIB);
        assertThat(budget.used(DISK)).isCloseTo(before, AUDIT_RECORDS);

        try (var _ = leave(DISK, MIB)) {
            failure(QUOTA_EXCEEDED, () -> sandbox.patch(null, snapshot, OutputStream.nullOutputStream()));
        }
    }

    @Test
    void namesAndContentDrawOnTheHeap() {
        String lines = snapshotWith("\n".repeat(MIB));
        for (int i = 0; i < 1000; i++) {
            write(sandbox, i + "n".repeat(80), "");
        }
        String names = sandbox.snapshot(null).id();
        long before = budget.used(HEAP);

        try (var _ = leave(HEAP, 16 * MIB + 400_000)) {
            assertThat(sandbox.diff(null, lines)).isNotEmpty();
            assertThat(failure(QUOTA_EXCEEDED, () -> sandbox.diff(null, names))).contains("memory");
            failure(QUOTA_EXCEEDED, () -> sandbox.patch(null, lines, OutputStream.nullOutputStream()));
        }
        try (var _ = leave(HEAP, 400_000)) {
            Runnable open = () -> fake.create(agent, spec().from(names).filesOnly(true));
            assertThat(failure(QUOTA_EXCEEDED, open)).contains("snapshot's files");
        }
        assertThat(sandbox.diff(null, names)).hasSizeGreaterThan(1000);
        assertThat(budget.used(HEAP)).isEqualTo(before);
    }

    @Test
    void aListCountsUntilItIsRead() {
        write(sandbox, "n".repeat(2000), "");
        long before = budget.used(HEAP);
        List<Long> held = new ArrayList<>();

        sandbox.eachChange(DiffSpec.between(null, null), _ -> held.add(budget.used(HEAP) - before));

        assertThat(held).isNotEmpty().allSatisfy(bytes -> assertThat(bytes).isBetween(2000L, (long) MIB));
        assertThat(budget.used(HEAP)).isEqualTo(before);
    }

    @Test
    void aPathThatWouldBeSlowToSimplifyIsRefused() {
        String path = "/..".repeat(2000) + "/data";

        failure(TOO_LARGE, () -> sandbox.diff(DiffSpec.between(null, null).withPaths(path)));
        assertThat(failure(INVALID_ARGUMENT, () -> fake.create(spec().volume(new VolumeMount("data", path, true)))))
                .contains("4095");
    }

    @Test
    void aDiffWaitsForItsOwnKeyAloneAndCapturesNothingUntilThen() throws InterruptedException {
        Sandbox others = fake.create(fake.agent("other", ""), spec());
        Thread waiting;
        try (Hooks.Hold first = fake.hooks().holdNext(Operation.EXPORT);
                Hooks.Hold second = fake.hooks().holdNext(Operation.EXPORT)) {
            var _ = inBackground(() -> sandbox.diff(null, null));
            first.awaitReached();
            var _ = inBackground(() -> sandbox.diff(null, null));
            second.awaitReached();
            waiting = Thread.startVirtualThread(() -> sandbox.diff(null, null));
            eventually(() -> assertThat(waiting.getState()).isEqualTo(Thread.State.TIMED_WAITING));

            var answer = inBackground(() -> others.diff(null, null));
            eventually(() -> assertThat(answer).isCompleted());
            assertThat(fake.hooks().count(Operation.CAPTURE)).isEqualTo(3);
        }
        waiting.join();
        assertThat(fake.hooks().count(Operation.CAPTURE)).isEqualTo(4);
    }

    @Test
    void aKeyWithNoRoomCapturesNothing() {
        for (Resource resource : List.of(DISK, RECORDS)) {
            try (var _ = leave(resource, 0)) {
                failure(QUOTA_EXCEEDED, () -> sandbox.snapshot(null));
                failure(QUOTA_EXCEEDED, sandbox::pin);
                assertThat(fake.hooks().count(Operation.CAPTURE)).isZero();
            }
        }
        try (var _ = leave(DISK, 0)) {
            assertThat(fake.sandbox(sandbox.id()).diff(null, null)).isNotNull();
        }
    }
}
