package dev.glovebox.cli.commands;

import com.google.common.base.Suppliers;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.Rewind;
import dev.glovebox.api.SandboxInfo;
import dev.glovebox.api.VolumeInfo;
import dev.glovebox.api.VolumeMount;
import dev.glovebox.cli.archive.CopyLog;
import dev.glovebox.cli.archive.CopyLog.Origin;
import dev.glovebox.cli.archive.CopyRecord;
import dev.glovebox.client.Glovebox;
import dev.glovebox.client.Sandbox;
import java.net.URLEncoder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;

/** Finds the record of copies for a sandbox or a volume. They lie in the local home, wherever the daemon is. */
public record CopyRecords(Glovebox glovebox) {
    /** The record of a sandbox, with its volumes' copies and those that its ancestors had when it was forked. */
    public CopyRecord of(SandboxInfo sandbox) {
        CopyLog log = log(sandbox.id());
        Origin origin = log.origin().orElseGet(() -> originOf(sandbox));
        var record = new CopyRecord(log, origin, sandbox::createdAt);
        Set<String> seen = new HashSet<>();
        for (Origin step = origin;
                !step.parent().isEmpty() && seen.add(step.parent());
                step = originOf(step.parent())) {
            List<Rewind> rewinds = unlessGone(glovebox.sandboxes().named(step.parent())::info)
                    .map(SandboxInfo::rewinds)
                    .orElse(List.of());
            record.including(log(step.parent()), step.millis(), rewinds);
        }
        for (VolumeMount volume : sandbox.volumes()) {
            record.including(volumeLog(volume.name()), Long.MAX_VALUE, List.of());
        }
        return record.including(log, Long.MAX_VALUE, sandbox.rewinds());
    }

    public CopyRecord ofVolume(String name) {
        Supplier<Instant> createdAt = Suppliers.memoize(() -> glovebox.volumes().list().stream()
                .filter(volume -> volume.name().equals(name))
                .map(VolumeInfo::createdAt)
                .findFirst()
                .orElse(Instant.EPOCH));
        return new CopyRecord(volumeLog(name), Origin.NONE, createdAt)
                .including(volumeLog(name), Long.MAX_VALUE, List.of());
    }

    /** Stores where a sandbox came from, which the daemon forgets with it, and which its forks need to know. */
    public void keepOriginOf(Sandbox sandbox) {
        if (Files.isDirectory(folder())) {
            unlessGone(sandbox::info)
                    .filter(info ->
                            info.parent() != null && log(info.id()).origin().isEmpty())
                    .ifPresent(info -> of(info).save());
        }
    }

    private Origin originOf(String id) {
        return log(id).origin()
                .or(() -> unlessGone(glovebox.sandboxes().named(id)::info).map(this::originOf))
                .orElse(Origin.NONE);
    }

    /** The snapshot behind a plain fork is not kept, and is as old as the fork. */
    private Origin originOf(SandboxInfo sandbox) {
        String parent = sandbox.parent();
        String from = sandbox.from();
        if (parent == null || from == null) {
            return Origin.NONE;
        }
        Instant taken =
                unlessGone(() -> glovebox.snapshots().get(from).createdAt()).orElse(sandbox.createdAt());
        return new Origin(parent, taken.toEpochMilli());
    }

    private static <T> Optional<T> unlessGone(Supplier<T> lookUp) {
        try {
            return Optional.of(lookUp.get());
        } catch (GloveboxException e) {
            if (e.code().httpStatus() == 404 || e.code() == ErrorCode.FORBIDDEN) {
                return Optional.empty();
            }
            throw e;
        }
    }

    /** Two daemons may each have a volume of one name. */
    private static CopyLog volumeLog(String name) {
        return log("volume-%s-%x"
                .formatted(
                        name, System.getenv().getOrDefault("GLOVEBOX_URL", "").hashCode()));
    }

    private static CopyLog log(String name) {
        return new CopyLog(folder(), URLEncoder.encode(name, StandardCharsets.UTF_8) + ".log");
    }

    private static Path folder() {
        return Subcommand.home().resolve("copies");
    }
}
