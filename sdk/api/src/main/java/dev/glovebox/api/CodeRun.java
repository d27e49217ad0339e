package dev.glovebox.api;

/** A cell that runs, or waits for earlier cells. One thread reads its events, and any thread may close it. */
public interface CodeRun extends AutoCloseable {
    /** Waits for the next event. */
    CodeEvent next();

    /** Reads the cell to its end. In the daemon, what it captures counts against the key's budget until it is closed. */
    default CodeResult result() {
        return CodeResult.of(this);
    }

    /** Stops reading, and interrupts the cell if it has not ended. */
    @Override
    void close();
}
