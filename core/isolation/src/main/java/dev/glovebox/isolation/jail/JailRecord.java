package dev.glovebox.isolation.jail;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.json.JsonMapper;

/**
 * What a later daemon needs to find a jail again. It lies where the engine cannot reach it.
 *
 * @param boot the host's boot id: after a reboot, pids and start times mean other processes
 * @param init PID 1 of the jail, whose end is the end of all in it; null until the program may start
 * @param quotas the most bytes that each folder may take
 */
record JailRecord(
        int format,
        String boot,
        @Nullable HostProcess init,
        @Nullable Cgroup cgroup,
        @Nullable JailLimits limits,
        Map<String, Long> quotas) {
    private static final int FORMAT = 1;
    private static final String FILE = "jail.jsonl";
    private static final JsonMapper JSON = JsonMapper.shared();

    static JailRecord of(@Nullable Cgroup cgroup, @Nullable JailLimits limits, Map<String, Long> quotas)
            throws IOException {
        return new JailRecord(FORMAT, thisBoot(), null, cgroup, limits, Map.copyOf(quotas));
    }

    /** The last whole line in a folder's record, if it is from this boot. */
    static Optional<JailRecord> read(Path folder) throws IOException {
        try {
            String text = Files.readString(folder.resolve(FILE));
            String last = text.substring(0, text.lastIndexOf('\n') + 1).lines().reduce("", (_, line) -> line);
            JailRecord record = JSON.readValue(last, JailRecord.class);
            return record.format() == FORMAT && thisBoot().equals(record.boot())
                    ? Optional.of(record)
                    : Optional.empty();
        } catch (NoSuchFileException | JacksonException e) {
            return Optional.empty();
        }
    }

    JailRecord withInit(HostProcess process) {
        return new JailRecord(format, boot, process, cgroup, limits, quotas);
    }

    JailRecord withMoreMemory(long bytes) {
        JailLimits raised =
                limits == null ? null : new JailLimits(limits.cpus(), limits.memory() + bytes, limits.processes());
        return new JailRecord(format, boot, init, cgroup, raised, quotas);
    }

    /** Adds a line and never replaces the file, since ext4 would first write a replacement to the disk. */
    void write(Path folder) throws IOException {
        Files.writeString(
                folder.resolve(FILE),
                JSON.writeValueAsString(this) + "\n",
                StandardOpenOption.CREATE,
                StandardOpenOption.APPEND);
    }

    private static String thisBoot() throws IOException {
        return Files.readString(Path.of("/proc/sys/kernel/random/boot_id")).strip();
    }
}
