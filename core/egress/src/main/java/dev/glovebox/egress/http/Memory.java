package dev.glovebox.egress.http;

import dev.glovebox.api.GloveboxException;
import dev.glovebox.ledger.budget.Charge;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** The heap that a connection or a request holds of its key's budget. */
public record Memory(@Nullable Charge charge) implements AutoCloseable {
    /** For the daemon's own downloads. */
    public static final Memory UNCOUNTED = new Memory(null);

    /** The budget has no room. Before a request is sent that is a refusal, and later it ends the connection. */
    public static final class Full extends IOException {
        private final int status;

        public Full(GloveboxException cause) {
            super(cause.getMessage(), cause);
            status = cause.code().httpStatus();
        }

        public Refusal refusal() {
            return new Refusal(status, String.valueOf(getMessage()));
        }
    }

    public void take(long bytes) throws Full {
        try {
            if (charge != null) {
                charge.add(bytes);
            }
        } catch (GloveboxException e) {
            throw new Full(e);
        }
    }

    /** For a larger buffer, which only makes a transfer faster. */
    public boolean takeIfSpare(long bytes) {
        return charge == null || charge.addIfSpare(bytes);
    }

    void give(long bytes) {
        if (charge != null && bytes > 0) {
            charge.release(bytes);
        }
    }

    @Override
    public void close() {
        if (charge != null) {
            charge.close();
        }
    }
}
