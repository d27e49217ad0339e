package dev.glovebox.api;

/** A key that was just made. Its text is given this once. */
public record NewKey(KeyInfo info, String key) {
    @Override
    public String toString() {
        return "NewKey[" + info.name() + "]";
    }
}
