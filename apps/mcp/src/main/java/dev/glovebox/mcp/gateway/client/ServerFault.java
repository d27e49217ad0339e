package dev.glovebox.mcp.gateway.client;

import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;

/** A server broke the protocol, a limit or its deadline. Its sandbox must not be used again. */
public final class ServerFault extends GloveboxException {
    ServerFault(String message) {
        super(ErrorCode.GUEST_FAILED, message);
    }
}
