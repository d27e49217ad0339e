package dev.glovebox.policy;

/** A kind of package registry. */
public enum RegistryKind {
    NPM,
    PYPI,
    MAVEN,
    APT;

    @Override
    public String toString() {
        return Flow.word(this);
    }
}
