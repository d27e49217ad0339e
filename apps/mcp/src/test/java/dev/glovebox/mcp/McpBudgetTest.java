package dev.glovebox.mcp;

import static dev.glovebox.runtime.fake.Checks.eventually;
import static dev.glovebox.runtime.fake.Checks.inBackground;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glovebox.api.Sizes;
import dev.glovebox.ledger.budget.Charge;
import dev.glovebox.ledger.budget.Resource;
import dev.glovebox.runtime.fake.FakeRuntime;
import java.time.Duration;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.node.ObjectNode;

class McpBudgetTest {
    private static final String MIB = String.valueOf(Sizes.MIB);

    @AutoClose
    private final FakeGateway home = new FakeGateway();

    private final TestClient alice = home.client("alice");
    private final TestClient bob = home.client("bob");

    @Test
    void aRequestHoldsItsShareUntilItIsAnswered() {
        home.add("mode: pooled\ntools: {plain: {}}");
        alice.ok("plain");
        String large = "x".repeat(1 << 20);
        try (Charge _ = home.tighten(alice, 6 * Sizes.MIB)) {
            long before = used(alice);
            var first = inBackground(() -> alice.ok("plain", "hold", large));
            eventually(() -> assertThat(home.server.received()).hasSize(2));
            ObjectNode second = TestClient.params("plain", "text", large + "x".repeat(1 << 18));

            assertThat(alice.request("tools/call", second).toString()).contains("this key's budget");
            assertThat(bob.text(second)).isEqualTo("ran");

            home.server.releaseHeld();
            first.join();
            eventually(() -> assertThat(used(alice)).isLessThan(before + 4096));
            assertThat(alice.text(second)).isEqualTo("ran");
        }
    }

    @Test
    void aServersAnswerDrawsOnItsCallersBudget() {
        home.add("mode: pooled\ntools: {plain: {}}");
        try (Charge _ = home.tighten(alice, 2 * Sizes.MIB)) {
            assertThat(alice.fails("plain", "bytes", MIB)).contains("this key's budget");
            bob.ok("plain", "bytes", MIB);
        }
        eventually(() -> assertThat(used(alice)).isZero());
    }

    @Test
    void outputPastTheBudgetIsCutAndTheCommandStillEnds() {
        TestClient own = alice.ofOwnTools();
        ObjectNode exec = exec(own, 1 << 20);
        assertThat(own.text(exec)).contains("Exit code 0", "output_read").doesNotContain("kept");
        assertThat(used(alice)).as("the kept output").isGreaterThanOrEqualTo(Sizes.MIB);

        try (Charge _ = home.tighten(alice, Sizes.MIB)) {
            assertThat(own.text(exec)).contains("Exit code 0", "Only the first").endsWith("the end");
        }
        TestClient withNothingKept = bob.ofOwnTools();
        ObjectNode other = exec(withNothingKept, 1 << 20);
        try (Charge _ = home.tighten(bob, Sizes.MIB)) {
            assertThat(withNothingKept.text(other))
                    .contains("Exit code 0", "budget")
                    .endsWith("the end");
        }
    }

    @Test
    void oneKeysOutputsNeverPushOutAnothersAndEndWithTheKeyOrAnIdleHour() {
        Matcher id =
                Pattern.compile("output \"(\\w+)\"").matcher(bob.ofOwnTools().text(exec(bob, 30_000)));
        assertThat(id.find()).isTrue();
        ObjectNode flood = exec(alice, 4 << 20);
        for (int i = 0; i < 17; i++) {
            alice.ofOwnTools().text(flood);
        }

        assertThat(bob.ofOwnTools().text(TestClient.params("output_read", "output", id.group(1))))
                .startsWith("xxx");

        home.revoke(alice);
        eventually(() -> assertThat(used(alice)).isLessThan(Sizes.MIB));
        long kept = used(bob);
        home.advance(Duration.ofMinutes(61));
        assertThat(used(bob)).isLessThan(kept - 30_000);
    }

    /** The call of a command that writes this much, in a new sandbox. */
    private ObjectNode exec(TestClient client, int bytes) {
        home.fake.host().install("/bin/sh", process -> {
            process.print("x".repeat(Integer.parseInt(process.argv().getLast())) + "the end");
            return 0;
        });
        String sandbox = home.fake.create(client.key(), FakeRuntime.spec()).id();
        return TestClient.params("sandbox_exec", "sandbox", sandbox, "command", String.valueOf(bytes));
    }

    private long used(TestClient client) {
        return home.budget(client).used(Resource.HEAP);
    }
}
