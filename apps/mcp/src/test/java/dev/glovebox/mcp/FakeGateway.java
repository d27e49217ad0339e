package dev.glovebox.mcp;

import static dev.glovebox.api.Principal.OPERATOR;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.glovebox.api.AuditFilter;
import dev.glovebox.api.AuditRecord;
import dev.glovebox.api.Ids;
import dev.glovebox.api.Isolation;
import dev.glovebox.api.McpServerInfo;
import dev.glovebox.api.McpServerSpec;
import dev.glovebox.api.Progress;
import dev.glovebox.api.SnapshotInfo;
import dev.glovebox.ledger.budget.Budget;
import dev.glovebox.ledger.budget.Charge;
import dev.glovebox.ledger.budget.Resource;
import dev.glovebox.mcp.gateway.Gateway;
import dev.glovebox.mcp.gateway.pool.GatewaySandboxes;
import dev.glovebox.mcp.protocol.StreamableHttp;
import dev.glovebox.policy.Policy;
import dev.glovebox.runtime.fake.FakeRuntime;
import java.io.IOException;
import java.time.Duration;
import java.util.List;

/** The real MCP side of a home on the fake backend, with one server named "s". Its background tasks wait for the test. */
public final class FakeGateway implements AutoCloseable {
    /** The grants that a test's tools may name. */
    private static final String MANIFEST = """
            name: s
            server: {oci: scripted}
            grants:
              get: {egress: [{host: api.test, methods: [GET]}]}
              post: {egress: [{host: api.test, methods: [POST]}]}
              repo: {egress: [{host: api.test, methods: [GET], paths: ["/repos/{arg.repo}"]}]}
              read: {volumes: [{name: data, path: /data, mode: ro}]}
              write: {volumes: [{name: data, path: /data, mode: rw}]}
            """;

    public final FakeRuntime fake = new FakeRuntime();
    public final ScriptedServer server = new ScriptedServer(fake);
    private final ManualTasks tasks = new ManualTasks(fake.clock());
    private Mcp mcp = new Mcp(fake.runtime(), fake.clock(), tasks);

    public FakeGateway() {
        fake.host().install("scripted", server);
        fake.addImage("scripted", "scripted");
    }

    public Gateway gateway() {
        return mcp.gateway();
    }

    /** Proposes the server, with the rest of its manifest. */
    @CanIgnoreReturnValue
    public McpServerInfo propose(String rest) {
        var spec = new McpServerSpec(MANIFEST + rest, null, null, null, List.of(Isolation.GVISOR));
        return gateway().propose(OPERATOR, spec, Progress.NONE);
    }

    public void add(String rest) {
        propose(rest);
        accept();
    }

    public void accept() {
        gateway().accept(OPERATOR, "s", info().review().digest());
    }

    public McpServerInfo info() {
        return gateway().get(OPERATOR, "s");
    }

    /** A client with a new key of this name. */
    public TestClient client(String keyName) {
        return client(keyName, "");
    }

    public TestClient client(String keyName, String morePolicy) {
        return new TestClient(
                this, fake.agent(keyName, "mcp: [{server: s}, {server: glovebox}]\n" + morePolicy), "s", Ids.next());
    }

    /** Runs the background tasks that are due, and those that they add. */
    public void runTasks() {
        tasks.runDue();
    }

    public void advance(Duration time) {
        fake.clock().advance(time);
        runTasks();
    }

    /** The ids of the running sandboxes. The operator's list would leave out the gateway's. */
    public List<String> sandboxes() {
        return fake.host().machines().stream()
                .map(machine -> machine.guest().hostName())
                .toList();
    }

    public List<SnapshotInfo> snapshots() {
        return fake.runtime().snapshots().list(GatewaySandboxes.owner(fake.runtime(), OPERATOR));
    }

    public boolean hasEgress(String sandbox) {
        return !Policy.parse(fake.sandbox(sandbox).policy()).egress().isEmpty();
    }

    public List<AuditRecord> audit(String action) {
        return fake.audit(AuditFilter.ALL.withAction(action));
    }

    public Budget budget(TestClient client) {
        return fake.runtime().ledger().budgets().of(client.key());
    }

    /** Leaves a key this many bytes of heap, until the charge is closed. */
    public Charge tighten(TestClient client, long left) {
        Budget budget = budget(client);
        Charge filler = budget.charge(Resource.HEAP, "The test");
        filler.force(budget.limit(Resource.HEAP) - budget.used(Resource.HEAP) - left);
        return filler;
    }

    public void revoke(TestClient client) {
        fake.runtime().ledger().keys().revoke(OPERATOR, client.key().id());
    }

    public void restart() {
        mcp.close();
        fake.restart();
        mcp = new Mcp(fake.runtime(), fake.clock(), tasks);
    }

    Mcp mcp() {
        return mcp;
    }

    StreamableHttp transport() {
        return mcp.transport();
    }

    @Override
    public void close() throws IOException {
        mcp.close();
        fake.close();
    }
}
