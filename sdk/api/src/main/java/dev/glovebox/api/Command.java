package dev.glovebox.api;

import java.io.OutputStream;

/** A command in a guest. One thread may read its events while another writes its input. */
public interface Command extends AutoCloseable {
    /** Its process id in the guest. */
    int pid();

    /** Waits for the next event. A slow reader slows a command that is not detached. */
    CommandEvent next();

    /** Its input. Writes wait while the command does not read; closing it sends end-of-file. */
    OutputStream stdin();

    /** Sends a signal, by its Linux number, to the command and all that it started. */
    void signal(int number);

    void resize(TerminalSize size);

    /** Stops reading. The command runs on, as if it were detached. */
    @Override
    void close();
}
