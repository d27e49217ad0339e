package dev.glovebox.runtime.timers;

import static dev.glovebox.api.Principal.OPERATOR;
import static dev.glovebox.api.SandboxState.PAUSED;
import static dev.glovebox.api.SandboxState.RUNNING;
import static dev.glovebox.runtime.fake.Calls.read;
import static dev.glovebox.runtime.fake.Calls.write;
import static dev.glovebox.runtime.fake.FakeRuntime.spec;
import static java.time.Duration.ofDays;
import static java.time.Duration.ofHours;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glovebox.api.Principal;
import dev.glovebox.api.SandboxInfo;
import dev.glovebox.ledger.Keys;
import dev.glovebox.runtime.Sandbox;
import dev.glovebox.runtime.fake.FakeRuntime;
import dev.glovebox.runtime.fake.Operation;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** What becomes of the sandboxes of a temporary key that has ended. */
class TemporaryKeyTest {
    @AutoClose
    private final FakeRuntime fake = new FakeRuntime();

    private final Keys keys = fake.runtime().ledger().keys();
    private final Principal bridge = keys.authenticate(
            keys.createTemporary(OPERATOR, "bridge", "", ofHours(1)).key());
    private final Sandbox sandbox = fake.create(bridge, spec());

    @Test
    void theyArePausedAtOnceAndRemovedAfterAWeek() {
        Sandbox paused = fake.create(bridge, spec());
        paused.pause();
        Sandbox ofLastingKey = fake.create(fake.agent("bot", ""), spec());
        keys.revoke(OPERATOR, "bot");
        keys.revoke(OPERATOR, bridge.id());

        fake.tick();
        assertThat(fake.sandboxes()).extracting(SandboxInfo::state).containsExactlyInAnyOrder(PAUSED, PAUSED, RUNNING);
        assertThat(paused.info().reason()).contains("unless it is resumed");
        assertThat(sandbox.info().expiresAt()).isEqualTo(fake.clock().instant().plus(ofDays(7)));

        fake.restart();
        fake.advance(ofDays(7).minusSeconds(1));
        assertThat(fake.sandboxes()).hasSize(3);
        fake.advance(ofSeconds(1));
        assertThat(fake.sandboxes()).extracting(SandboxInfo::id).containsExactly(ofLastingKey.id());
    }

    @Test
    void aKeyThatExpiredWhileNoDaemonRanCountsToo() {
        fake.restart(() -> fake.clock().advance(ofHours(1)));

        fake.tick();

        assertThat(fake.sandbox(sandbox.id()).info().state()).isEqualTo(PAUSED);
    }

    @Test
    void oneThatTheOperatorResumesIsKept() {
        write(sandbox, "/tmp/work", "done");
        fake.advance(ofHours(1));
        Sandbox kept = fake.sandbox(sandbox.id());

        assertThat(kept.resume()).isTrue();
        fake.tick();
        assertThat(kept.info().state()).isEqualTo(RUNNING);
        fake.advance(ofDays(7));
        fake.advance(ofDays(30));

        assertThat(kept.resume()).isTrue();
        assertThat(read(kept, "/tmp/work")).isEqualTo("done");
    }

    @Test
    void oneThatCannotBePausedDoesNotRunOn() {
        keys.revoke(OPERATOR, bridge.id());
        fake.hooks().failNext(Operation.CAPTURE);

        fake.tick();
        assertThat(fake.hooks().count(Operation.SUSPEND)).isOne();

        fake.advance(ofSeconds(10));
        assertThat(sandbox.info().state()).isEqualTo(PAUSED);
    }
}
