package dev.glovebox.runtime.lifecycle;

import static dev.glovebox.api.Principal.OPERATOR;
import static dev.glovebox.ledger.budget.Resource.HEAP;
import static dev.glovebox.runtime.fake.Checks.eventually;
import static dev.glovebox.runtime.fake.Checks.failure;
import static dev.glovebox.runtime.fake.Checks.inBackground;
import static dev.glovebox.runtime.fake.FakeRuntime.spec;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glovebox.api.Command;
import dev.glovebox.api.CommandEvent;
import dev.glovebox.api.CommandSpec;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.Principal;
import dev.glovebox.api.Replay;
import dev.glovebox.channel.Guest;
import dev.glovebox.ledger.budget.Budget;
import dev.glovebox.ledger.budget.Charge;
import dev.glovebox.runtime.Sandbox;
import dev.glovebox.runtime.fake.FakeRuntime;
import dev.glovebox.runtime.fake.Hooks;
import dev.glovebox.runtime.fake.Operation;
import java.io.ByteArrayInputStream;
import java.io.InputStream;
import java.io.SequenceInputStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Calls into a guest draw on their key's budget, and end with their key. */
class CallerAccountTest {
    @AutoClose
    private final FakeRuntime fake = new FakeRuntime();

    private final Principal agent = fake.agent("bot", "");
    private final Budget budget = fake.runtime().ledger().budgets().of(agent);
    private final Sandbox sandbox = fake.create(agent, spec());

    private void removeKey() {
        fake.runtime().ledger().keys().revoke(OPERATOR, "bot");
    }

    @Test
    void aKeysStreamsEndWithItAndTheOperatorsGoOn() {
        try (Command own = sandbox.exec(CommandSpec.of("sleep"));
                Command operators = fake.sandbox(sandbox.id()).attach(own.pid(), Replay.ALL)) {
            var waiting = inBackground(() -> failure(ErrorCode.UNAUTHENTICATED, own::next));

            removeKey();

            assertThat(waiting.join()).contains("was removed");
            failure(ErrorCode.UNAUTHENTICATED, () -> own.signal(9));
            failure(ErrorCode.UNAUTHENTICATED, () -> sandbox.files(null).stat("/"));
            operators.signal(9);
            assertThat(operators.next()).isInstanceOf(CommandEvent.Ended.class);
        }
    }

    @Test
    void aCallThatWaitedForTheSandboxWhileItsKeyEndedIsRefused() {
        Hooks.Hold capture = fake.hooks().holdNext(Operation.CAPTURE);
        var snapshot = inBackground(() -> fake.sandbox(sandbox.id()).snapshot(null));
        capture.awaitReached();
        var call = inBackground(() -> failure(ErrorCode.UNAUTHENTICATED, () -> sandbox.exec(CommandSpec.of("true"))));

        removeKey();
        capture.close();

        assertThat(call.join()).contains("was removed");
        assertThat(snapshot.join().sandbox()).isEqualTo(sandbox.id());
        assertThat(fake.hooks().count(Operation.EXEC)).isZero();
    }

    @Test
    void anUploadWhoseKeyEndsWritesNothing() {
        var rest = new InputStream() {
            @Override
            public int read() {
                removeKey();
                return -1;
            }

            @Override
            public int read(byte[] into, int offset, int length) {
                return read();
            }
        };
        var content = new SequenceInputStream(new ByteArrayInputStream(new byte[200_000]), rest);

        failure(ErrorCode.UNAUTHENTICATED, () -> sandbox.files(null).write("/tmp/late", content));

        failure(
                ErrorCode.FILE_NOT_FOUND,
                () -> fake.sandbox(sandbox.id()).files(null).stat("/tmp/late"));
    }

    @Test
    void streamsAddUpAcrossSandboxesAndAreGivenBack() {
        Sandbox second = fake.create(agent, spec());
        try (Command sleeper = sandbox.exec(CommandSpec.of("sleep"));
                Charge rest = budget.charge(HEAP, "The test")) {
            assertThat(budget.used(HEAP)).isGreaterThan(2L * Guest.LINK_HEAP);
            rest.force(budget.limit(HEAP) - budget.used(HEAP));

            assertThat(failure(ErrorCode.QUOTA_EXCEEDED, () -> second.exec(CommandSpec.of("true"))))
                    .contains("this key's budget");
            assertThat(fake.sandbox(second.id()).files(null).list("/")).isNotEmpty();
            sleeper.signal(9);
            assertThat(sleeper.next()).isInstanceOf(CommandEvent.Ended.class);
        }
        sandbox.remove();
        second.pause();

        eventually(() -> assertThat(budget.used(HEAP)).isZero());
    }
}
