package dev.lockstep.server.listener.kafka.api;

import com.google.common.collect.ImmutableMap;
import dev.lockstep.server.broker.Topology;
import java.util.EnumSet;
import java.util.Set;
import java.util.function.Supplier;
import org.apache.kafka.common.message.ApiVersionsRequestData;
import org.apache.kafka.common.message.ApiVersionsResponseData;
import org.apache.kafka.common.message.ApiVersionsResponseData.ApiVersion;
import org.apache.kafka.common.message.ApiVersionsResponseData.FinalizedFeatureKey;
import org.apache.kafka.common.message.ApiVersionsResponseData.SupportedFeatureKey;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.ApiVersionsRequest;

/**
 * The versions of each request that are served: those of the Kafka release whose classes decode
 * them.
 */
final class ApiVersions {
  /** Later ones are for brokers. */
  private static final short LAST_ADD_PARTITIONS_TO_TXN = 3;

  /** Java's producer follows KIP-890 only if it finds the first. */
  private static final ImmutableMap<String, Short> FEATURES =
      ImmutableMap.of("transaction.version", (short) 2, "group.version", (short) 1);

  private final Set<ApiKeys> keys =
      EnumSet.of(ApiKeys.API_VERSIONS, ApiKeys.SASL_HANDSHAKE, ApiKeys.SASL_AUTHENTICATE);

  ApiVersions(Set<ApiKeys> handled) {
    keys.addAll(handled);
  }

  boolean serves(ApiKeys key, short version) {
    return keys.contains(key) && version >= key.oldestVersion() && version <= latestOf(key);
  }

  private static short latestOf(ApiKeys key) {
    return key == ApiKeys.ADD_PARTITIONS_TO_TXN
        ? LAST_ADD_PARTITIONS_TO_TXN
        : key.latestVersion(/* enableUnstableLastVersion= */ false);
  }

  /** librdkafka stops compressing unless Produce is advertised from version 0. */
  private static ApiVersion rangeOf(ApiKeys key) {
    return new ApiVersion()
        .setApiKey(key.id)
        .setMinVersion(key == ApiKeys.PRODUCE ? 0 : key.oldestVersion())
        .setMaxVersion(latestOf(key));
  }

  ApiVersionsResponseData unsupported() {
    var response = new ApiVersionsResponseData().setErrorCode(Errors.UNSUPPORTED_VERSION.code());
    response.apiKeys().add(rangeOf(ApiKeys.API_VERSIONS));
    return response;
  }

  ApiVersionsResponseData answer(ApiVersionsRequest request, Supplier<Topology> topology) {
    var response = new ApiVersionsResponseData();
    if (!request.isValid()) {
      return response.setErrorCode(Errors.INVALID_REQUEST.code());
    } else if (request.data().clusterId() != null
        && isMeantForAnother(request.data(), topology.get())) {
      return response.setErrorCode(Errors.REBOOTSTRAP_REQUIRED.code());
    }
    keys.forEach(key -> response.apiKeys().add(rangeOf(key)));
    FEATURES.forEach(
        (name, level) -> {
          response
              .supportedFeatures()
              .add(
                  new SupportedFeatureKey()
                      .setName(name)
                      .setMinVersion(level)
                      .setMaxVersion(level));
          response
              .finalizedFeatures()
              .add(
                  new FinalizedFeatureKey()
                      .setName(name)
                      .setMinVersionLevel(level)
                      .setMaxVersionLevel(level));
        });
    return response.setFinalizedFeaturesEpoch(1);
  }

  private static boolean isMeantForAnother(ApiVersionsRequestData request, Topology topology) {
    return !request.clusterId().equals(topology.clusterId())
        || request.nodeId() != topology.numberOf(topology.self());
  }
}
