package dev.glovebox.ledger.budget;

import static dev.glovebox.ledger.budget.Resource.DISK;
import static dev.glovebox.ledger.budget.Resource.HEAP;
import static dev.glovebox.ledger.budget.Resource.RECORDS;
import static dev.glovebox.ledger.budget.Resource.SLOTS;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.Principal;
import dev.glovebox.api.Role;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;

class BudgetsTest {
    private final AtomicLong free = new AtomicLong(8000);
    private final Budgets budgets = new Budgets(new BudgetLimits(
            Map.of(HEAP, 1600L, RECORDS, 100L, DISK, 1600L, SLOTS, 2L),
            Map.of(HEAP, 4000L, RECORDS, 400L, SLOTS, 80L),
            free::get));
    private final Budget a = budgets.ofKey("a");

    private static void assertRefused(ThrowingCallable call, ErrorCode code, String words) {
        assertThatThrownBy(call)
                .isInstanceOfSatisfying(
                        GloveboxException.class, e -> assertThat(e.code()).isEqualTo(code))
                .hasMessageContaining(words);
    }

    @Test
    void chargesOfOneKeyAddUp() {
        try (Charge _ = a.take(HEAP, 1000, "This")) {
            assertRefused(
                    () -> a.take(HEAP, 601, "This"), ErrorCode.QUOTA_EXCEEDED, "this key's budget of 1.6KiB of memory");
            a.take(HEAP, 600, "This").close();
            budgets.ofKey("b").take(HEAP, 1600, "This").close();
        }
        assertThat(budgets.used(HEAP)).isZero();
    }

    @Test
    void whatCanNeverFitIsTooLarge() {
        Charge charge = a.take(HEAP, 1600, "This");

        assertRefused(() -> charge.add(1), ErrorCode.TOO_LARGE, "1.6KiB of memory for calls that a key may use");
        assertThat(charge.amount()).isEqualTo(1600);
    }

    @Test
    void keysAtTheirLimitsLeaveRoomForOneThatUsesLittleAndForTheOperator() {
        var _ = a.take(HEAP, 1600, "This");
        var _ = budgets.ofKey("b").take(HEAP, 1100, "This");
        Charge third = budgets.ofKey("c").take(HEAP, 300, "This");

        assertRefused(() -> third.add(1), ErrorCode.QUOTA_EXCEEDED, "the daemon's budget");
        Charge little = budgets.ofKey("d").take(HEAP, 100, "This");
        assertRefused(() -> little.add(1), ErrorCode.QUOTA_EXCEEDED, "the daemon's budget");
        Charge operator = budgets.of(Principal.OPERATOR).take(HEAP, 400, "This");
        assertRefused(() -> operator.add(1), ErrorCode.QUOTA_EXCEEDED, "the daemon's budget");
        budgets.ofKey("e").take(HEAP, 100, "This").close();
    }

    @Test
    void aCacheLeavesHalfForCalls() {
        Charge cache = a.charge(HEAP, "This");

        assertThat(cache.addIfSpare(800)).isTrue();
        assertThat(cache.addIfSpare(1)).isFalse();
        a.take(HEAP, 800, "This").close();
    }

    @Test
    void aKeysEntriesPushOutOnlyItsOwn() {
        var ann = new Principal("a", "ann", Role.AGENT);
        var bob = new Principal("b", "bob", Role.AGENT);
        var cache = new KeyedCache<Integer, String>(budgets, 0, 1000);
        assertThat(cache.put(bob, 1, "bob's", 400)).isTrue();

        for (int i = 1; i <= 3; i++) {
            assertThat(cache.put(ann, i, "ann's", 400)).isTrue();
        }
        assertThat(cache.put(ann, 4, "too large", 1001)).isFalse();

        assertThat(cache.get(ann, 1)).isNull();
        assertThat(cache.get(ann, 2)).isEqualTo("ann's");
        assertThat(cache.get(bob, 1)).isEqualTo("bob's");
        try (Charge _ = a.take(HEAP, 800, "This")) {
            assertThat(cache.put(ann, 5, "past what it holds", 900)).isFalse();
            assertThat(cache.put(ann, 6, "in place of one", 400)).isTrue();
            assertThat(cache.get(ann, 2)).isEqualTo("ann's");
        }
        cache.forget("a");
        cache.remove(bob, 1);
        assertThat(budgets.used(HEAP)).isZero();
    }

    @Test
    void whatIsForcedCountsAgainstLaterCharges() {
        Charge stored = a.charge(DISK, "This");
        stored.force(2000);

        assertRefused(() -> a.requireRoom(DISK, "A snapshot"), ErrorCode.QUOTA_EXCEEDED, "A snapshot does not fit");
        stored.release(500);
        a.requireRoom(DISK, "A snapshot");
    }

    @Test
    void theDaemonsDiskIsWhatIsFreeAndOnlyTheOperatorMayFillIt() {
        free.set(800);

        assertRefused(() -> a.take(DISK, 601, "This"), ErrorCode.QUOTA_EXCEEDED, "the daemon's budget");
        a.take(DISK, 600, "This").close();
        budgets.of(Principal.OPERATOR).take(DISK, 9000, "This").close();
    }

    @Test
    void aRefusedOrClosedCallHoldsNothing() {
        assertRefused(() -> a.open(1601, "This"), ErrorCode.TOO_LARGE, "memory");
        Charge first = a.open(10, "This");
        Charge second = a.open(10, "This");
        assertRefused(() -> a.open(10, "This"), ErrorCode.QUOTA_EXCEEDED, "2 open calls and connections");
        first.close();
        first.close();
        second.close();
        second.add(5);

        assertThat(budgets.used(HEAP) + budgets.used(SLOTS)).isZero();
    }

    @Test
    void aServiceDrawsOnTheBudgetOfTheKeyThatItActsFor() {
        var _ = budgets.of(new Principal("internal:mcp/a", "name", Role.OPERATOR))
                .take(HEAP, 7, "This");

        assertThat(a.used(HEAP)).isEqualTo(7);
    }

    @Test
    void jsonCostsMoreForItsTokensThanForItsText() throws IOException {
        assertThat(cost("[\"[{,:\\\",,\"]")).isEqualTo(3 * 12 + 48);
        assertThat(cost("[1,2,3,{},4]")).isEqualTo(3 * 12 + 6 * 48);
    }

    private long cost(String json) throws IOException {
        try (Charge charge = a.charge(HEAP, "This")) {
            assertThat(JsonCost.read(new ByteArrayInputStream(json.getBytes(UTF_8)), 100, charge))
                    .asString(UTF_8)
                    .isEqualTo(json);
            return charge.amount();
        }
    }
}
