package dev.glovebox.ledger;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.glovebox.api.Approval;
import dev.glovebox.api.Approval.Scope;
import dev.glovebox.api.Approval.State;
import dev.glovebox.api.AuditFilter;
import dev.glovebox.api.AuditRecord;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.Sizes;
import dev.glovebox.policy.EgressRoute;
import dev.glovebox.policy.decision.Verdict;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class ApprovalsTest extends LedgerFixture {
    private static final ApprovalRequest POST = request("s1", "POST", "https://a.test/x?n=1");
    private static final Duration WAIT = Duration.ofSeconds(30);

    @Test
    void aYesLetsOneOfManyIdenticalRequestsThrough() throws Exception {
        Ticket first = submit(POST, "body");
        assertThat(first.redeem()).isEmpty();
        assertThat(submit(POST, "body").approval()).isEqualTo(first.approval());

        approve(first, Scope.ONCE);

        assertThat(first.decided()).succeedsWithin(WAIT).returns(State.APPROVED, Approval::state);
        assertThat(together(20, first::redeem).stream().flatMap(Optional::stream))
                .singleElement()
                .returns("reviewer", Approval::decidedBy);
        assertThat(submit(POST, "body").approval().state()).isEqualTo(State.PENDING);
        assertThat(trail(AuditFilter.ALL))
                .singleElement()
                .returns("approval.approve", AuditRecord::action)
                .returns("reviewer", AuditRecord::approver);
    }

    @Test
    void aYesCoversNoOtherRequest() {
        approve(submit(POST, "x".repeat(5000) + "a"), Scope.ONCE);

        assertThat(submit(POST, "x".repeat(5000) + "b").redeem()).isEmpty();
        assertThat(List.of(
                        request("s2", "POST", POST.url()),
                        request("s1", "PUT", POST.url()),
                        request("s1", "POST", "https://a.test/x?n=2"),
                        request("s1", "POST", POST.url(), "X-Account: other")))
                .allSatisfy(other -> assertThat(
                                submit(other, "x".repeat(5000) + "a").redeem())
                        .isEmpty());
        assertThat(submit(POST, "x".repeat(5000) + "a").redeem()).isPresent();
    }

    @Test
    void theRetryPassesOnceAcrossRestarts() throws IOException {
        Ticket ticket = submit(POST, "body");
        ledger.approvals().newBody("s1").write('x');
        restart();

        assertThat(ticket.decided()).isCompletedExceptionally();
        assertThat(ledger.approvals().pending(APPROVER)).containsExactly(ticket.approval());
        try (InputStream body =
                ledger.approvals().body(APPROVER, ticket.approval().id())) {
            assertThat(body).hasContent("body");
        }
        approve(ticket, Scope.ONCE);
        assertThat(files(file("held"))).isEmpty();
        restart();
        assertThat(submit(POST, "body").redeem()).isPresent();
        restart();
        assertThat(submit(POST, "body").redeem()).isEmpty();
    }

    @Test
    void ofTwoDecidersOneWins() throws InterruptedException {
        Ticket ticket = submit(POST, "");

        List<String> outcomes = together(10, () -> {
            try {
                return approve(ticket, Scope.ONCE).state().name();
            } catch (GloveboxException e) {
                return e.code().name();
            }
        });

        assertThat(outcomes).containsOnly("APPROVED", "CONFLICT").containsOnlyOnce("APPROVED");
    }

    @Test
    void aNoIsFinalAndCanTakeBackAYes() {
        Ticket ticket = submit(POST, "");
        approve(ticket, Scope.SANDBOX);
        ledger.approvals().deny(APPROVER, ticket.approval().id());

        assertThat(ticket.redeem()).isEmpty();
        assertThat(ledger.approvals().standing(POST)).isEmpty();
        assertThatThrownBy(() -> approve(ticket, Scope.ONCE)).hasMessageContaining("already denied by reviewer");
    }

    @Test
    void expiryDeniesWhatWaitsAndAYesThatIsNotUsed() {
        Ticket waiting = submit(POST, "a");
        Ticket approved = submit(POST, "b");
        approve(approved, Scope.ONCE);

        pass(Duration.ofHours(1));

        assertThat(waiting.decided()).succeedsWithin(WAIT).returns(State.EXPIRED, Approval::state);
        assertThat(approved.redeem()).isEmpty();
        assertThatThrownBy(() -> approve(waiting, Scope.ONCE)).hasMessageContaining("has expired");
    }

    @Test
    void aYesForTheSandboxCoversThatMethodHostAndPath() {
        Ticket sibling = submit(POST, "b");
        approve(submit(POST, "a"), Scope.SANDBOX);
        assertThat(sibling.redeem()).isPresent();
        pass(Duration.ofDays(30));
        restart();

        assertThat(submit(request("s1", "POST", "https://a.test/x?n=2"), "c").redeem())
                .isPresent();
        assertThat(ledger.approvals().standing(POST)).isPresent();
        assertThat(List.of(
                        request("s2", "POST", POST.url()),
                        request("s1", "PUT", POST.url()),
                        request("s1", "POST", "https://a.test/x/y"),
                        request("s1", "POST", "https://a.test/x?%5Fm%65thod=DELETE"),
                        request("s1", "POST", POST.url(), "X-HTTP-Method-Override: DELETE")))
                .allSatisfy(
                        other -> assertThat(ledger.approvals().standing(other)).isEmpty());
        ledger.approvals().forget("s1");
        assertThat(ledger.approvals().standing(POST)).isEmpty();
    }

    @Test
    void aToolCallIsBoundToItsArgumentsAndGrant() {
        Function<String, ApprovalRequest> call = grant -> ApprovalRequest.toolCall(
                "session",
                "bot",
                "issues",
                "create",
                List.of("Grant: " + grant),
                "",
                "approve: always",
                Duration.ofHours(1));
        approve(submit(call.apply("g1"), "{\"n\":1}"), Scope.ONCE);

        assertThat(submit(call.apply("g1"), "{\"n\":2}").redeem()).isEmpty();
        assertThat(submit(call.apply("g2"), "{\"n\":1}").redeem()).isEmpty();
        assertThat(submit(call.apply("g1"), "{\"n\":1}").redeem()).isPresent();
    }

    @Test
    void anAgentNeitherReadsNorDecides() {
        String id = submit(POST, "").approval().id();

        assertFails(ErrorCode.FORBIDDEN, () -> ledger.approvals().approve(AGENT, id, Scope.ONCE));
        assertFails(ErrorCode.FORBIDDEN, () -> ledger.approvals().deny(AGENT, id));
        assertFails(ErrorCode.FORBIDDEN, () -> ledger.approvals().body(AGENT, id));
        assertFails(ErrorCode.FORBIDDEN, () -> ledger.approvals().pending(AGENT));
    }

    @Test
    void oneSandboxCannotFillTheInbox() throws IOException {
        IntStream.range(0, Approvals.MOST_PER_HOLDER).forEach(i -> submit(POST, "n" + i));

        assertFails(ErrorCode.QUOTA_EXCEEDED, () -> submit(POST, "one more"));
        assertThat(submit(request("s2", "POST", POST.url()), "").approval().state())
                .isEqualTo(State.PENDING);
        assertThat(files(file("held"))).hasSize(Approvals.MOST_PER_HOLDER);
    }

    @Test
    void heldBodiesAreCappedAndGiveTheirSpaceBack() {
        HeldBodies bodies = new HeldBodies(home.resolve("spool"));
        bodies.count("s1", Sizes.GIB - 10);
        HeldBody body = new HeldBody(bodies, "s1");
        body.write(new byte[10]);

        assertFails(ErrorCode.QUOTA_EXCEEDED, () -> body.write(1));
        assertFails(ErrorCode.TOO_LARGE, () -> body.write(new byte[0], 0, (int) HeldBodies.LARGEST));
        body.discard();
        assertThat(home.resolve("spool")).isEmptyDirectory();
        bodies.reserve("s1", 10);
    }

    @Test
    void listenersHearEachStepInOrder() {
        List<State> heard = new CopyOnWriteArrayList<>();
        ledger.approvals().listen(approval -> heard.add(approval.state()));
        Ticket ticket = submit(POST, "");
        approve(ticket, Scope.ONCE);
        assertThat(ticket.redeem()).isPresent();
        restart();

        assertThat(heard).containsExactly(State.PENDING, State.APPROVED, State.USED);
    }

    private Ticket submit(ApprovalRequest request, String body) {
        return ledger.approvals().submit(request, body.getBytes(StandardCharsets.UTF_8));
    }

    private Approval approve(Ticket ticket, Scope scope) {
        return ledger.approvals().approve(APPROVER, ticket.approval().id(), scope);
    }

    private static ApprovalRequest request(String sandbox, String method, String url, String... headers) {
        Verdict.Ask ask = new Verdict.Ask("{host: a.test}", EgressRoute.DIRECT, "a write");
        return ApprovalRequest.http(sandbox, "bot", method, url, List.of(headers), ask, Duration.ofHours(1));
    }
}
