package dev.glovebox.runtime.internal.interpreter;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.glovebox.api.CodeEvent;
import dev.glovebox.api.Duplex;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.Principal;
import dev.glovebox.ledger.budget.Budget;
import dev.glovebox.ledger.budget.BudgetLimits;
import dev.glovebox.ledger.budget.Budgets;
import dev.glovebox.ledger.budget.Charge;
import dev.glovebox.ledger.budget.Resource;
import java.io.ByteArrayInputStream;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** A guest may answer anything in place of the interpreter. */
class InterpreterConnectionTest {
    private static final String START = "{\"glovebox\":1}\n{\"accepted\":true}\n";
    private static final String END = "\n{\"ended\":{\"truncated\":false}}\n";

    static Stream<String> breaches() {
        return Stream.of(
                        "HTTP/1.1 400 Bad Request",
                        "{'glovebox':2}\n{}",
                        "{'glovebox':1}\n{'refused':{'code':'unauthenticated','message':'Send your key.'}}",
                        START + "null",
                        START + "{}",
                        START + "{'ended':{'error':{},'truncated':false}}",
                        START + "{'value':{'main':true,'formats':{}}}",
                        START + "{'value':{'main':true,'text':'','formats':{'image/png':'?'}}}",
                        START
                                + "{'value':{'main':true,'text':'','formats':{},'table':{'columns':['a'],'rows':[[]],'totalRows':1}}}",
                        START + "{'stdout':'','more':" + "[".repeat(20) + "]".repeat(20) + "}",
                        START + "{'stdout':'','more':[" + "0,".repeat(300_000) + "0]}",
                        START + "{'stdout':'" + "x".repeat(9 << 20) + "'}")
                .map(text -> text.replace('\'', '"'));
    }

    @ParameterizedTest(name = "{index}")
    @MethodSource("breaches")
    void aBreachOfTheProtocolIsTheGuestsFailure(String answer) {
        assertThatThrownBy(() -> readCell(answer + END))
                .hasMessage(InterpreterConnection.malformed().getMessage());
    }

    @Test
    void aCellsOutputIsBoundedInAll() {
        String line = "\n{\"stdout\":\"" + "x".repeat(1 << 20) + "\"}";

        assertThat(readCell(START.strip() + line.repeat(3) + END)).isEqualTo(3);
        assertThatThrownBy(() -> readCell(START.strip() + line.repeat(37) + END))
                .hasMessage(InterpreterConnection.malformed().getMessage());
    }

    @Test
    void aMessageIsChargedWhileItIsHeldAndCapturedOutputUntilTheClose() {
        Budget budget = new Budgets(BudgetLimits.standard(Path.of("."))).ofKey("bot");
        long taken = budget.limit(Resource.HEAP) - (10 << 20);
        budget.charge(Resource.HEAP, "Other calls").force(taken);
        byte[] lines =
                ("{\"stdout\":\"" + "x".repeat(1 << 20) + "\"}\n").repeat(10).getBytes(UTF_8);
        var answers =
                new Answering(new ByteArrayInputStream(lines), OutputStream.nullOutputStream(), new CountDownLatch(1));

        try (var link = new InterpreterConnection(answers, budget.charge(Resource.HEAP, "A cell's output"))) {
            IntStream.range(0, 6).forEach(_ -> link.read());
            assertThat(budget.used(Resource.HEAP) - taken).isBetween(1L << 20, 4L << 20);
            link.keepMessages();
            assertThatThrownBy(() -> IntStream.range(0, 4).forEach(_ -> link.read()))
                    .hasMessageContaining("A cell's output does not fit in this key's budget");
        }
        assertThat(budget.used(Resource.HEAP)).isEqualTo(taken);
    }

    @Test
    void silenceEndsAtTheHostsDeadline() {
        var closed = new CountDownLatch(1);
        InputStream silent = new ByteArrayInputStream(new byte[0]) {
            @Override
            public synchronized int read(byte[] into, int offset, int length) {
                Uninterruptibles.awaitUninterruptibly(closed);
                return -1;
            }
        };
        var link = new InterpreterConnection(new Answering(silent, OutputStream.nullOutputStream(), closed), charge());

        link.giveUpAfter(Duration.ofMillis(10));

        assertThatThrownBy(link::read)
                .isInstanceOfSatisfying(
                        GloveboxException.class, e -> assertThat(e.code()).isEqualTo(ErrorCode.TIMED_OUT));
    }

    private static int readCell(String answer) {
        var input = new ByteArrayInputStream(answer.getBytes(UTF_8));
        try (var link = new InterpreterConnection(
                new Answering(input, OutputStream.nullOutputStream(), new CountDownLatch(1)), charge())) {
            link.ask(Map.of());
            int events = 0;
            while (!(link.read().event() instanceof CodeEvent.Ended)) {
                events++;
            }
            return events;
        }
    }

    private static Charge charge() {
        return new Budgets(BudgetLimits.standard(Path.of(".")))
                .of(Principal.OPERATOR)
                .charge(Resource.HEAP, "A cell");
    }

    private record Answering(InputStream input, OutputStream output, CountDownLatch closed) implements Duplex {
        @Override
        public void close() {
            closed.countDown();
        }
    }
}
