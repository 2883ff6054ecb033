package dev.lockstep.wire.net;

import com.google.common.base.Ascii;
import com.google.common.base.CharMatcher;
import com.google.common.base.Splitter;
import com.google.common.base.Ticker;
import com.google.common.net.InetAddresses;
import java.io.IOException;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;

/**
 * Looks a name up past the JVM's cache, which keeps an answer for 30 s by a setting that belongs to
 * the application. That cache tells upper case from lower, and DNS does not. So the name is asked
 * for in another mix of cases each second, and the cache still bounds how often a server is asked.
 */
record HostLookup(CachingResolver resolver, Ticker ticker) {
  static final HostLookup SYSTEM = new HostLookup(InetAddress::getAllByName, Ticker.systemTicker());

  /** Gives 64 spellings, so that each has left the cache before its next turn. */
  private static final int VARIED_LETTERS = 6;

  private static final Splitter WORDS = Splitter.on(CharMatcher.whitespace()).omitEmptyStrings();

  interface CachingResolver {
    InetAddress[] resolve(String host) throws UnknownHostException;
  }

  List<InetAddress> cached(String host) throws UnknownHostException {
    return List.of(resolver.resolve(host));
  }

  List<InetAddress> fresh(String host) throws IOException {
    // The zone of an IPv6 address has only one spelling.
    if (host.contains(":")) {
      return cached(host);
    }
    // This stands in for DNS in the whole JVM, which searches it by exact spelling.
    String hostsFile = System.getProperty("jdk.net.hosts.file");
    if (hostsFile != null) {
      List<InetAddress> listed = listedIn(Path.of(hostsFile), host);
      return listed.isEmpty() ? cached(host) : listed;
    }
    try {
      return cached(respell(host, TimeUnit.NANOSECONDS.toSeconds(ticker.read())));
    } catch (UnknownHostException knownOnlyAsSpelled) {
      return cached(host);
    }
  }

  /** Each low bit of the number flips the case of one letter. */
  private static String respell(String host, long number) {
    char[] letters = host.toCharArray();
    int bit = 0;
    for (int i = 0; i < letters.length && bit < VARIED_LETTERS; i++) {
      boolean upper = Ascii.isUpperCase(letters[i]);
      if ((upper || Ascii.isLowerCase(letters[i])) && ((number >> bit++) & 1) == 1) {
        letters[i] = upper ? Ascii.toLowerCase(letters[i]) : Ascii.toUpperCase(letters[i]);
      }
    }
    return new String(letters);
  }

  private static List<InetAddress> listedIn(Path hostsFile, String host) throws IOException {
    var addresses = new ArrayList<InetAddress>();
    for (String line : Files.readAllLines(hostsFile)) {
      List<String> words = WORDS.splitToList(line.replaceFirst("#.*", ""));
      if (words.stream().skip(1).anyMatch(host::equalsIgnoreCase)
          && InetAddresses.isInetAddress(words.get(0))) {
        addresses.add(InetAddresses.forString(words.get(0)));
      }
    }
    return addresses;
  }
}
