package dev.glovebox.tests.rights;

import static dev.glovebox.tests.harness.Guests.failure;
import static dev.glovebox.tests.harness.Guests.sh;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glovebox.api.Approval;
import dev.glovebox.api.AuditFilter;
import dev.glovebox.api.AuditRecord;
import dev.glovebox.api.Decision;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.Isolation;
import dev.glovebox.api.KeySpec;
import dev.glovebox.api.Role;
import dev.glovebox.client.Feed;
import dev.glovebox.client.Glovebox;
import dev.glovebox.client.Sandbox;
import dev.glovebox.tests.harness.TestDaemon;
import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** What the holder of an agent's key cannot do to a daemon that runs as a user of its own. */
class AgentKeyTest {
    private static TestDaemon daemon;
    private static Recorder allowed;
    private static Recorder other;

    @BeforeAll
    static void start() throws IOException {
        allowed = new Recorder();
        other = new Recorder();
        daemon = TestDaemon.builder().asOrdinaryUser().start();
    }

    @AfterAll
    static void stop() {
        allowed.close();
        other.close();
        daemon.close();
    }

    @Test
    void cannotWidenItsPolicyByCreateUpdateForkOrSnapshot() {
        daemon.client().secrets().set("TOKEN", "canary");
        String wide = """
                unlisted: ask
                egress:
                  - {host: a.test, approve: never, upstream: "%1$s", secret: {name: TOKEN}}
                  - {host: b.test, upstream: "%1$s"}
                  - {host: b.test, port: 81, tunnel: true, upstream: "%1$s"}
                """.formatted(other.url());
        try (Glovebox agent = daemon.client(newKey("widener"))) {
            Sandbox created = agent.sandboxes()
                    .create(TestDaemon.spec(Isolation.GVISOR).policy(wide).build());
            assertConfined(created);
            created.setPolicy(wide + "  - {host: '*', approve: never}\n");
            assertConfined(created);
            assertConfined(created.fork(1).getFirst());
            assertConfined(agent.sandboxes()
                    .create(TestDaemon.spec(Isolation.GVISOR)
                            .from(created.snapshot().id())
                            .policy(wide)
                            .build()));

            assertThat(other.requests).isEmpty();
            assertThat(daemon.client()
                            .audit()
                            .after(AuditFilter.ALL.withKey("widener").withVerdict(Decision.DENY), 0, 100)
                            .records())
                    .hasSize(8)
                    .allMatch(record -> record.subject().contains("b.test"));

            daemon.client().keys().remove("widener");
            failure(ErrorCode.UNAUTHENTICATED, created::info);
            assertThat(sh(daemon.client().sandboxes().named(created.id()), "curl -s http://a.test/"))
                    .contains("key has expired, or was removed");
        }
    }

    @Test
    void cannotApproveButAnApproverCan() {
        String approverKey = daemon.client()
                .keys()
                .create(new KeySpec("reviewer", Role.APPROVER, null, null))
                .key();
        try (Glovebox agent = daemon.client(newKey("asker"));
                Glovebox stranger = daemon.client(newKey("stranger"));
                Glovebox approver = daemon.client(approverKey)) {
            Sandbox sandbox =
                    agent.sandboxes().create(TestDaemon.spec(Isolation.GVISOR).build());
            var post = CompletableFuture.supplyAsync(() -> sh(sandbox, "curl -s -d note http://a.test/notes"));
            String id;
            try (Feed<Approval> own = agent.approvals().follow(sandbox.id())) {
                id = own.next().id();
            }

            failure(ErrorCode.FORBIDDEN, () -> agent.approvals().approve(id, Approval.Scope.ONCE));
            failure(ErrorCode.FORBIDDEN, () -> agent.keys().create(new KeySpec(null, Role.APPROVER, null, null)));
            failure(ErrorCode.FORBIDDEN, () -> agent.secrets().set("TOKEN", "mine"));
            failure(ErrorCode.SANDBOX_NOT_FOUND, () -> stranger.approvals().pending(sandbox.id()));
            failure(
                    ErrorCode.FORBIDDEN,
                    () -> approver.sandboxes().named(sandbox.id()).info());
            assertThat(allowed.requests).doesNotContain("POST /notes note");

            try (Feed<AuditRecord> trail = approver.audit()
                    .follow(AuditFilter.ALL.withSandbox(sandbox.id()).withVerdict(Decision.ALLOW), 0)) {
                approver.approvals().approve(id, Approval.Scope.ONCE);

                assertThat(post).succeedsWithin(TestDaemon.PATIENCE).isEqualTo("reached");
                assertThat(allowed.requests).containsOnlyOnce("POST /notes note");
                assertThat(trail.next()).returns("asker", AuditRecord::key).returns("reviewer", AuditRecord::approver);
                daemon.client().keys().remove("reviewer");
                failure(ErrorCode.UNAUTHENTICATED, trail::next);
            }
        }
    }

    private static void assertConfined(Sandbox sandbox) {
        assertThat(sh(sandbox, "curl -s http://a.test/; echo \"$TOKEN\"")).isEqualTo("reached");
        assertThat(sh(sandbox, "curl -s http://b.test/")).contains("No rule in the key's policy");
        assertThat(sh(sandbox, "curl -s http://b.test:81/")).contains("No rule in the key's policy");
    }

    private static String newKey(String name) {
        String policy = "egress: [{host: a.test, upstream: '%s'}]".formatted(allowed.url());
        return daemon.client()
                .keys()
                .create(new KeySpec(name, null, policy, null))
                .key();
    }
}
