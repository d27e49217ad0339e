package dev.glovebox.server.http;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import java.util.LinkedHashSet;
import java.util.SequencedSet;
import org.eclipse.jetty.io.Connection;
import org.eclipse.jetty.io.EndPoint;

/**
 * Bounds the connections that no key pays for: those that are new, or between requests. The one that has waited longest
 * makes way, since refusing new ones would let one caller shut out the others.
 */
final class IdleConnections implements Connection.Listener {
    static final int MOST = 1024;

    @GuardedBy("this")
    private final SequencedSet<EndPoint> waiting = new LinkedHashSet<>();

    void add(EndPoint connection) {
        EndPoint oldest;
        synchronized (this) {
            if (!connection.isOpen() || !waiting.add(connection) || waiting.size() <= MOST) {
                return;
            }
            oldest = waiting.removeFirst();
        }
        Connections.cut(oldest);
    }

    synchronized void remove(EndPoint connection) {
        waiting.remove(connection);
    }

    @Override
    public void onOpened(Connection connection) {
        add(connection.getEndPoint());
    }

    @Override
    public void onClosed(Connection connection) {
        remove(connection.getEndPoint());
    }
}
