package dev.glovebox.ledger;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.glovebox.api.AuditFilter;
import dev.glovebox.api.AuditRecord;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.KeySpec;
import dev.glovebox.api.NewKey;
import dev.glovebox.api.Principal;
import dev.glovebox.api.Role;
import dev.glovebox.ledger.storage.Database;
import dev.glovebox.policy.Policy;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;

class KeysAndSecretsTest extends LedgerFixture {
    private static final String POLICY = "egress: [{host: a.test}]";

    @Test
    void theOperatorsTokenAndKeysOutlastARestartAndOnlyHashesAreKept() throws IOException {
        String token = Files.readString(home.resolve("token"));
        NewKey key = ledger.keys().create(OPERATOR, new KeySpec("nightly", null, POLICY, null));
        restart();

        assertThat(key.key()).matches("e2b_[0-9a-f]{40}");
        assertThat(ledger.keys().authenticate(token)).isEqualTo(OPERATOR);
        assertThat(ledger.keys().authenticate(key.key()))
                .isEqualTo(new Principal(key.info().id(), "nightly", Role.AGENT));
        assertThat(ledger.keys().list(OPERATOR)).containsExactly(key.info());
        assertThat(ledger.keys().ceiling(key.info().id())).contains(Policy.parse(POLICY));
        assertThat(ledger.keys().ceiling(OPERATOR.id())).isEmpty();
        assertThat(onDisk()).contains("nightly").doesNotContain(key.key().substring(4));
        assertFails(ErrorCode.UNAUTHENTICATED, () -> ledger.keys().authenticate(""));
    }

    @Test
    void aKeyThatEndsLeavesItsSandboxesNothing() {
        List<String> ended = new CopyOnWriteArrayList<>();
        ledger.keys().onRevoke(ended::add);
        NewKey revoked = ledger.keys().create(OPERATOR, new KeySpec("a", null, POLICY, null));
        NewKey expired = ledger.keys().create(OPERATOR, new KeySpec("b", null, POLICY, Duration.ofHours(1)));

        ledger.keys().revoke(OPERATOR, "a");
        pass(Duration.ofHours(1));

        await().until(() ->
                ended.equals(List.of(revoked.info().id(), expired.info().id())));
        restart();
        for (NewKey key : List.of(revoked, expired)) {
            assertFails(ErrorCode.UNAUTHENTICATED, () -> ledger.keys().authenticate(key.key()));
            assertThat(ledger.keys().ceiling(key.info().id())).contains(Policy.NONE);
        }
    }

    @Test
    void aTemporaryKeyIsUnlistedAndLastsWhileItIsRenewed() {
        NewKey key = ledger.keys().createTemporary(OPERATOR, "mcp", POLICY, Duration.ofMinutes(2));
        ledger.keys().renew(OPERATOR, key.info().id(), Duration.ofMinutes(4));
        pass(Duration.ofMinutes(3));

        assertThat(ledger.keys().authenticate(key.key()).role()).isEqualTo(Role.AGENT);
        assertThat(ledger.keys().list(OPERATOR)).isEmpty();
        pass(Duration.ofMinutes(1));
        assertThat(ledger.keys().isLive(key.info().id())).isFalse();
    }

    @Test
    void aTemporaryKeyIsRemovedByTheNameThatTheTrailShows() {
        NewKey key = ledger.keys().createTemporary(OPERATOR, "mcp-serve-a", POLICY, Duration.ofMinutes(2));

        ledger.keys().revoke(OPERATOR, "mcp-serve-a");

        assertThat(ledger.keys().isLive(key.info().id())).isFalse();
    }

    @Test
    void refusesBadKeys() {
        Keys keys = ledger.keys();
        keys.create(OPERATOR, new KeySpec("a", null, null, null));

        assertFails(ErrorCode.ALREADY_EXISTS, () -> keys.create(OPERATOR, new KeySpec("a", null, null, null)));
        assertFails(ErrorCode.INVALID_ARGUMENT, () -> keys.create(OPERATOR, new KeySpec("Operator", null, null, null)));
        assertFails(
                ErrorCode.INVALID_ARGUMENT, () -> keys.create(OPERATOR, new KeySpec(null, Role.OPERATOR, null, null)));
        assertFails(ErrorCode.INVALID_POLICY, () -> keys.create(OPERATOR, new KeySpec(null, null, "egres: []", null)));
        assertThat(keys.list(OPERATOR)).hasSize(1);
    }

    @Test
    void onlyTheOperatorManagesKeysAndSecrets() {
        for (Principal caller : List.of(AGENT, APPROVER)) {
            assertFails(ErrorCode.FORBIDDEN, () -> ledger.keys().create(caller, new KeySpec(null, null, null, null)));
            assertFails(ErrorCode.FORBIDDEN, () -> ledger.keys().list(caller));
            assertFails(ErrorCode.FORBIDDEN, () -> ledger.keys().revoke(caller, "a"));
            assertFails(ErrorCode.FORBIDDEN, () -> ledger.keys().renew(caller, caller.id(), Duration.ofDays(1)));
            assertFails(ErrorCode.FORBIDDEN, () -> ledger.secrets().set(caller, "A", "v"));
            assertFails(ErrorCode.FORBIDDEN, () -> ledger.secrets().list(caller));
            assertFails(ErrorCode.FORBIDDEN, () -> ledger.secrets().remove(caller, "A"));
        }
    }

    @Test
    void aSecretIsEncryptedInFilesThatOnlyTheOwnerReads() throws IOException {
        ledger.secrets().set(OPERATOR, "API_KEY", "\uFEFFcanary-value\r\n");
        restart();

        assertThat(ledger.secretValues().read("API_KEY")).contains("canary-value");
        assertThat(onDisk()).contains("API_KEY").doesNotContain("canary-value");
        for (Path path : files(home)) {
            assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(path)))
                    .as("%s", path)
                    .isEqualTo("rw-------");
        }
        ledger.secrets().remove(OPERATOR, "API_KEY");
        assertThat(ledger.secretValues().read("API_KEY")).isEmpty();
        assertThat(trail(AuditFilter.ALL))
                .extracting(AuditRecord::action)
                .containsExactly("secret.set", "secret.remove");
    }

    @Test
    void aSecretCannotSplitAHeaderOrMoveToAnotherName() throws Exception {
        assertFails(ErrorCode.INVALID_ARGUMENT, () -> ledger.secrets().set(OPERATOR, "A", "v\r\nHost: b.test"));
        ledger.secrets().set(OPERATOR, "A", "v");
        sql("state.db", "UPDATE secrets SET name = 'B'");

        assertThatThrownBy(() -> ledger.secretValues().read("B")).hasMessageContaining("cannot be decrypted");
    }

    @Test
    void aDatabaseKeepsNothingOfAFailedWriteAndRefusesANewerFormat() {
        Path file = home.resolve("odd ?name%41/test.db");
        try (Database database = Database.open(file, "dev/glovebox/ledger/state")) {
            assertFails(
                    ErrorCode.INTERNAL,
                    () -> database.update(handle -> {
                        handle.execute("INSERT INTO approvals VALUES ('a', '')");
                        handle.execute("INSERT INTO approvals VALUES ('a', '')");
                    }));
            int rows = database.read(handle -> handle.select("SELECT count(*) FROM approvals")
                    .mapTo(int.class)
                    .one());
            assertThat(rows).isZero();
            database.update(handle -> handle.execute("PRAGMA user_version = 999"));
        }

        assertThat(file).isNotEmptyFile();
        assertThatThrownBy(() -> Database.open(file, "dev/glovebox/ledger/state"))
                .hasMessageContaining("newer Glovebox");
    }
}
