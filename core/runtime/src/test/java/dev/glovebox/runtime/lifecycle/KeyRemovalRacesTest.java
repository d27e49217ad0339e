package dev.glovebox.runtime.lifecycle;

import static dev.glovebox.api.Principal.OPERATOR;
import static dev.glovebox.runtime.fake.Calls.exitOf;
import static dev.glovebox.runtime.fake.FakeRuntime.spec;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glovebox.api.CommandSpec;
import dev.glovebox.api.Duplex;
import dev.glovebox.api.Principal;
import dev.glovebox.ledger.AuditTrail;
import dev.glovebox.runtime.RuntimeOptions;
import dev.glovebox.runtime.Sandbox;
import dev.glovebox.runtime.fake.FakeRuntime;
import dev.glovebox.runtime.fake.Operation;
import java.time.Clock;
import java.time.InstantSource;
import java.time.ZoneOffset;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** A key is removed after a change has read the key's policy, and before the change has put that policy in force. */
class KeyRemovalRacesTest {
    private static final String POLICY = "egress: [{host: a.test}]";

    private final AtomicBoolean removeAtNextRecord = new AtomicBoolean();
    private final AtomicReference<String> reply = new AtomicReference<>();

    @AutoClose
    private final FakeRuntime fake =
            new FakeRuntime(usual -> new RuntimeOptions(0, usual.egress(), watchingTheTrail(usual.clock())));

    private final Principal agent = fake.agent("bot", POLICY);
    private Sandbox sandbox;

    @BeforeEach
    void aRequestPassesWhileTheKeyLives() {
        fake.host().install("fetch", process -> {
            try (Duplex connection = process.dial("a.test", 80)) {
                connection.output().write("GET / HTTP/1.1\r\nHost: a.test\r\n\r\n".getBytes(UTF_8));
                reply.set(new String(connection.input().readAllBytes(), UTF_8));
                return 0;
            }
        });
        sandbox = fake.create(agent, spec());
        assertThat(fetch(sandbox)).contains("cannot resolve the name");
    }

    @Test
    void whileAPolicyIsSet() {
        removeAtNextRecord.set(true);
        sandbox.setPolicy(POLICY);

        assertCutOff(sandbox);
    }

    @Test
    void whileASandboxIsCreated() {
        fake.hooks().beforeNext(Operation.CONNECT, this::removeKey);

        assertCutOff(fake.create(agent, spec()));
    }

    @Test
    void whileASandboxIsForked() {
        fake.hooks().beforeNext(Operation.CONNECT, this::removeKey);

        assertCutOff(sandbox.fork(1).getFirst());
    }

    @Test
    void whileASandboxIsResumed() {
        sandbox.pause();
        fake.hooks().beforeNext(Operation.CONNECT, this::removeKey);
        sandbox.resume();

        assertCutOff(sandbox);
    }

    private void removeKey() {
        fake.runtime().ledger().keys().revoke(OPERATOR, agent.id());
    }

    private void assertCutOff(Sandbox raced) {
        assertThat(fetch(raced)).startsWith("HTTP/1.1 403").contains("key has expired, or was removed");
    }

    private String fetch(Sandbox from) {
        exitOf(fake.sandbox(from.id()).exec(CommandSpec.of("fetch")));
        return reply.getAndSet(null);
    }

    /** Setting a policy asks no engine, so the one place to step in is where its audit record reads the time. */
    private Clock watchingTheTrail(Clock clock) {
        InstantSource source = () -> {
            if (removeAtNextRecord.get() && isRecordingAPolicy() && removeAtNextRecord.getAndSet(false)) {
                removeKey();
            }
            return clock.instant();
        };
        return source.withZone(ZoneOffset.UTC);
    }

    private static boolean isRecordingAPolicy() {
        return StackWalker.getInstance()
                .walk(frames -> frames.dropWhile(it -> !it.getClassName().equals(AuditTrail.class.getName()))
                        .anyMatch(it -> it.getMethodName().equals("setPolicy")));
    }
}
