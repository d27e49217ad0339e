package dev.glovebox.mcp.gateway;

import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;

/** A server broke the protocol, a limit or its deadline. Its sandbox is of no more use. */
final class ServerFault extends GloveboxException {
    ServerFault(String message) {
        super(ErrorCode.GUEST_FAILED, message);
    }
}
