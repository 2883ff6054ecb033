package dev.lockstep.cli.kubernetes;

import java.util.List;

/**
 * Whom a certificate is for.
 *
 * @param server whether it may also serve, on its names and on loopback
 */
record Subject(String commonName, List<String> dnsNames, boolean server) {}
