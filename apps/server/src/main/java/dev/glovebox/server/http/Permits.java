package dev.glovebox.server.http;

import dev.glovebox.api.Principal;
import dev.glovebox.ledger.budget.Budgets;
import dev.glovebox.ledger.budget.Charge;
import dev.glovebox.ledger.budget.Resource;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.eclipse.jetty.io.EndPoint;

/**
 * Every request that is being served for a key, whatever its route or protocol. Each draws on that key's budget, and is
 * asked for its rights five times a second, so a route need do nothing to end when its key does.
 */
public final class Permits implements AutoCloseable {
    /** The longest message of a stream that a request's fixed heap covers: a chunk of output, in base64. */
    static final int COVERED_MESSAGE = 96 * 1024;

    /** Besides that message, the request's head and the web server's buffers. */
    private static final int REQUEST_HEAP = 2 * COVERED_MESSAGE;

    private static final long REVIEW_MILLIS = 200;
    private static final String WHAT = "This request";

    final IdleConnections idle = new IdleConnections();
    private final Budgets budgets;
    private final Set<Permit> open = ConcurrentHashMap.newKeySet();

    // A platform thread, so that busy virtual threads cannot delay a review.
    private final ScheduledExecutorService timer = Executors.newSingleThreadScheduledExecutor(
            Thread.ofPlatform().daemon().name("permits").factory());

    public Permits(Budgets budgets) {
        this.budgets = budgets;
        var _ = timer.scheduleWithFixedDelay(
                () -> open.forEach(Permit::review), REVIEW_MILLIS, REVIEW_MILLIS, TimeUnit.MILLISECONDS);
    }

    /**
     * Admits a request, or throws if its key's budget has no room.
     *
     * @param rights throws once the request may not go on; it must be quick
     */
    public Permit admit(Principal caller, EndPoint connection, Runnable rights) {
        idle.add(caller.id(), connection); // A refused request stays here.
        var permit = new Permit(budgets.of(caller).open(REQUEST_HEAP, WHAT), connection, rights, ended -> {
            open.remove(ended);
            idle.add(caller.id(), connection);
        });
        idle.remove(connection);
        open.add(permit);
        return permit;
    }

    /** For a route that takes no key. Its connection still counts as an idle one, which bounds such requests. */
    Permit anonymous(EndPoint connection) {
        Charge none = budgets.of(Principal.OPERATOR).charge(Resource.HEAP, WHAT);
        none.close();
        return new Permit(none, connection, () -> {}, _ -> {});
    }

    @Override
    public void close() {
        timer.close();
    }
}
