package dev.glovebox.server.http;

import com.google.common.collect.ConcurrentHashMultiset;
import com.google.common.collect.Multiset;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.Principal;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.function.Function;
import org.eclipse.jetty.server.Handler;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.util.Callback;

/**
 * Chooses the thread for each request. Virtual threads wait for a CPU in one queue, so one key's long steps would delay
 * every step of another's. A key that holds little of its budget therefore gets a few platform threads, which the kernel
 * schedules beside that queue.
 */
final class Lanes extends Handler.Wrapper {
    private static final int PLATFORM_THREADS_OF_A_KEY = 4;

    private final Permits permits;
    private final Function<Request, Principal> payer;
    private final Multiset<Principal> onPlatform = ConcurrentHashMultiset.create();
    private final Executor platform = Executors.newCachedThreadPool(
            Thread.ofPlatform().daemon().name("request").factory());

    /** {@code payer} may throw a refusal, which the request's own thread then meets again and answers. */
    Lanes(Permits permits, Function<Request, Principal> payer) {
        this.permits = permits;
        this.payer = payer;
    }

    @Override
    public InvocationType getInvocationType() {
        return InvocationType.BLOCKING;
    }

    @Override
    public boolean handle(Request request, Response response, Callback done) {
        laneOf(request).execute(() -> {
            try {
                if (!super.handle(request, response, done)) {
                    Response.writeError(request, response, done, 404);
                }
            } catch (Throwable e) {
                done.failed(e);
            }
        });
        return true;
    }

    private Executor laneOf(Request request) {
        Principal key;
        try {
            key = payer.apply(request);
        } catch (GloveboxException _) {
            return Thread::startVirtualThread;
        }
        permits.idle.add(key.id(), Connections.of(request));
        if (!permits.isQuiet(key) || onPlatform.count(key) >= PLATFORM_THREADS_OF_A_KEY) {
            return Thread::startVirtualThread;
        }
        onPlatform.add(key);
        return work -> platform.execute(() -> {
            work.run();
            onPlatform.remove(key);
        });
    }
}
