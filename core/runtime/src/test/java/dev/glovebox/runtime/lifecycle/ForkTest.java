package dev.glovebox.runtime.lifecycle;

import static dev.glovebox.api.SandboxState.PAUSED;
import static dev.glovebox.api.SandboxState.RUNNING;
import static dev.glovebox.runtime.fake.Calls.read;
import static dev.glovebox.runtime.fake.Calls.write;
import static dev.glovebox.runtime.fake.Checks.failure;
import static dev.glovebox.runtime.fake.Checks.inBackground;
import static dev.glovebox.runtime.fake.FakeRuntime.spec;
import static java.time.Duration.ofHours;
import static java.time.Duration.ofMinutes;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.SandboxInfo;
import dev.glovebox.runtime.Sandbox;
import dev.glovebox.runtime.fake.FakeRuntime;
import dev.glovebox.runtime.fake.Hooks;
import dev.glovebox.runtime.fake.Operation;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

class ForkTest {
    @AutoClose
    private final FakeRuntime fake = new FakeRuntime();

    private final Sandbox source =
            fake.create(spec().name("source").labels(Map.of("team", "a")).lifetime(ofHours(1)));

    @Test
    void forksComeFromOneCaptureAndThenGoTheirOwnWays() {
        write(source, "note", "shared");
        fake.clock().advance(ofMinutes(40));

        List<Sandbox> forks = source.fork(3);
        write(forks.getFirst(), "note", "own");

        assertThat(fake.hooks().count(Operation.CAPTURE)).isOne();
        assertThat(forks).extracting(fork -> read(fork, "note")).containsExactly("own", "shared", "shared");
        assertThat(read(source, "note")).isEqualTo("shared");
        assertThat(forks)
                .allSatisfy(fork -> assertThat(fork.info())
                        .returns(null, SandboxInfo::name)
                        .returns(source.id(), SandboxInfo::parent)
                        .returns(Map.of("team", "a"), SandboxInfo::labels)
                        .returns(fake.clock().instant().plus(ofHours(1)), SandboxInfo::expiresAt));
        assertThat(fake.snapshots()).isEmpty();

        forks.forEach(Sandbox::remove);
        source.remove();
        assertThat(fake.snapshotFolders()).isEmpty();
    }

    @Test
    void aPausedSandboxStaysPausedAndItsForkOutlivesIt() {
        write(source, "note", "shared");
        source.pause();

        Sandbox fork = source.fork(1).getFirst();

        assertThat(source.info().state()).isEqualTo(PAUSED);
        source.remove();
        assertThat(read(fork, "note")).isEqualTo("shared");
    }

    @ParameterizedTest
    @EnumSource(names = {"CAPTURE", "RESTORE", "CONNECT"})
    void ifOneForkFailsNoneIsLeft(Operation failing) {
        fake.hooks().failNext(failing);

        failure(ErrorCode.ENGINE_FAILED, () -> source.fork(4));

        assertOnlyTheSourceIsLeft();
    }

    @Test
    void forksThatHadStartedAreRemovedWhenALaterOneFails() {
        fake.hooks().beforeNext(Operation.RESTORE, () -> {});
        fake.hooks().failNext(Operation.RESTORE);

        failure(ErrorCode.ENGINE_FAILED, () -> source.fork(2));

        assertOnlyTheSourceIsLeft();
    }

    @Test
    void aCallerWhoListensForFailuresKeepsTheForksThatStarted() {
        List<GloveboxException> failures = new CopyOnWriteArrayList<>();
        fake.hooks().failNext(Operation.RESTORE);

        assertThat(source.fork(3, failures::add)).hasSize(2);

        assertThat(failures).extracting(GloveboxException::code).containsExactly(ErrorCode.ENGINE_FAILED);
        assertThat(fake.sandboxes()).hasSize(3);
    }

    @Test
    void aSourceCanBeRemovedWhileItsForkStarts() {
        write(source, "note", "shared");
        Hooks.Hold restore = fake.hooks().holdNext(Operation.RESTORE);
        var forking = inBackground(() -> source.fork(1));
        restore.awaitReached();

        source.remove();
        restore.close();

        assertThat(read(forking.join().getFirst(), "note")).isEqualTo("shared");
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 101})
    void theCountIsBounded(int count) {
        failure(ErrorCode.INVALID_ARGUMENT, () -> source.fork(count));
    }

    private void assertOnlyTheSourceIsLeft() {
        assertThat(fake.sandboxes())
                .extracting(SandboxInfo::id, SandboxInfo::state)
                .containsExactly(tuple(source.id(), RUNNING));
        assertThat(fake.host().machines()).hasSize(1);
        assertThat(fake.snapshotFolders()).as("its recovery point").hasSizeLessThan(2);
    }
}
