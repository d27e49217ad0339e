package dev.glovebox.isolation.qemu;

import com.google.common.collect.Streams;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;

/**
 * A running machine's disk: qcow2 layers, of which only the top one is written. Each layer's place is always stated to
 * the engine, which therefore never probes a format or follows a name in a layer's header.
 *
 * <p>Only two things happen to a chain: a layer goes on top, or those just below the top are merged into it. So the top
 * and the depth, which the engine knows, say which of the recorded layers are in use, wherever a daemon died.
 */
record DiskChain(Qmp qmp, MachineFiles files) {
    static final int MAX_DEPTH = 8;
    static final String DEVICE = "disk";
    private static final Duration MERGE_DEADLINE = Duration.ofMinutes(30);

    static String node(String layer) {
        return layer.substring(0, layer.indexOf('.'));
    }

    /** The engine's options for a layer. By its default, a guest's flush is an fdatasync on the host. */
    static Map<String, Object> options(String node, String layer, @Nullable String below, boolean writable) {
        String path = (writable ? QemuCommand.SCRATCH : QemuCommand.FILES) + "/" + layer;
        Map<String, Object> options = new HashMap<>();
        options.put("driver", "qcow2");
        options.put("node-name", node);
        options.put("read-only", !writable);
        options.put("discard", "unmap");
        options.put("file", Map.of("driver", "file", "filename", path, "locking", "off"));
        options.put("backing", below);
        return options;
    }

    /** Which of the recorded layers are in use. The engine closes the others. */
    List<String> settle(List<String> recorded) throws IOException {
        qmp.awaitThat(
                "merging disk layers",
                MERGE_DEADLINE,
                () -> qmp.execute("query-jobs").isEmpty());
        JsonNode inserted = Streams.stream(qmp.execute("query-block"))
                .filter(device -> device.path("qdev").asString("").equals(DEVICE))
                .findFirst()
                .orElseThrow(() -> new IOException("the engine has lost the disk"))
                .path("inserted");
        int top = recorded.indexOf(inserted.path("node-name").asString("") + ".qcow2");
        int depth = inserted.path("backing_file_depth").asInt(-1);
        if (depth < 0 || top < depth) {
            throw new IOException("the engine's disk is not the one that it was given");
        }
        List<String> used = new ArrayList<>(recorded.subList(0, depth));
        used.add(recorded.get(top));
        if (!used.equals(recorded)) {
            // A stop flushes the disks. Until then, what a merge has copied may be only in the engine's memory.
            try {
                qmp.execute("stop");
            } finally {
                qmp.post("cont");
            }
            Set<String> open = Streams.stream(qmp.execute("query-named-block-nodes", Map.of("flat", true)))
                    .map(node -> node.path("node-name").asString(""))
                    .collect(Collectors.toSet());
            for (String layer : recorded.reversed()) {
                if (!used.contains(layer) && open.contains(node(layer))) {
                    qmp.execute("blockdev-del", Map.of("node-name", node(layer)));
                }
            }
        }
        return used;
    }

    /**
     * Starts merging the newest layers into the top one, while the guest runs. A layer is taken only if it is not much
     * larger than those above it together, so large old ones stay shared with earlier captures.
     */
    void startMerge(List<String> layers) throws IOException {
        int lowest = layers.size() - 3;
        long merged = size(layers.subList(lowest, layers.size()));
        while (lowest > 1 && size(layers.subList(lowest - 1, lowest)) <= 2 * merged) {
            merged = size(layers.subList(--lowest, layers.size()));
        }
        qmp.execute(
                "block-stream",
                Map.of("job-id", "merge", "device", node(layers.getLast()), "base-node", node(layers.get(lowest - 1))));
    }

    void open(String layer) throws IOException {
        qmp.execute("blockdev-add", options(node(layer), layer, null, true));
    }

    /** Sends all further writes to a layer that has been opened, and leaves the former top one read-only. */
    void cover(String top, String layer) throws IOException {
        qmp.execute("blockdev-snapshot", Map.of("node", node(top), "overlay", node(layer)));
    }

    private long size(List<String> layers) {
        return layers.stream()
                .mapToLong(layer -> files.file(layer).toFile().length())
                .sum();
    }
}
