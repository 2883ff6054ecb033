package dev.lockstep.server.broker;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Maps;
import com.google.common.collect.Multiset;
import com.google.common.hash.Hashing;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The cluster's nodes as one of them sees them.
 *
 * @param nodes by name
 * @param controller empty if none is known
 * @param hasQuorum whether this node reaches a majority, without which its view says little
 */
public record Topology(
    String clusterId,
    Map<String, Node> nodes,
    String self,
    Optional<String> controller,
    boolean hasQuorum) {
  /**
   * One node, with the addresses that it last announced.
   *
   * @param number for protocols that number their nodes
   */
  public record Node(
      String name, int number, String rack, List<String> kafkaAddresses, boolean up) {}

  private static final Pattern LAST_NUMBER = Pattern.compile("(?<!\\d)(\\d{1,6})$");
  private static final int FIRST_HASHED = 1_000_000;

  /**
   * The number that ends the name, unless another name ends in it too. Otherwise a hash of the
   * name.
   */
  static Map<String, Integer> numbersOf(Set<String> names) {
    Multiset<Integer> endings = HashMultiset.create();
    names.forEach(name -> endingOf(name).ifPresent(endings::add));
    return Maps.toMap(
        names,
        name ->
            endingOf(name)
                .filter(number -> endings.count(number) == 1)
                .orElseGet(
                    () ->
                        FIRST_HASHED
                            + Math.floorMod(
                                Hashing.murmur3_32_fixed().hashString(name, UTF_8).asInt(),
                                Integer.MAX_VALUE - FIRST_HASHED)));
  }

  private static Optional<Integer> endingOf(String name) {
    Matcher ending = LAST_NUMBER.matcher(name);
    return ending.find() ? Optional.of(Integer.parseInt(ending.group(1))) : Optional.empty();
  }

  /** -1 if there is no such node. */
  public int numberOf(String name) {
    Node node = nodes.get(name);
    return node == null ? -1 : node.number();
  }

  public Optional<Node> withNumber(int number) {
    return nodes.values().stream().filter(node -> node.number() == number).findAny();
  }
}
