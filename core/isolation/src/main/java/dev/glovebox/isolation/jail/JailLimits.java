package dev.glovebox.isolation.jail;

/**
 * What a jail's processes may use together.
 *
 * @param memory in bytes
 * @param processes with each thread counted as one
 */
public record JailLimits(int cpus, long memory, int processes) {}
