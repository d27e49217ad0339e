package dev.glovebox.runtime.trail;

import static dev.glovebox.api.Principal.OPERATOR;
import static dev.glovebox.runtime.fake.Calls.exitOf;
import static dev.glovebox.runtime.fake.FakeRuntime.spec;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.glovebox.api.AuditFilter;
import dev.glovebox.api.AuditRecord;
import dev.glovebox.api.AuditSandbox;
import dev.glovebox.api.CommandSpec;
import dev.glovebox.ledger.AuditTrail;
import dev.glovebox.runtime.Sandbox;
import dev.glovebox.runtime.fake.FakeRuntime;
import dev.glovebox.runtime.fake.Operation;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** The audit trail knows sandboxes, snapshots and keys by their names, also once they are removed. */
class NamesTest {
    @AutoClose
    private final FakeRuntime fake = new FakeRuntime();

    private final Sandbox sandbox = fake.create(spec().name("worker"));

    @Test
    void aNameFindsEachSandboxThatHasHadIt() {
        exitOf(sandbox.exec(CommandSpec.of("true")));
        sandbox.remove();
        fake.restart();
        Sandbox second = fake.create(spec().name("worker"));

        List<AuditRecord> records = fake.audit(AuditFilter.ALL.withSandbox("worker"));
        assertThat(records)
                .extracting(AuditRecord::action)
                .containsExactly("sandbox.create", "command.start", "command.end", "sandbox.remove", "sandbox.create");
        assertThat(records).allMatch(record -> "worker".equals(record.details().get("sandboxName")));
        assertThat(trail().family(OPERATOR, "worker"))
                .extracting(AuditSandbox::id)
                .containsExactly(second.id());
    }

    @Test
    void aSandboxCannotTakeAnothersIdAsItsName() {
        fake.create(fake.agent("bot", ""), spec().name(sandbox.id()));
        assertThat(fake.audit(AuditFilter.ALL.withSandbox(sandbox.id())))
                .extracting(AuditRecord::sandbox)
                .containsOnly(sandbox.id());
    }

    @Test
    void aForkNamesItsCopiesAndTheyTheirSourceAndRemovedOnesStayInTheFamily() {
        List<Sandbox> copies = sandbox.fork(2);
        Sandbox grandchild = copies.getFirst().fork(1).getFirst();
        copies.forEach(Sandbox::remove);

        assertThat(only("worker", "sandbox.fork").subject().split(" "))
                .containsExactlyInAnyOrder(
                        copies.getFirst().id(), copies.getLast().id());
        assertThat(only(copies.getLast().id(), "sandbox.create").details())
                .containsEntry("parent", sandbox.id())
                .containsEntry("parentName", "worker");
        assertThat(trail().family(OPERATOR, grandchild.id()))
                .extracting(AuditSandbox::id)
                .containsExactly(
                        grandchild.id(),
                        copies.getFirst().id(),
                        sandbox.id(),
                        copies.getLast().id());
    }

    @Test
    void aSnapshotIsNamedWhereverItIsUsed() {
        sandbox.snapshot("early");
        sandbox.rollback("early");
        sandbox.remove();
        Sandbox copy = fake.create(spec().from("early"));

        assertThat(List.of(
                        only("worker", "snapshot.create"),
                        only("worker", "sandbox.rollback"),
                        only(copy.id(), "sandbox.create")))
                .allMatch(record -> "early".equals(record.details().get("snapshotName")));
        assertThat(only(copy.id(), "sandbox.create").details()).containsEntry("parentName", "worker");
    }

    @Test
    void aSandboxThatCouldNotStartIsRecordedAsRemoved() {
        fake.hooks().failNext(Operation.PREPARE);
        assertThatThrownBy(() -> fake.create(spec().name("broken"))).hasMessageContaining("PREPARE");
        assertThat(only("broken", "sandbox.remove").subject()).startsWith("it could not start");
    }

    @Test
    void aFilterThatNamesNothingKnownIsAnError() {
        fake.agent("unused", "");
        fake.runtime().ledger().keys().revoke(OPERATOR, "unused");
        sandbox.remove();
        AuditFilter all = AuditFilter.ALL;

        List.of(
                        all.withKey("unused"),
                        all.withKey("glovebox"),
                        all.withSandbox("worker"),
                        all.withSandbox(sandbox.id()),
                        all.withAction("mcp"),
                        all.withAction("mcp.call"))
                .forEach(this::check);
        assertThatThrownBy(() -> check(all.withKey("unusd"))).hasMessageContainingAll("'unusd'", "key.create");
        assertThatThrownBy(() -> check(all.withSandbox("wroker")))
                .hasMessageContainingAll("'wroker'", "sandbox.create");
        assertThatThrownBy(() -> check(all.withAction("exec"))).hasMessageContainingAll("'exec'", "command");
        assertThatThrownBy(() -> check(all.withAction("command.run"))).hasMessageContaining("command.start");
    }

    @Test
    void retentionForgetsOnlyTheNamesOfRemovedSandboxes() {
        fake.create(spec().name("gone")).remove();
        fake.clock().advance(Duration.ofSeconds(1));
        trail().prune(fake.clock().instant());

        check(AuditFilter.ALL.withSandbox("worker"));
        assertThatThrownBy(() -> check(AuditFilter.ALL.withSandbox("gone"))).hasMessageContaining("knows no sandbox");
    }

    private AuditTrail trail() {
        return fake.runtime().ledger().audit();
    }

    private void check(AuditFilter filter) {
        trail().requireKnown(OPERATOR, filter, _ -> false);
    }

    private AuditRecord only(String idOrName, String action) {
        List<AuditRecord> records =
                fake.audit(AuditFilter.ALL.withSandbox(idOrName).withAction(action));
        assertThat(records).hasSize(1);
        return records.getFirst();
    }
}
