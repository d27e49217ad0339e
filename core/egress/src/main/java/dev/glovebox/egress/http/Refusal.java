package dev.glovebox.egress.http;

/** A request that the proxy answers itself. The message is for the guest, so it holds nothing of the host's secrets. */
public final class Refusal extends RuntimeException {
    private final int status;

    private final boolean recorded;

    public Refusal(int status, String message) {
        this(status, message, false);
    }

    private Refusal(int status, String message, boolean recorded) {
        super(message, null, false, false);
        this.status = status;
        this.recorded = recorded;
    }

    /** One that needs no record of its own in the trail. */
    public static Refusal recorded(int status, String message) {
        return new Refusal(status, message, true);
    }

    public boolean isRecorded() {
        return recorded;
    }

    public int status() {
        return status;
    }

    @Override
    public String getMessage() {
        return String.valueOf(super.getMessage());
    }
}
