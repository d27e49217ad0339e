package dev.glovebox.server.e2b.envd;

import dev.glovebox.ledger.budget.BudgetLimits;
import dev.glovebox.ledger.budget.Budgets;
import dev.glovebox.ledger.budget.Charge;
import dev.glovebox.ledger.budget.Resource;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;

/** For fuzzing: reads a stream's request, with what only this package sees. */
public final class ConnectFrames {
    private static final Budgets BUDGETS = new Budgets(BudgetLimits.standard(Path.of(".")));

    private ConnectFrames() {}

    public static byte[] sample() {
        return Rpc.frame(Map.of("process", Map.of("pid", 7), "input", Map.of("stdin", "aGk=")));
    }

    public static void read(byte[] body) throws IOException {
        var frames = new ByteArrayInputStream(body);
        try (Charge charge = BUDGETS.ofKey("fuzz").charge(Resource.HEAP, "A frame")) {
            while (Rpc.read(frames, Processes.Order.class, charge) != null) {}
        }
    }
}
