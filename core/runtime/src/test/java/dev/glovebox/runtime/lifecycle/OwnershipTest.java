package dev.glovebox.runtime.lifecycle;

import static dev.glovebox.api.Principal.OPERATOR;
import static dev.glovebox.runtime.fake.Calls.run;
import static dev.glovebox.runtime.fake.Checks.failure;
import static dev.glovebox.runtime.fake.FakeRuntime.spec;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glovebox.api.AuditFilter;
import dev.glovebox.api.AuditRecord;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.Isolation;
import dev.glovebox.api.Principal;
import dev.glovebox.api.Role;
import dev.glovebox.api.SandboxSpec;
import dev.glovebox.api.SnapshotInfo;
import dev.glovebox.api.VolumeMount;
import dev.glovebox.runtime.Sandbox;
import dev.glovebox.runtime.Sandboxes;
import dev.glovebox.runtime.Snapshots;
import dev.glovebox.runtime.fake.FakeRuntime;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class OwnershipTest {
    @AutoClose
    private final FakeRuntime fake = new FakeRuntime();

    private final Principal alice = fake.agent("alice", "");
    private final Principal bob = fake.agent("bob", "");
    private final Sandbox alices = fake.create(alice, spec().name("work").labels(Map.of("team", "a")));
    private final Sandboxes sandboxes = fake.runtime().sandboxes();
    private final Snapshots snapshots = fake.runtime().snapshots();

    @Test
    void anotherKeysSandboxesAndSnapshotsDoNotExist() {
        String snapshot = alices.snapshot("first").id();
        Sandbox bobs = fake.create(bob, spec());

        assertThat(sandboxes.list(bob, Map.of())).containsExactly(bobs.info());
        assertThat(snapshots.list(bob)).isEmpty();
        failure(ErrorCode.SANDBOX_NOT_FOUND, () -> sandboxes.get(bob, alices.id()));
        failure(ErrorCode.SANDBOX_NOT_FOUND, () -> sandboxes.get(bob, "work"));
        for (String name : List.of(snapshot, "first")) {
            failure(ErrorCode.SNAPSHOT_NOT_FOUND, () -> snapshots.get(bob, name));
            failure(ErrorCode.SNAPSHOT_NOT_FOUND, () -> snapshots.remove(bob, name));
            failure(ErrorCode.SNAPSHOT_NOT_FOUND, () -> bobs.rollback(name));
            failure(ErrorCode.SNAPSHOT_NOT_FOUND, () -> bobs.diff(name, null));
            failure(ErrorCode.SNAPSHOT_NOT_FOUND, () -> fake.create(bob, spec().from(name)));
        }
    }

    @Test
    void aNameMeansTheCallersOwnOrElseTheOnlyOneThatTheCallerSees() {
        assertThat(fake.sandbox("work").id()).isEqualTo(alices.id());

        Sandbox bobs = fake.create(bob, spec().name("work"));
        assertThat(sandboxes.get(bob, "work").id()).isEqualTo(bobs.id());
        failure(ErrorCode.CONFLICT, () -> fake.sandbox("work"));

        Sandbox operators = fake.create(spec().name("work"));
        assertThat(fake.sandbox("work").id()).isEqualTo(operators.id());
        assertThat(sandboxes.list(OPERATOR, Map.of("team", "a"))).containsExactly(alices.info());
    }

    @Test
    void forksAndSnapshotsThatTheOperatorMakesBelongToTheSandboxsOwner() {
        Sandbox fork = fake.sandbox(alices.id()).fork(1).getFirst();
        SnapshotInfo snapshot = fake.sandbox(alices.id()).snapshot(null);

        assertThat(sandboxes.get(alice, fork.id()).info().owner())
                .isEqualTo(alices.info().owner());
        assertThat(snapshots.list(alice)).containsExactly(snapshot);
    }

    @ParameterizedTest
    @EnumSource(names = {"APPROVER", "MONITOR"})
    void otherRolesCannotUseSandboxes(Role role) {
        var caller = new Principal("other", "other", role);

        failure(ErrorCode.FORBIDDEN, () -> fake.create(caller, spec()));
        failure(ErrorCode.FORBIDDEN, () -> sandboxes.get(caller, alices.id()));
        failure(ErrorCode.FORBIDDEN, () -> sandboxes.list(caller, Map.of()));
        failure(ErrorCode.FORBIDDEN, () -> snapshots.list(caller));
    }

    @Test
    void whatAServiceMakesIsListedOnlyToItAndAuditedUnderItsCaller() {
        Principal service = fake.runtime().internal("mcp", alice);
        Sandbox own = fake.create(service, spec());

        assertThat(sandboxes.list(service, Map.of())).containsExactly(own.info());
        assertThat(sandboxes.list(alice, Map.of())).containsExactly(alices.info());
        assertThat(fake.sandboxes()).containsExactly(alices.info());
        assertThat(fake.audit(AuditFilter.ALL.withSandbox(own.id())))
                .extracting(AuditRecord::key)
                .containsExactly("alice");
    }

    @Test
    void actingAsTheOwnerNeedsTheIdAndAKeyThatStillWorks() {
        sandboxes.asOwner(alices.id()).pause();
        assertThat(fake.audit(AuditFilter.ALL.withAction("sandbox.pause")))
                .extracting(AuditRecord::key)
                .containsExactly("alice");
        failure(ErrorCode.SANDBOX_NOT_FOUND, () -> sandboxes.asOwner("work"));

        fake.runtime().ledger().keys().revoke(OPERATOR, "alice");

        failure(ErrorCode.SANDBOX_NOT_FOUND, () -> sandboxes.asOwner(alices.id()));
    }

    @Test
    void anAgentCannotReplaceAPolicyThatTheOperatorSet() {
        alices.setPolicy("egress: [{host: a.test}]");
        fake.sandbox(alices.id()).setPolicy("egress: [{host: b.test}]");

        failure(ErrorCode.FORBIDDEN, () -> alices.setPolicy(null));
        failure(ErrorCode.FORBIDDEN, () -> alices.fork(1).getFirst().setPolicy(null));
        assertThat(alices.policy()).contains("b.test");
    }

    @Test
    void onlyTheOperatorMovesTheBaselineAfterTheFirstCommand() {
        alices.markBaseline();
        run(alices, "true");

        failure(ErrorCode.FORBIDDEN, alices::markBaseline);
        fake.sandbox(alices.id()).markBaseline();
    }

    @Test
    void aKeyUsesOnlyTheLevelsImagesAndVolumesOfItsPolicy() {
        Principal narrow = fake.agent("narrow", "{isolation: [emulated], images: [base]}");
        fake.runtime().volumes().create(OPERATOR, "data", null);
        Supplier<SandboxSpec.Builder> plain = SandboxSpec::builder;

        assertThat(fake.create(narrow, plain.get()).info().isolation()).isEqualTo(Isolation.EMULATED);
        failure(ErrorCode.FORBIDDEN, () -> fake.create(narrow, plain.get().isolation(Isolation.GVISOR)));
        failure(ErrorCode.FORBIDDEN, () -> fake.create(narrow, plain.get().image("interpreter")));
        failure(
                ErrorCode.FORBIDDEN,
                () -> fake.create(narrow, plain.get().volume(new VolumeMount("data", "/data", true))));
    }
}
