package dev.glovebox.cli.verify;

import dev.glovebox.api.Isolation;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What a verification found.
 *
 * @param isolation the level that the checks ran on
 * @param version the daemon's release
 */
public record VerificationReport(Isolation isolation, String version, boolean passed, List<Result> checks) {
    /**
     * One check.
     *
     * @param claim what holds if it passed
     * @param control what showed that the check can see a breach
     * @param problem why it did not pass, which may quote the guest
     */
    public record Result(
            String name,
            boolean passed,
            String claim,
            String control,
            @Nullable String problem) {}
}
