package dev.glovebox.runtime.fake;

import com.google.common.collect.Iterables;
import dev.glovebox.isolation.MachineSpec;
import java.nio.file.Path;
import java.time.Clock;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;

/** What outlives a runtime: the machines, the content of volumes, and the programs that guests can run. */
public final class FakeHost {
    private final Clock clock;
    private final Hooks hooks = new Hooks();
    private final List<FakeMachine> machines = new CopyOnWriteArrayList<>();
    private final Map<Path, NavigableMap<String, FakeFiles.Node>> volumes = new ConcurrentHashMap<>();
    private final Map<String, Program> programs = new ConcurrentHashMap<>(Program.standard());
    private volatile String cpuModel = "first CPU";

    FakeHost(Clock clock) {
        this.clock = clock;
    }

    public Hooks hooks() {
        return hooks;
    }

    /** Gives every guest a program, which a command names as its first argument. */
    public void install(String name, Program program) {
        programs.put(name, program);
    }

    /** Those whose engines have not ended, oldest first. */
    public List<FakeMachine> machines() {
        return machines.stream().filter(machine -> !machine.ended().isDone()).toList();
    }

    /** Fails unless the sandbox has exactly one machine. */
    public FakeMachine machineOf(String sandbox) {
        return Iterables.getOnlyElement(machines().stream()
                .filter(machine -> machine.guest().hostName().equals(sandbox))
                .toList());
    }

    /** The memory of a capture can be restored only on the model that it was taken on. */
    public void setCpuModel(String model) {
        cpuModel = model;
    }

    String cpuModel() {
        return cpuModel;
    }

    Clock clock() {
        return clock;
    }

    Optional<Program> program(String name) {
        return Optional.ofNullable(programs.get(name));
    }

    NavigableMap<String, FakeFiles.Node> volume(Path storage) {
        return volumes.computeIfAbsent(storage, _ -> FakeFiles.tree());
    }

    FakeMachine boot(MachineSpec spec, FakeGuest.Saved state, boolean keepsFiles) {
        var machine = new FakeMachine(spec, hooks, new FakeGuest(this, spec.mounts(), state), keepsFiles);
        machines.add(machine);
        return machine;
    }

    /** The guest that had this folder, also after its engine has ended. */
    FakeGuest guestIn(Path folder) {
        return Iterables.find(machines, machine -> machine.spec().folder().equals(folder))
                .guest();
    }

    Optional<FakeMachine> machineIn(Path folder) {
        return machines().stream()
                .filter(machine -> machine.spec().folder().equals(folder))
                .findFirst();
    }
}
