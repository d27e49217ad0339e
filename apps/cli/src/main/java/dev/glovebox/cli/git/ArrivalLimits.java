package dev.glovebox.cli.git;

import dev.glovebox.api.Sizes;
import java.time.Duration;

/**
 * The most that one fetch takes from one of a guest's repositories.
 *
 * @param packBytes as it is sent
 * @param objectBytes one file's content
 * @param contentBytes all objects once they are unpacked, and the new files of any one commit
 * @param paths in any one commit
 * @param time for the checks on this machine
 */
record ArrivalLimits(int packBytes, int objects, long objectBytes, long contentBytes, int paths, Duration time) {
    static final ArrivalLimits USUAL = new ArrivalLimits(
            (int) Sizes.GIB, 500_000, 512 * Sizes.MIB, 4 * Sizes.GIB, 1_000_000, Duration.ofMinutes(10));
}
