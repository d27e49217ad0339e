package dev.glovebox.cli.verify;

import dev.glovebox.api.AuditFilter;
import dev.glovebox.api.AuditRecord;
import dev.glovebox.api.Isolation;
import dev.glovebox.api.OnExpiry;
import dev.glovebox.api.Progress;
import dev.glovebox.api.SandboxSpec;
import dev.glovebox.client.DaemonStatus;
import dev.glovebox.client.Glovebox;
import dev.glovebox.client.Sandbox;
import dev.glovebox.client.TemporarySandbox;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Checks a daemon on this host from the outside, through the calls that any client has. */
public final class Verification {
    /** Limits the forks' lifetime in case this process is killed. */
    private static final Duration LIFETIME = Duration.ofMinutes(30);

    private Verification() {}

    /**
     * Runs every check in one sandbox, and removes all that it made.
     *
     * @param levels those to accept, or none for the configured ones
     * @param progress is told of slow steps, and of anything that could not be removed
     */
    public static VerificationReport run(Glovebox glovebox, List<Isolation> levels, Progress progress)
            throws IOException {
        DaemonStatus daemon = glovebox.daemon().status();
        Path home = Path.of(daemon.home());
        try (var cleanup = new Cleanup(progress);
                var mock = new MockServer()) {
            Canaries canaries = Canaries.plant(glovebox, home, cleanup);
            SandboxSpec spec = spec(canaries, mock).isolation(levels).build();
            // Not in Cleanup, or a signal would wait minutes for an image. The daemon removes a temporary sandbox.
            try (TemporarySandbox sandbox = glovebox.sandboxes().createTemporary(spec, progress)) {
                Isolation level = sandbox.info().isolation();
                ProbeTarget guest = ProbeTarget.of(sandbox);
                List<Check> checks = new ArrayList<>(new VisibilityChecks(guest, canaries).all());
                checks.addAll(new EgressChecks(guest, canaries, mock, () -> auditTrail(glovebox, sandbox)).all());
                checks.addAll(new LimitChecks(guest).all());
                // The engines are listed now but checked late, so that none is checked while it still sets itself up.
                checks.add(new EngineCheck(EngineCheck.enginesOf(home, level), canaries).check());
                checks.add(new ForkCheck(guest, () -> twoForks(sandbox, cleanup)).check());

                List<VerificationReport.Result> results =
                        checks.stream().map(Check::run).toList();
                return new VerificationReport(
                        level, daemon.version(), results.stream().allMatch(VerificationReport.Result::passed), results);
            }
        }
    }

    static SandboxSpec.Builder spec(Canaries canaries, MockServer mock) {
        return SandboxSpec.builder()
                .labels(Map.of("glovebox", "verify"))
                .memory(LimitChecks.MEMORY)
                .disk(LimitChecks.DISK)
                .policy(EgressChecks.policy(canaries, mock))
                .lifetime(LIFETIME)
                .onExpiry(OnExpiry.RM);
    }

    static List<AuditRecord> auditTrail(Glovebox glovebox, Sandbox sandbox) {
        return glovebox.audit()
                .before(AuditFilter.ALL.withSandbox(sandbox.id()).withAction("egress"), Long.MAX_VALUE, 100)
                .records();
    }

    static List<ProbeTarget> twoForks(Sandbox sandbox, Cleanup cleanup) throws IOException {
        return cleanup.own(() -> sandbox.fork(2), forks -> forks.forEach(Sandbox::remove)).stream()
                .map(ProbeTarget::of)
                .toList();
    }
}
