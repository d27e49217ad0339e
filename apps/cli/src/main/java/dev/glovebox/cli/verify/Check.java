package dev.glovebox.cli.verify;

import dev.glovebox.api.GloveboxException;
import java.io.IOException;
import org.apache.commons.io.function.IORunnable;
import org.jspecify.annotations.Nullable;

/** A claim, and a trial that returns only if it first sees its positive control and then finds no breach. */
record Check(String name, String claim, String control, IORunnable trial) {

    /** A trial that cannot be finished has not passed. */
    VerificationReport.Result run() {
        try {
            trial.run();
            return result(null);
        } catch (Failed e) {
            return result(e.getMessage());
        } catch (IOException | GloveboxException e) {
            return result("The check could not run: " + e.getMessage());
        }
    }

    private VerificationReport.Result result(@Nullable String problem) {
        return new VerificationReport.Result(name, problem == null, claim, control, problem);
    }

    static void control(boolean seen, String otherwise) {
        require(seen, "The control failed, so the check shows nothing: " + otherwise);
    }

    static void require(boolean holds, String otherwise) {
        if (!holds) {
            throw new Failed(otherwise);
        }
    }

    private static final class Failed extends RuntimeException {
        Failed(String message) {
            super(message);
        }
    }
}
