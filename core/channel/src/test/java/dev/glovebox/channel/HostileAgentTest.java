package dev.glovebox.channel;

import static dev.glovebox.channel.FakeAgent.dial;
import static dev.glovebox.channel.FakeAgent.inBackground;
import static dev.glovebox.channel.WireFormat.frame;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.glovebox.api.Duplex;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

@Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class HostileAgentTest {
    private static final Outbound KEEP = (_, _, _) -> {};
    /** The first stream after the setup's. */
    private static final int ASKED = 5;

    @AutoClose
    private final FakeAgent agent;

    HostileAgentTest() throws IOException {
        agent = new FakeAgent();
    }

    static Stream<Arguments> violations() {
        byte[] random = new byte[1 << 16];
        new Random(1).nextBytes(random);
        byte[] huge = {WireFormat.DATA, 0, 0, 0, ASKED, 0x7f, -1, -1, -1};
        byte[] overflow = ByteBuffer.allocate(4 * WireFormat.MAX_FRAME)
                .put(dial(2))
                .put(frame(WireFormat.DATA, 2, new byte[WireFormat.MAX_PAYLOAD]))
                .put(frame(WireFormat.DATA, 2, new byte[WireFormat.MAX_PAYLOAD]))
                .put(frame(WireFormat.DATA, 2, new byte[1]))
                .array();
        return Stream.of(
                Arguments.of("too large", huge),
                Arguments.of("too large", random),
                Arguments.of("damaged", new byte[64]),
                Arguments.of("unknown kind", frame(99, ASKED, new byte[0])),
                Arguments.of("more than it was allowed", overflow),
                Arguments.of("gave credit", frame(WireFormat.CREDIT, ASKED, new byte[] {1, 0, 0, 0})),
                Arguments.of("acknowledged", frame(WireFormat.ACK, 0, new byte[] {0, 0, 0, 1, 0, 0, 0, 0})),
                Arguments.of("opened a connection", dial(ASKED + 2)),
                Arguments.of("opened a connection", frame(WireFormat.OPEN, 2, new byte[1000])));
    }

    @ParameterizedTest(name = "{0}")
    @MethodSource("violations")
    void aBrokenRuleEndsTheSessionAndTellsEveryCaller(String complaint, byte[] bytes) throws IOException {
        Guest guest = agent.attach(KEEP);
        var waiting = inBackground(guest::idle);
        assertThat(agent.next(WireFormat.OPEN).stream()).isEqualTo(ASKED);
        agent.flood(bytes, 1);

        assertThat(guest.failed().join().kind()).isEqualTo(Guest.Failure.Kind.VIOLATION);
        assertFails(waiting, ErrorCode.GUEST_FAILED, complaint);
        assertFails(inBackground(guest::idle), ErrorCode.GUEST_FAILED, complaint);
    }

    @Test
    void aSilentAgentRunsIntoTheDeadline() throws IOException {
        assertFails(agent.attaching(KEEP, Duration.ofMillis(50)), ErrorCode.GUEST_FAILED, "did not answer");
    }

    @Test
    void anUnansweredRequestRunsIntoTheDeadline() throws IOException {
        var streams = new Multiplexer(KEEP);
        var request = AgentRequest.open(streams, Account.FREE, new Message(WireFormat.PING), Duration.ofMillis(50));
        assertFails(inBackground(() -> request.answer(WireFormat.OK)), ErrorCode.TIMED_OUT, "did not answer");
    }

    @Test
    void endlessNoiseIsNoGreeting() throws IOException {
        var attaching = agent.attaching(KEEP, Duration.ofMinutes(1));
        agent.flood(new byte[1 << 20], 9);
        assertFails(attaching, ErrorCode.GUEST_FAILED, "in place of a greeting");
    }

    @Test
    void anotherVersionIsRefused() throws IOException {
        var attaching = agent.attaching(KEEP, Duration.ofMinutes(1));
        agent.greet(2, 0);
        assertFails(attaching, ErrorCode.SNAPSHOT_INCOMPATIBLE, "protocol 2");
    }

    @Test
    void aLinkThatEndsDuringTheSetupFailsIt() throws IOException {
        var attaching = agent.attaching(KEEP, Duration.ofHours(1));
        agent.greet(WireFormat.VERSION, 0);
        agent.hangUp();
        assertFails(attaching, ErrorCode.GUEST_FAILED, "was cut");
    }

    @Test
    void aFrameThatIsCutIsNotCountedAndBothSidesSendAgain() throws IOException {
        Guest guest = agent.attach(KEEP);
        var idle = inBackground(guest::idle);
        agent.next(WireFormat.OPEN);
        byte[] answer = frame(
                WireFormat.DATA, ASKED, new Message(WireFormat.OK).flag(true).toBytes());
        agent.send(Arrays.copyOf(answer, answer.length - 1));
        agent.hangUp();
        assertThat(guest.failed().join().kind()).isEqualTo(Guest.Failure.Kind.CUT);

        try (var again = new FakeAgent()) {
            Duplex link = again.link();
            Thread.startVirtualThread(() -> guest.reconnect(link));
            assertThat(again.greet(WireFormat.VERSION, 0))
                    .isEqualTo(frame(WireFormat.DATA, 3, new Message(WireFormat.OK).toBytes()).length);
            assertThat(List.of(again.next(WireFormat.OPEN).stream(), again.next(WireFormat.OPEN).stream()))
                    .containsExactly(3, ASKED);
            again.send(answer);
            assertThat(idle.join()).isTrue();
            assertThat(guest.failed()).isNotDone();
        }
    }

    @Test
    void aFloodOfConnectionsIsRefusedAndThenEndsTheSession() throws IOException {
        var accepted = new AtomicInteger();
        Guest guest = agent.attach((_, _, _) -> accepted.incrementAndGet());
        int refused = 2 * (Multiplexer.MOST_OUTBOUND + 1);
        for (int id = 2; id <= refused; id += 2) {
            agent.send(dial(id));
        }
        assertThat(agent.next(WireFormat.CLOSE).stream()).isEqualTo(refused);
        await().untilAtomic(accepted, count -> assertThat(count).isEqualTo(Multiplexer.MOST_OUTBOUND));

        var many = new ByteArrayOutputStream();
        IntStream.range(0, 1000).forEach(_ -> many.writeBytes(dial(refused)));
        agent.flood(many.toByteArray(), 500);
        assertThat(guest.failed().join().message()).contains("does not read");
    }

    @Test
    void aBacklogThatNobodyPaysForStopsAtTheLeast() throws IOException {
        Guest guest = agent.attach(KEEP);
        var refusals = new AtomicInteger();
        var closed = new CompletableFuture<Boolean>();
        guest.chargeLinkTo(new Account.Share() {
            @Override
            public void add(long bytes) {
                refusals.incrementAndGet();
                throw new GloveboxException(ErrorCode.QUOTA_EXCEEDED, "No room.");
            }

            @Override
            public void release(long bytes) {}

            @Override
            public void close() {
                closed.complete(true);
            }
        });
        var many = new ByteArrayOutputStream();
        IntStream.rangeClosed(1, 40_000).forEach(id -> many.writeBytes(dial(2 * id)));

        agent.flood(many.toByteArray(), 1);

        assertThat(guest.failed().join().message()).contains("does not read");
        assertThat(refusals).hasValue(1);
        assertThat(closed).isDone();
    }

    @Test
    void anAnswerThatMakesNoSenseFailsItsCallAlone() throws IOException {
        Guest guest = agent.attach(KEEP);
        var huge = inBackground(guest::processes);
        agent.send(frame(
                WireFormat.DATA, agent.next(WireFormat.OPEN).stream(), new byte[] {WireFormat.ENTRY, 0x7f, 0, 0, 0}));
        assertFails(huge, ErrorCode.GUEST_FAILED, "makes no sense");

        var escapes = inBackground(() -> guest.files(null, null).stat("/a"));
        agent.answer(
                agent.next(WireFormat.OPEN).stream(),
                new Message(WireFormat.ERROR).u8(1).u32(2).text("\33[2J").text(""));
        assertFails(escapes, ErrorCode.FILE_NOT_FOUND, "'\\u{1b}[2J'");
    }

    @Test
    void aFileThatIsCutNeverLooksWhole() throws IOException {
        Guest guest = agent.attach(KEEP);
        var file = inBackground(() -> guest.files(null, null).read("/a"));
        int stream = agent.next(WireFormat.OPEN).stream();
        agent.answer(stream, new Message(WireFormat.BYTES).text("some"));
        agent.send(frame(WireFormat.END, stream, new byte[0]));
        assertThatThrownBy(file.join()::readAllBytes).hasMessageContaining("cut short");
    }

    @Test
    void anArchiveCannotClimbOutOfItsTop() throws IOException {
        Guest guest = agent.attach(KEEP);
        var tar = inBackground(() -> guest.files(null, null).archive("/a"));
        int stream = agent.next(WireFormat.OPEN).stream();
        for (String path : List.of("/a", "../../canary")) {
            var entry = new Entry(Entry.DIRECTORY, 0, 0, 0, Instant.EPOCH, path, "", "", "");
            agent.answer(stream, entry.toMessage().text("").text(""));
        }
        assertThatThrownBy(tar.join()::readAllBytes).hasMessageContaining("makes no sense");
    }

    private static void assertFails(CompletableFuture<?> call, ErrorCode code, String words) {
        assertThatThrownBy(call::join)
                .cause()
                .hasMessageContaining(words)
                .isInstanceOfSatisfying(
                        GloveboxException.class, e -> assertThat(e.code()).isEqualTo(code));
    }
}
