package dev.glovebox.isolation.qemu;

import com.google.common.io.ByteStreams;
import dev.glovebox.api.Ids;
import dev.glovebox.api.support.DurableFiles;
import dev.glovebox.isolation.MachineSpec;
import dev.glovebox.isolation.jail.Engine;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Takes the captures of one machine, one at a time. The machine's manifest names the memory of its latest capture,
 * against which the next one is compared, and every disk layer from before the engine opens it until the engine has
 * let go of it. So whenever the engine or the host dies, the layers that it names are there, and are the guest's disk.
 */
final class Capturer {
    private static final Logger log = LoggerFactory.getLogger(Capturer.class);
    private static final long MAX_DEVICE_STATE = 32 << 20;

    private final MachineSpec spec;
    private final Engine engine;
    private final Qmp qmp;
    private final MachineFiles files;
    private final DiskChain disk;
    private VmManifest state;

    Capturer(MachineSpec spec, Engine engine, Qmp qmp, VmManifest state) {
        this.spec = spec;
        this.engine = engine;
        this.qmp = qmp;
        this.state = state;
        files = new MachineFiles(spec.folder());
        disk = new DiskChain(qmp, files);
    }

    void capture(Path folder) throws IOException {
        try {
            shortenDisk();
            List<String> frozen = state.disk();
            String layer = files.newLayer(state.blankLayer());
            DurableFiles.sync(files.file(layer));
            DurableFiles.sync(files.files());
            record(state.withLayer(layer));
            disk.open(layer);
            save(frozen.getLast(), layer);
            VmManifest captured = state.withDisk(frozen);
            MachineFiles.link(captured.files(), files.files(), folder);
            captured.withSizesIn(folder).write(folder);
        } finally {
            tidy();
        }
    }

    /** Each boot and each restore adds a layer, so one merge may not be enough. */
    void shortenDisk() throws IOException {
        settleDisk();
        while (state.disk().size() > DiskChain.MAX_DEPTH) {
            int depth = state.disk().size();
            disk.startMerge(state.disk());
            settleDisk();
            if (state.disk().size() == depth) {
                throw new IOException("merging the disk's layers failed: " + qmp.lastJobError());
            }
        }
    }

    /** The guest is stopped only during this step. */
    private void save(String top, String layer) throws IOException {
        String written = Ids.next() + ".draft";
        Files.createFile(files.file(written));
        files.lend(written);
        MemoryImage memory;
        VolumeSlots volumes;
        try (EngineMemory source =
                new EngineMemory(engine.programPid(), QemuCommand.FILES + "/" + MachineFiles.MEMORY)) {
            qmp.execute("stop");
            disk.cover(top, layer);
            // Whatever its name says, this needs no Xen. It saves all but the memory.
            qmp.execute(
                    "xen-save-devices-state", Map.of("filename", QemuCommand.SCRATCH + "/" + written, "live", false));
            memory = state.memory().next(source, files.files());
            volumes = state.volumes().captured(spec.mounts());
        } finally {
            qmp.post("cont");
        }
        String devices = Ids.next() + ".devices";
        try (InputStream in = Files.newInputStream(files.file(written))) {
            Files.copy(ByteStreams.limit(in, MAX_DEVICE_STATE), files.file(devices));
        }
        MachineFiles.share(files.file(devices));
        record(state.withSaved(memory, devices).withVolumes(volumes));
    }

    private void settleDisk() throws IOException {
        record(state.withDisk(disk.settle(state.disk())));
    }

    private void record(VmManifest next) throws IOException {
        if (!next.equals(state)) {
            next.write(files.folder());
            DurableFiles.sync(files.folder());
            state = next;
        }
    }

    /** Deletes what is no longer needed. What a failure left goes first, which frees space for the manifest. */
    void tidy() {
        try {
            List<String> used = disk.settle(state.disk());
            files.prune(state, used.getLast());
            if (!used.equals(state.disk())) {
                record(state.withDisk(used));
                files.prune(state, used.getLast());
            }
        } catch (IOException e) {
            log.warn("Machine {} keeps some unused files until its next capture: {}", spec.id(), e.toString());
        }
    }
}
