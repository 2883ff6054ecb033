package dev.lockstep.server.security;

/**
 * On whose behalf the broker acts. A listener makes one for a call or a connection: it keeps no
 * rights, so a revocation reaches it however old it is.
 *
 * @param forwarded whether another node passes the calls on, and so has counted their traffic
 */
public record Session(Caller caller, Quota quota, boolean forwarded) {}
