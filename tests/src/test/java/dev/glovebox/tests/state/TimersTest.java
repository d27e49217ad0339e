package dev.glovebox.tests.state;

import static dev.glovebox.tests.harness.Guests.failure;
import static dev.glovebox.tests.harness.Guests.sh;
import static dev.glovebox.tests.harness.TestDaemon.PATIENCE;
import static dev.glovebox.tests.harness.TestDaemon.spec;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.Isolation;
import dev.glovebox.api.OnExpiry;
import dev.glovebox.api.SandboxState;
import dev.glovebox.client.Sandbox;
import dev.glovebox.tests.harness.OnEachLevel;
import dev.glovebox.tests.harness.TestDaemon;
import java.time.Duration;
import java.time.Instant;
import org.junit.jupiter.api.Test;

/** A daemon's timers fire by themselves, on real guests. The runtime's own tests have their rules, on a manual clock. */
class TimersTest {
    private static final Duration SECOND = Duration.ofSeconds(1);

    private final TestDaemon daemon = TestDaemon.shared();

    private static void awaitState(Sandbox sandbox, SandboxState state) {
        await().atMost(PATIENCE).until(() -> sandbox.info().state() == state);
    }

    @Test
    void anExpiredSandboxIsPausedOrRemovedAsAsked() {
        Sandbox removed = daemon.fresh(spec(Isolation.GVISOR).lifetime(SECOND).onExpiry(OnExpiry.RM));
        try (var paused = daemon.fresh(spec(Isolation.GVISOR).lifetime(Duration.ofHours(1)))) {
            sh(paused, "echo kept >note");
            Instant end = paused.info().expiresAt();
            assertThat(paused.extend(Duration.ofMinutes(5)).expiresAt()).isEqualTo(end.plus(Duration.ofMinutes(5)));

            paused.expireAfter(SECOND);
            awaitState(paused, SandboxState.PAUSED);

            assertThat(failure(ErrorCode.SANDBOX_PAUSED, () -> paused.run("true")))
                    .contains("lifetime");
            paused.extend(Duration.ofHours(1));
            paused.resume();
            assertThat(sh(paused, "cat note")).isEqualTo("kept");
        }
        await().atMost(PATIENCE).untilAsserted(() -> failure(ErrorCode.SANDBOX_NOT_FOUND, removed::info));
    }

    @OnEachLevel
    void aCallWakesASandboxThatWasPausedForBeingIdle(Isolation level) {
        try (var sandbox = daemon.fresh(spec(level).idlePause(SECOND))) {
            Counter.start(sandbox);
            assertThat(Counter.next(sandbox)).isEqualTo(1);
            awaitState(sandbox, SandboxState.PAUSED);
            assertThat(Counter.next(sandbox)).isEqualTo(2);
        }
    }
}
