package dev.glovebox.mcp.gateway.pool;

import static dev.glovebox.api.Principal.OPERATOR;
import static dev.glovebox.runtime.fake.Checks.eventually;
import static dev.glovebox.runtime.fake.Checks.inBackground;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.glovebox.api.VolumeMount;
import dev.glovebox.mcp.protocol.Futures;
import dev.glovebox.runtime.fake.FakeRuntime;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class VolumeLocksTest {
    @AutoClose
    private final FakeRuntime fake = new FakeRuntime();

    private final VolumeLocks locks = new VolumeLocks(fake.runtime().volumes());

    @ParameterizedTest
    @CsvSource({"true, false", "false, true", "false, false"})
    void aWriterExcludesReadersAndWriters(boolean firstReads, boolean secondReads) throws InterruptedException {
        var ran = new AtomicBoolean();

        Thread second = whileLocked(List.of(mount("a", firstReads)), () -> {
            Thread waiting = blocked(List.of(mount("a", secondReads)), ran);
            assertThat(ran).isFalse();
            return waiting;
        });

        second.join();
        assertThat(ran).isTrue();
    }

    @Test
    void readersShareAVolumeAndOtherVolumesAreFree() {
        assertThat(whileLocked(
                        List.of(mount("a", true), mount("b", false)),
                        () -> canLock(mount("a", true), mount("c", false))))
                .isTrue();
    }

    @Test
    void locksAreTakenInTheOrderOfTheirNames() throws InterruptedException {
        Thread second = whileLocked(List.of(mount("a", false)), () -> {
            Thread waiting = blocked(List.of(mount("b", false), mount("a", false)), new AtomicBoolean());
            assertThat(canLock(mount("b", false)))
                    .as("b is free while the other thread waits for a")
                    .isTrue();
            return waiting;
        });

        second.join();
    }

    @Test
    void aWriteThatFailsReleasesItsLockAndStillChangesTheStamp() {
        fake.runtime().volumes().create(OPERATOR, "a", null);
        List<VolumeMount> reading = List.of(mount("a", true));
        String before = locks.stamp(reading);
        assertThat(canLock(mount("a", true))).isTrue();
        assertThat(locks.stamp(reading)).isEqualTo(before);

        assertThatThrownBy(() -> whileLocked(List.of(mount("a", false)), () -> {
                    throw new IllegalStateException("failed");
                }))
                .hasMessage("failed");

        assertThat(locks.stamp(reading)).isNotEqualTo(before);
        assertThat(canLock(mount("a", false))).isTrue();
    }

    @Test
    void aKeyWithManyWaitingCallsTakesTurnsWithAnother() throws InterruptedException {
        List<String> order = new CopyOnWriteArrayList<>();
        List<VolumeMount> writing = List.of(mount("a", false));

        List<Thread> waiting = whileLocked(
                writing,
                () -> Stream.of("key", "key", "other")
                        .map(key -> {
                            Thread thread = Thread.startVirtualThread(
                                    () -> locks.whileLocked(key, writing, Futures::await, () -> order.add(key)));
                            eventually(() -> assertThat(thread.getState()).isEqualTo(Thread.State.TIMED_WAITING));
                            return thread;
                        })
                        .toList());

        for (Thread thread : waiting) {
            thread.join();
        }
        assertThat(order).containsExactly("other", "key", "key");
    }

    private <T> T whileLocked(List<VolumeMount> mounts, Supplier<T> work) {
        return locks.whileLocked("key", mounts, Futures::await, work);
    }

    /** Starts a thread that wants these locks, and returns once it waits or has ended. */
    private Thread blocked(List<VolumeMount> mounts, AtomicBoolean ran) {
        Thread thread = Thread.startVirtualThread(() -> whileLocked(mounts, () -> ran.getAndSet(true)));
        eventually(() -> assertThat(thread.getState()).isIn(Thread.State.TIMED_WAITING, Thread.State.TERMINATED));
        return thread;
    }

    private boolean canLock(VolumeMount... mounts) {
        return inBackground(() -> whileLocked(List.of(mounts), () -> true)).join();
    }

    private static VolumeMount mount(String name, boolean readOnly) {
        return new VolumeMount(name, "/" + name, readOnly);
    }
}
