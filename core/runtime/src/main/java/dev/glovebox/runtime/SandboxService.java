package dev.glovebox.runtime;

import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.Principal;
import dev.glovebox.api.Progress;
import dev.glovebox.api.SandboxInfo;
import dev.glovebox.api.SandboxSpec;
import java.util.Comparator;
import java.util.List;
import java.util.Map;

/** Finds and makes sandboxes for callers. */
final class SandboxService implements Sandboxes {
    private final Parts parts;

    SandboxService(Parts parts) {
        this.parts = parts;
    }

    @Override
    public Sandbox create(Principal caller, SandboxSpec spec, Progress progress) {
        return new SandboxHandle(parts, new Launcher(parts).create(caller, spec, progress), caller);
    }

    @Override
    public Sandbox get(Principal caller, String idOrName) {
        return new SandboxHandle(parts, parts.registry().find(caller, idOrName), caller);
    }

    @Override
    public Sandbox asOwner(String id) {
        Box box = parts.registry().find(Principal.OPERATOR, id);
        Principal owner = box.record.owner();
        if (!box.id().equals(id) || !parts.ledger().keys().isLive(owner.id())) {
            throw new GloveboxException(
                    ErrorCode.SANDBOX_NOT_FOUND, "No key that still works owns a sandbox with this id.");
        }
        return new SandboxHandle(parts, box, owner);
    }

    @Override
    public List<SandboxInfo> list(Principal caller, Map<String, String> labels) {
        Ownership.requireUser(caller);
        return parts.registry()
                .records()
                .filter(record -> Ownership.lists(caller, record.owner()))
                .filter(record -> record.identity().labels().entrySet().containsAll(labels.entrySet()))
                .map(SandboxRecord::info)
                .sorted(Comparator.comparing(SandboxInfo::createdAt))
                .toList();
    }
}
