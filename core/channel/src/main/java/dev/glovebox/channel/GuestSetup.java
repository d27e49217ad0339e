package dev.glovebox.channel;

import java.util.List;

/**
 * What a guest is told at the start of a session, before its processes run.
 *
 * @param memoryLimit the bytes that its workloads may use, or 0
 * @param processLimit how many tasks they may have, or 0
 */
public record GuestSetup(
        String hostName,
        List<String> platformSettings,
        long memoryLimit,
        int processLimit,
        Memory memory,
        List<File> files) {

    /** Where a guest's memory comes from. */
    public enum Memory {
        /** It has booted, or has run all along. */
        LIVE,
        RESTORED,
        /** The capture's processes are killed before they thaw. */
        RESTORED_WITHOUT_PROCESSES
    }

    /**
     * A small file that root owns. Outside {@code /run} it covers the image's file, which stays as it was; where the
     * image has none, it is an ordinary new file.
     */
    @SuppressWarnings("ArrayRecordComponent") // Read once, and never compared.
    public record File(String path, byte[] content, int mode) {}
}
