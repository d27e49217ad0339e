package dev.glovebox.isolation.gvisor;

import dev.glovebox.api.Duplex;
import dev.glovebox.api.Usage;
import dev.glovebox.isolation.Machine;
import dev.glovebox.isolation.MachineSpec;
import dev.glovebox.isolation.jail.Engine;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** A running gVisor sandbox. */
final class GvisorMachine implements Machine {
    /** How long runsc may take to start, save or restore the largest of guests. */
    static final Duration DEADLINE = Duration.ofMinutes(10);

    private final MachineSpec spec;
    private final Engine engine;

    GvisorMachine(MachineSpec spec, Engine engine) {
        this.spec = spec;
        this.engine = engine;
    }

    @Override
    public Duplex connect() {
        return engine.stdio();
    }

    @Override
    public List<String> platformSettings() {
        return List.of();
    }

    @Override
    public synchronized void capture(Path folder) {
        boolean suspended = engine.isSuspended();
        engine.wake();
        try {
            Runsc.jail(spec)
                    .writable(folder, Runsc.CAPTURE)
                    .quota(folder, 2 * (Bundle.hostMemory(spec) + spec.disk()))
                    .run(Runsc.checkpoint(), DEADLINE);
        } finally {
            if (suspended) {
                engine.suspend();
            }
        }
    }

    @Override
    public synchronized void suspend() {
        engine.suspend();
    }

    @Override
    public void wake() {
        engine.wake();
    }

    @Override
    public Usage usage() {
        return engine.usage();
    }

    @Override
    public CompletableFuture<String> ended() {
        return engine.ended();
    }

    @Override
    public void destroy() {
        engine.destroy();
    }
}
