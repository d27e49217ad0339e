package dev.glovebox.isolation.qemu;

import dev.glovebox.api.support.Errors;
import dev.glovebox.isolation.MachineSpec;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Which of a machine's spare disks hold its volumes.
 *
 * <p>A restored guest still has the captured volumes mounted, and its cache of one that has changed since would corrupt
 * it. So there are two banks of slots. Unless all is as it was, the volumes move to the other bank, where the guest
 * agent mounts them afresh, and the old mounts are left with no storage behind them.
 */
record VolumeSlots(int bank, List<Volume> volumes) {
    static final int BANK_SIZE = 8;
    static final int SLOTS = 2 * BANK_SIZE;
    static final VolumeSlots NONE = new VolumeSlots(0, List.of());

    /** @param stamp changes when the storage is written to or replaced */
    record Volume(String path, boolean readOnly, String stamp) {}

    /** The mounts in the order of their slots, where an outer one comes before those inside it. */
    static List<MachineSpec.Mount> inOrder(List<MachineSpec.Mount> mounts) {
        if (mounts.size() > BANK_SIZE) {
            throw Errors.invalid(
                    "A virtual machine takes at most %d volumes, not %d. Put some of them together.",
                    BANK_SIZE, mounts.size());
        }
        return mounts.stream()
                .sorted(Comparator.comparing(MachineSpec.Mount::guestPath))
                .toList();
    }

    /** The slots for a machine that is restored from these, with the given mounts. */
    VolumeSlots restoredWith(List<MachineSpec.Mount> mounts) throws IOException {
        List<Volume> now = describe(mounts);
        return new VolumeSlots(now.equals(volumes) ? bank : 1 - bank, now);
    }

    /** These slots as a capture records them. A reader's cache is as old as its mount, so its stamp stays. */
    VolumeSlots captured(List<MachineSpec.Mount> mounts) throws IOException {
        List<Volume> now = describe(mounts);
        return new VolumeSlots(
                bank,
                IntStream.range(0, now.size())
                        .mapToObj(i -> (now.get(i).readOnly() ? volumes : now).get(i))
                        .toList());
    }

    int slot(int volume) {
        return bank * BANK_SIZE + volume;
    }

    boolean isReadOnly(int slot) {
        int volume = slot - slot(0);
        return volume >= 0 && volume < volumes.size() && volumes.get(volume).readOnly();
    }

    List<String> settings() {
        return IntStream.range(0, volumes.size())
                .mapToObj(i -> "volume=%d:%s:%s"
                        .formatted(
                                slot(i),
                                volumes.get(i).readOnly() ? "ro" : "rw",
                                volumes.get(i).path()))
                .toList();
    }

    private static List<Volume> describe(List<MachineSpec.Mount> mounts) throws IOException {
        List<Volume> described = new ArrayList<>();
        for (MachineSpec.Mount mount : inOrder(mounts)) {
            BasicFileAttributes file = Files.readAttributes(mount.storage(), BasicFileAttributes.class);
            Object inode = Files.getAttribute(mount.storage(), "unix:ino");
            described.add(new Volume(mount.guestPath(), mount.readOnly(), inode + "@" + file.lastModifiedTime()));
        }
        return described;
    }
}
