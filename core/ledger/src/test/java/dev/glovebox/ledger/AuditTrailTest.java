package dev.glovebox.ledger;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.glovebox.api.AuditCheck;
import dev.glovebox.api.AuditFilter;
import dev.glovebox.api.AuditPage;
import dev.glovebox.api.AuditRecord;
import dev.glovebox.api.Decision;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.ledger.trail.AuditActions;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class AuditTrailTest extends LedgerFixture {
    @Test
    void keepsEveryPartAndStillVerifiesAfterARestart() {
        ledger.audit()
                .append(AuditEvent.of("egress.request")
                        .key("bot")
                        .sandbox("s1")
                        .subject("GET \0\u001b\ud800é")
                        .decision(Decision.ALLOW)
                        .rule("{host: a.test}")
                        .policy("abc")
                        .approver("reviewer")
                        .detail("status", 200)
                        .detail("none", null));
        restart();
        ledger.audit().append(AuditEvent.of("command.start").subject("x".repeat(100_000)));

        List<AuditRecord> records = trail(AuditFilter.ALL);
        assertThat(records.getFirst())
                .isEqualTo(new AuditRecord(
                        1,
                        now,
                        "egress.request",
                        "bot",
                        "s1",
                        "GET \0\u001b?é",
                        Decision.ALLOW,
                        "{host: a.test}",
                        "abc",
                        "reviewer",
                        Map.of("status", "200"),
                        records.getFirst().hash()));
        assertThat(records.getLast().subject()).endsWith("(83616 more characters)");
        assertThat(verify()).isEqualTo(new AuditCheck(true, 2, records.getLast().hash(), null));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "UPDATE audit SET subject = 'x' WHERE seq = 3",
                "UPDATE audit SET time = time + 1 WHERE seq = 5",
                "UPDATE audit SET verdict = 'allow', details = '[' WHERE seq = 1",
                "UPDATE audit SET approver = '' WHERE seq = 2",
                "UPDATE audit SET hash = upper(hash) WHERE seq = 5",
                "UPDATE audit SET seq = 0 WHERE seq = 2; UPDATE audit SET seq = 2 WHERE seq = 3; UPDATE audit SET seq = 3 WHERE seq = 0",
                "DELETE FROM audit WHERE seq = 1",
                "DELETE FROM audit WHERE seq = 3",
                "DELETE FROM audit WHERE seq = 5",
                "DELETE FROM audit",
                "INSERT INTO audit SELECT 6, time, action, key, sandbox, subject, verdict, rule, policy, approver, details, hash, payer FROM audit WHERE seq = 5"
            })
    void anyEditShowsAndLaterUseDoesNotHideIt(String edit) throws SQLException {
        fill(5);
        assertThat(verify().intact()).isTrue();

        sql("audit.db", edit);

        assertThat(verify().problem()).isNotBlank();
        fill(2);
        assertThat(verify().intact()).isFalse();
        restart();
        fill(2);
        assertThat(verify().intact()).isFalse();
        assertThat(trail(AuditFilter.ALL)).isNotEmpty();
    }

    @ParameterizedTest
    @ValueSource(strings = {"audit.head", "audit.key", "audit.db", "audit.head audit.db"})
    void aLostFileShows(String names) throws IOException {
        fill(3);
        close();
        for (String name : names.split(" ", -1)) {
            Files.delete(file(name));
        }
        open();
        restart();
        fill(1);

        assertThat(verify().intact()).isFalse();
    }

    @Test
    void aHeadThatLagsAfterAPowerCutCatchesUp() throws IOException {
        fill(2);
        byte[] earlier = Files.readAllBytes(file("audit.head"));
        fill(3);
        close();
        Files.write(file("audit.head"), earlier);
        open();
        fill(1);

        assertThat(verify().problem()).isNull();
        assertThat(verify().records()).isEqualTo(6);
    }

    @Test
    void aFailedWriteThrowsAndLeavesTheChainWhole() throws SQLException {
        sql("audit.db", "CREATE TRIGGER broken BEFORE INSERT ON audit BEGIN SELECT RAISE(FAIL, 'no room'); END");

        assertThatThrownBy(() -> ledger.secrets().set(OPERATOR, "A", "v")).hasMessageContaining("cannot record it");
        assertThat(ledger.secrets().has("A")).isFalse();

        sql("audit.db", "DROP TRIGGER broken");
        fill(1);
        assertThat(verify().problem()).isNull();
    }

    @Test
    void writersAtOnceEachGetARecordOfTheirOwn() throws InterruptedException {
        List<Long> numbers = together(300, () -> {
            Thread.currentThread().interrupt();
            return ledger.audit().append(AuditEvent.of("command.start"));
        });

        assertThat(numbers).doesNotHaveDuplicates();
        assertThat(verify().records()).isEqualTo(300);
        assertThat(verify().problem()).isNull();
    }

    @Test
    void filtersAndPages() {
        Instant start = now;
        fill(6);
        AuditFilter odd = AuditFilter.ALL.withSandbox("s1");

        assertThat(numbers(odd)).containsExactly(2L, 4L, 6L);
        assertThat(numbers(odd.withVerdict(Decision.DENY).withKey("bot"))).containsExactly(6L);
        assertThat(numbers(AuditFilter.ALL.between(start.plusSeconds(60), start.plusSeconds(180))))
                .containsExactly(2L, 3L);
        assertThat(numbers(AuditFilter.ALL.withAction("egress"))).hasSize(6);
        assertThat(numbers(AuditFilter.ALL.withAction("egr"))).isEmpty();
        assertThat(numbers(AuditFilter.ALL.withKey("' OR 1=1 --"))).isEmpty();
        assertThat(ledger.audit().after(APPROVER, odd, 0, 2).next()).isEqualTo(4);
        assertThat(ledger.audit().before(APPROVER, odd, Long.MAX_VALUE, 2).records())
                .extracting(AuditRecord::seq)
                .containsExactly(4L, 6L);
        assertFails(ErrorCode.FORBIDDEN, () -> ledger.audit().after(AGENT, odd, 0, 1));
        assertFails(ErrorCode.FORBIDDEN, () -> ledger.audit().verify(AGENT));
    }

    @Test
    void theManualListsEachAction() throws IOException {
        String table = Files.readString(Path.of("../../docs/reference/audit.md"))
                .split("Second parts.*", -1)[1]
                .split("\n\n", -1)[0];
        List<String> listed = new ArrayList<>();
        table.lines().forEach(line -> {
            List<String> words = Pattern.compile("`(.+?)`")
                    .matcher(line)
                    .results()
                    .map(it -> it.group(1))
                    .toList();
            words.stream().skip(1).forEach(verb -> listed.add(words.getFirst() + "." + verb));
        });

        assertThat(listed).containsExactlyInAnyOrderElementsOf(AuditActions.ALL);
        assertThatThrownBy(() -> AuditEvent.of("command.unlisted")).hasMessageContaining("AuditActions");
    }

    @Test
    void findsASpanOfTimeInALongTrail() throws SQLException {
        sql("audit.db", """
                WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 30000)
                INSERT INTO audit (seq, time, action, subject, details, hash) SELECT i, i % 20000, 'a.b', '', '{}', '' FROM n""");
        restart();

        assertThat(numbers(AuditFilter.ALL.between(Instant.ofEpochMilli(7), Instant.ofEpochMilli(9))))
                .containsExactly(7L, 8L, 20007L, 20008L);
        assertThat(numbers(AuditFilter.ALL.between(now, null))).isEmpty();
        AuditFilter wide = AuditFilter.ALL.between(Instant.ofEpochMilli(7), null);
        assertThat(numbers(wide)).startsWith(7L).endsWith(1006L);
        assertThat(ledger.audit().before(OPERATOR, wide, Long.MAX_VALUE, 2).records())
                .extracting(AuditRecord::seq)
                .containsExactly(29999L, 30000L);
    }

    @Test
    void aFollowerWakesForARecordThatMatches() throws Exception {
        try (ExecutorService pool = Executors.newVirtualThreadPerTaskExecutor()) {
            Future<AuditPage> page = pool.submit(() ->
                    ledger.audit().follow(OPERATOR, AuditFilter.ALL.withSandbox("s1"), 0, 10, Duration.ofMinutes(1)));
            fill(2);

            assertThat(page.get().records()).extracting(AuditRecord::seq).containsExactly(2L);
        }
    }

    @Test
    void aFloodIsRefusedForItsSandboxAloneAndSaysSoOnce() {
        AuditEvent large = AuditEvent.of("egress.request").sandbox("s1");
        IntStream.range(0, 32).forEach(i -> large.detail("d" + i, "x".repeat(4000)));

        assertFails(
                ErrorCode.QUOTA_EXCEEDED,
                () -> IntStream.range(0, 300).forEach(_ -> ledger.audit().appendLimited(large)));
        assertFails(
                ErrorCode.QUOTA_EXCEEDED,
                () -> ledger.audit()
                        .appendLimited(AuditEvent.of("egress.connect").sandbox("s1")));

        ledger.audit().appendLimited(AuditEvent.of("egress.connect").sandbox("s2"));
        ledger.audit().appendLimited(AuditEvent.of("file.read").sandbox("s1"));
        ledger.audit().append(AuditEvent.of("sandbox.remove").sandbox("s1"));
        pass(Duration.ofSeconds(10));
        ledger.audit().appendLimited(large);
        assertThat(trail(AuditFilter.ALL.withAction("audit.limit"))).hasSize(1);
    }

    @Test
    void retentionKeepsTheRestVerifiable() throws SQLException {
        Instant start = now;
        fill(5);

        assertThat(ledger.audit().prune(start.plusSeconds(150))).isEqualTo(3);
        restart();

        assertThat(trail(AuditFilter.ALL)).extracting(AuditRecord::seq).containsExactly(4L, 5L, 6L);
        assertThat(verify().problem()).isNull();
        sql("audit.db", "DELETE FROM audit WHERE seq = 4");
        assertThat(verify().intact()).isFalse();
    }

    @Test
    void onlyTheOperatorShortensRetentionAndNotBelowADay() {
        fill(2);
        pass(Duration.ofDays(3));

        assertFails(ErrorCode.FORBIDDEN, () -> ledger.retention().set(APPROVER, Duration.ofDays(2)));
        assertFails(ErrorCode.INVALID_ARGUMENT, () -> ledger.retention().set(OPERATOR, Duration.ofSeconds(90)));
        ledger.retention().enforce();
        assertThat(trail(AuditFilter.ALL)).hasSize(2);

        ledger.retention().set(OPERATOR, Duration.ofDays(2));

        assertThat(trail(AuditFilter.ALL))
                .extracting(AuditRecord::action)
                .containsExactly("setting.set", "audit.prune");
        assertThat(verify().problem()).isNull();
    }

    @Test
    void backdatingDoesNotGetRecordsRemoved() throws SQLException {
        Instant start = now;
        fill(5);
        sql("audit.db", "UPDATE audit SET time = 0 WHERE seq <= 3");

        assertThat(ledger.audit().prune(start)).isZero();
        assertThat(verify().intact()).isFalse();
    }

    private void fill(int count) {
        for (int i = 0; i < count; i++) {
            ledger.audit()
                    .append(AuditEvent.of("egress.request")
                            .key("bot")
                            .sandbox("s" + i % 2)
                            .subject("r" + i)
                            .decision(i < 4 ? Decision.ASK : Decision.DENY));
            pass(Duration.ofMinutes(1));
        }
    }

    private List<Long> numbers(AuditFilter filter) {
        return trail(filter).stream().map(AuditRecord::seq).toList();
    }

    private AuditCheck verify() {
        return ledger.audit().verify(APPROVER);
    }
}
