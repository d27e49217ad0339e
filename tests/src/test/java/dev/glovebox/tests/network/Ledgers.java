package dev.glovebox.tests.network;

import static org.awaitility.Awaitility.await;

import dev.glovebox.api.Approval;
import dev.glovebox.api.AuditFilter;
import dev.glovebox.client.Sandbox;
import dev.glovebox.tests.harness.TestDaemon;
import java.util.List;

/** What a daemon has on record about a sandbox. */
final class Ledgers {
    private Ledgers() {}

    /** Each verdict on its requests and connections, followed by the subject. */
    static List<String> verdicts(TestDaemon daemon, Sandbox sandbox) {
        return daemon.client().audit().after(AuditFilter.ALL.withSandbox(sandbox.id()), 0, 1000).records().stream()
                .filter(record -> record.action().startsWith("egress.")
                        && !record.action().equals("egress.end"))
                .map(record -> record.verdict() + " " + record.subject())
                .toList();
    }

    static Approval awaitApproval(TestDaemon daemon, Sandbox sandbox) {
        return await().atMost(TestDaemon.PATIENCE)
                .until(() -> daemon.client().approvals().pending(sandbox.id()), pending -> !pending.isEmpty())
                .getFirst();
    }
}
