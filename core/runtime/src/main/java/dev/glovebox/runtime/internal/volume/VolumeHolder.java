package dev.glovebox.runtime.internal.volume;

/**
 * Who has a volume mounted. That matters where the volume is a disk, since a reader's kernel gives wrong content once
 * another machine has written under its cache.
 */
public enum VolumeHolder {
    /** A sandbox without a machine. It mounts the volume afresh if that has changed by its resume. */
    STOPPED,
    SANDBOX,
    /** The MCP gateway syncs after each call that writes, and replaces a reader whose volume has changed. */
    GATEWAY,
    /** An import or an export. An export ends as soon as its volume changes. */
    TRANSFER;

    boolean canReadBeside(VolumeHolder writer) {
        return writer == STOPPED || (writer == GATEWAY && this != SANDBOX);
    }

    boolean bearsAWriter() {
        return this != SANDBOX;
    }
}
