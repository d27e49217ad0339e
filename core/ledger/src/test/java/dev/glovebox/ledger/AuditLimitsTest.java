package dev.glovebox.ledger;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.glovebox.api.AuditFilter;
import dev.glovebox.api.AuditPage;
import dev.glovebox.api.AuditRecord;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.KeySpec;
import dev.glovebox.api.Principal;
import dev.glovebox.api.Role;
import dev.glovebox.api.Sizes;
import dev.glovebox.ledger.budget.Budget;
import dev.glovebox.ledger.budget.Charge;
import dev.glovebox.ledger.budget.Resource;
import dev.glovebox.ledger.storage.Database;
import dev.glovebox.ledger.trail.AuditChain;
import dev.glovebox.ledger.trail.AuditRates;
import dev.glovebox.ledger.trail.AuditRefusal;
import dev.glovebox.ledger.trail.AuditRow;
import dev.glovebox.ledger.trail.AuditWriter;
import dev.glovebox.ledger.trail.Unended;
import java.nio.file.Path;
import java.sql.SQLException;
import java.time.Clock;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What keys may add to the trail, and what one read takes out of it. */
class AuditLimitsTest extends LedgerFixture {
    private static final String MEBIBYTE = "x".repeat((1 << 20) - 258);

    private final AuditRates rates = new AuditRates();

    @Test
    void manySandboxesDoNotMultiplyTheRateOfTheirKey() {
        assertThat(admitted("a", 0)).isEqualTo(128);
        assertThat(admit("a", "new", 9_000))
                .matches(it -> !it.first() && it.message().contains("This key"));
        assertThat(admit("b", "other", 9_000)).isNull();
        assertThat(admitted("a", 80_000)).isEqualTo(10);
    }

    @Test
    void manyKeysShareOneRateThatNeverShutsOutAQuietKeyOrTheOperator() {
        int all = IntStream.range(0, 5).map(key -> admitted("k" + key, 0)).sum();

        assertThat(all).isEqualTo(256 + 3 * 8);
        assertThat(admit("k4", "new", 0))
                .matches(it -> it.message().contains("All keys") && it.message().contains("is 8"));
        assertThat(admit("quiet", "q", 0)).isNull();
        assertThat(admit(null, "the operator's", 0)).isNull();
    }

    @Test
    void guestsEmptyNoBucketOfTheirOwnersCalls() {
        for (int i = 0; i < 512; i++) {
            var _ = admit(AuditEvent.REQUEST, "k" + i / 160, "s" + i / 40, 0);
        }
        assertThat(admit(AuditEvent.REQUEST, "k0", "s0", 0)).isNotNull();
        assertThat(admit(AuditEvent.REQUEST, "k0", "new", 0)).isNotNull();

        assertThat(admit("k0", "s0", 0)).isNull();
        assertThat(admitted("k0", 0)).isEqualTo(127);
    }

    @Test
    void guestsLeaveSomeDiskToTheirOwnersCalls() throws SQLException {
        Principal agent = agent("bot");
        ledger.audit().appendCall(AuditEvent.of("file.read").by(agent));
        long limit = ledger.budgets().of(agent).limit(Resource.DISK);
        sql("audit.db", "UPDATE usage SET bytes = " + (limit - limit / 16));
        restart();

        assertFails(
                ErrorCode.QUOTA_EXCEEDED,
                () -> ledger.audit()
                        .appendLimited(AuditEvent.of(AuditEvent.REQUEST).by(agent)));
        ledger.audit().appendCall(AuditEvent.of("command.signal").by(agent));
    }

    @Test
    void aKeyThatHasEndedIsChargedNoMore() {
        Principal agent = agent("bot");
        Unended start = ledger.audit().begin(AuditEvent.of("command.start").by(agent));
        assertThat(disk(agent)).isPositive();

        ledger.keys().revoke(OPERATOR, agent.id());
        ledger.audit().append(AuditEvent.endOf(start, "command.end"));

        assertThat(ledger.budgets().used(Resource.DISK)).isZero();
    }

    @Test
    void anEndIsWrittenOnceThoughTheHeadCannotBe(@TempDir Path folder) {
        try (Database database = Database.open(folder.resolve("audit.db"), AuditTrail.MIGRATIONS)) {
            var chain = new AuditChain(database, folder, Clock.systemUTC());
            var writer = new AuditWriter(chain, _ -> {});
            chain.close(); // This closes the head's file, and leaves the database open.

            writer.writeLater(AuditEvent.of("command.end").draft(0));
            writer.flush();
            writer.close(() -> {});

            assertThat(database.read(AuditChain::highest)).isOne();
        }
    }

    @Test
    void aKeysRecordsDrawOnItsDiskUntilTheyArePrunedAndAcrossARestart() {
        Principal agent = agent("bot");
        ledger.audit().appendCall(AuditEvent.of("file.read").by(agent).subject("é\0".repeat(1000)));
        pass(Duration.ofDays(1));
        ledger.audit().appendCall(AuditEvent.of("file.read").by(agent));
        assertThat(disk(agent)).isEqualTo(3000 + 2 * 258);

        restart();
        assertThat(disk(agent)).isEqualTo(3000 + 2 * 258);

        ledger.audit().prune(now);
        assertThat(disk(agent)).isEqualTo(258);
        restart();
        assertThat(disk(agent)).isEqualTo(258);
    }

    @Test
    void aKeyWithNoDiskLeftMayStillEndAndRemoveAndOthersGoOn() throws SQLException {
        Principal agent = agent("bot");
        AuditTrail audit = ledger.audit();
        Unended start = audit.begin(AuditEvent.of("command.start").by(agent));
        Budget budget = ledger.budgets().of(agent);
        try (Charge snapshots = budget.charge(Resource.DISK, "A test")) {
            snapshots.force(budget.limit(Resource.DISK));
            audit.appendCall(AuditEvent.of("file.read").by(agent));
        }
        sql("audit.db", "UPDATE usage SET bytes = " + budget.limit(Resource.DISK) / 8);
        restart();
        refusedUntilThereIsRoom(agent, start);

        assertThat(trail(AuditFilter.ALL.withKey("bot")))
                .extracting(AuditRecord::action)
                .containsExactly(
                        "command.start", "file.read", "audit.limit", "command.end", "sandbox.remove", "file.read");
    }

    private void refusedUntilThereIsRoom(Principal agent, Unended start) {
        AuditTrail audit = ledger.audit();
        Budget budget = ledger.budgets().of(agent);
        try (Charge full = budget.charge(Resource.DISK, "A test")) {
            full.force(budget.limit(Resource.DISK));
            for (String action : List.of("command.start", "file.remove")) {
                assertThatThrownBy(() -> audit.appendCall(AuditEvent.of(action).by(agent)))
                        .hasFieldOrPropertyWithValue("code", ErrorCode.QUOTA_EXCEEDED)
                        .hasMessageContaining("of disk");
            }
            audit.appendLater(AuditEvent.endOf(start, "command.end"));
            audit.appendCall(AuditEvent.of("sandbox.remove").by(agent));
            audit.appendCall(AuditEvent.of("file.read").by(agent("other")));
        }
        audit.appendCall(AuditEvent.of("file.read").by(agent));
    }

    @Test
    void anEndThatCannotBeWrittenIsWrittenOnceWhenItCan() throws SQLException {
        Unended start = ledger.audit().begin(AuditEvent.of("command.start").subject("x".repeat(300)));
        ledger.audit().setPid(start, 7);
        restart();
        assertThat(ledger.audit().unended("command.start"))
                .extracting(Unended::pid)
                .containsExactly(7);

        sql("audit.db", "CREATE TRIGGER broken BEFORE INSERT ON audit BEGIN SELECT RAISE(FAIL, 'no room'); END");
        ledger.audit().appendLater(AuditEvent.endOf(start, "command.end"));
        assertThat(ledger.audit().unended("command.start")).hasSize(1);
        sql("audit.db", "DROP TRIGGER broken");
        restart();

        assertThat(ledger.audit().unended("command.start")).isEmpty();
        assertThat(trail(AuditFilter.ALL.withAction("command.end")))
                .singleElement()
                .satisfies(end -> {
                    assertThat(end.details()).containsEntry("start", "1");
                    assertThat(end.subject()).hasSize(203);
                });
        assertThat(ledger.audit().verify(OPERATOR).problem()).isNull();
    }

    @Test
    void aPageIsBoundedInBytesAndSaysThatThereIsMore() {
        AuditEvent large = AuditEvent.of("file.read");
        IntStream.range(0, 32).forEach(i -> large.detail("d" + i, "x".repeat(4096)));
        IntStream.range(0, 40).forEach(_ -> ledger.audit().append(large));
        int fit = (int) (4 * Sizes.MIB / (32 * 4096));

        AuditPage first = ledger.audit().after(OPERATOR, AuditFilter.ALL, 0, 1000);
        AuditPage rest = ledger.audit().after(OPERATOR, AuditFilter.ALL, first.next(), 1000);
        AuditPage newest = ledger.audit().before(OPERATOR, AuditFilter.ALL, Long.MAX_VALUE, 1000);

        assertThat(List.of(first, rest, newest))
                .extracting(page -> page.records().size())
                .containsExactly(fit, 40 - fit, fit);
        assertThat(List.of(first, rest, newest)).extracting(AuditPage::more).containsExactly(true, false, true);
        assertThat(newest.records().getLast().seq()).isEqualTo(40);
        assertThat(ledger.audit().verify(OPERATOR).records()).isEqualTo(40);
    }

    /** How many MiB a key gets in, each from another sandbox. */
    private int admitted(String key, long time) {
        int count = 0;
        AuditRefusal refusal;
        while ((refusal = admit(key, key + count, time)) == null) {
            count++;
        }
        assertThat(refusal.first()).isTrue();
        return count;
    }

    private @Nullable AuditRefusal admit(@Nullable String key, String sandbox, long time) {
        return admit("file.read", key, sandbox, time);
    }

    private @Nullable AuditRefusal admit(String action, @Nullable String key, String sandbox, long time) {
        return rates.admit(
                new AuditRow(0, time, action, key, sandbox, MEBIBYTE, null, null, null, null, "{}", "", key));
    }

    private Principal agent(String name) {
        return ledger.keys()
                .authenticate(ledger.keys()
                        .create(OPERATOR, new KeySpec(name, Role.AGENT, null, null))
                        .key());
    }

    private long disk(Principal agent) {
        return ledger.budgets().of(agent).used(Resource.DISK);
    }
}
