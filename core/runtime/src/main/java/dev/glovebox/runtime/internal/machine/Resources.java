package dev.glovebox.runtime.internal.machine;

import dev.glovebox.api.SandboxSpec;
import dev.glovebox.api.Sizes;
import dev.glovebox.api.support.Errors;
import dev.glovebox.policy.Limits;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A machine's share of the host. Sizes are in bytes. */
public record Resources(int cpus, long memory, long disk) {
    public static final Resources DEFAULT = new Resources(
            Math.min(2, Runtime.getRuntime().availableProcessors()),
            defaultMemory(HostCapacity.totalMemory()),
            8 * Sizes.GIB);

    /** A coding agent takes several hundred MiB itself, and then builds a project. */
    public static final Resources FOR_CODING = new Resources(
            DEFAULT.cpus, Math.clamp(HostCapacity.totalMemory() / 4, DEFAULT.memory, 4 * Sizes.GIB), DEFAULT.disk);

    private static final long MIN_MEMORY = 128 * Sizes.MIB;
    private static final long MIN_DISK = 16 * Sizes.MIB;
    private static final long MAX_DISK = 1024 * Sizes.GIB;

    /** What was asked for. What was not is taken from the defaults, lowered to the policy's limits. */
    public static Resources of(SandboxSpec spec, Resources defaults, Limits limits) {
        Resources wanted = new Resources(
                Objects.requireNonNullElse(spec.cpus(), (int) atMost(defaults.cpus, limits.cpus())),
                Objects.requireNonNullElse(spec.memory(), atMost(defaults.memory, limits.memory())),
                Objects.requireNonNullElse(spec.disk(), atMost(defaults.disk, limits.disk())));
        int hostCpus = Runtime.getRuntime().availableProcessors();
        if (wanted.cpus < 1 || wanted.cpus > hostCpus) {
            throw Errors.invalid("A sandbox here can have 1 to %d CPUs, not %d. Change --cpus.", hostCpus, wanted.cpus);
        }
        requireBetween("memory", wanted.memory, MIN_MEMORY, HostCapacity.totalMemory());
        requireBetween("disk", wanted.disk, MIN_DISK, MAX_DISK);
        return new Resources(wanted.cpus, wanted.memory / Sizes.MIB * Sizes.MIB, wanted.disk / Sizes.MIB * Sizes.MIB);
    }

    /** On a small host, a guest that fills its memory must leave some for its engine and the daemon. */
    static long defaultMemory(long ofHost) {
        return Math.clamp(ofHost / 2 / MIN_MEMORY * MIN_MEMORY, MIN_MEMORY, Sizes.GIB);
    }

    private static long atMost(long value, @Nullable Number limit) {
        return limit == null ? value : Math.min(value, limit.longValue());
    }

    public static void requireBetween(String what, long size, long least, long most) {
        if (size < least || size > most) {
            throw Errors.invalid(
                    "%s is too %s for %s, which must be between %s and %s here. Give a size with a unit, such as 512m.",
                    Sizes.format(size),
                    size < least ? "little" : "much",
                    what,
                    Sizes.format(least),
                    Sizes.format(most));
        }
    }
}
