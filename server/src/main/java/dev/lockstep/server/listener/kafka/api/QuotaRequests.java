package dev.lockstep.server.listener.kafka.api;

import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.common.collect.ImmutableBiMap;
import dev.lockstep.api.v1.CallerSummary;
import dev.lockstep.api.v1.RateQuota;
import dev.lockstep.api.v1.SetQuotaRequest;
import dev.lockstep.api.v1.Traffic;
import dev.lockstep.server.broker.AccessApi;
import dev.lockstep.server.listener.kafka.api.KafkaErrors.Scope;
import dev.lockstep.wire.UserText;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.message.AlterClientQuotasRequestData;
import org.apache.kafka.common.message.AlterClientQuotasRequestData.OpData;
import org.apache.kafka.common.message.AlterClientQuotasResponseData;
import org.apache.kafka.common.message.DescribeClientQuotasRequestData;
import org.apache.kafka.common.message.DescribeClientQuotasRequestData.ComponentData;
import org.apache.kafka.common.message.DescribeClientQuotasResponseData;
import org.apache.kafka.common.message.DescribeClientQuotasResponseData.ValueData;
import org.apache.kafka.common.message.DescribeUserScramCredentialsRequestData;
import org.apache.kafka.common.message.DescribeUserScramCredentialsRequestData.UserName;
import org.apache.kafka.common.message.DescribeUserScramCredentialsResponseData;
import org.apache.kafka.common.message.DescribeUserScramCredentialsResponseData.DescribeUserScramCredentialsResult;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.quota.ClientQuotaEntity;
import org.apache.kafka.common.requests.DescribeClientQuotasRequest;

/** DescribeClientQuotas and AlterClientQuotas, for the byte rates of named users. */
record QuotaRequests(AccessApi access) {
  private static final ImmutableBiMap<String, Traffic> KEYS =
      ImmutableBiMap.of(
          "producer_byte_rate",
          Traffic.TRAFFIC_PRODUCE,
          "consumer_byte_rate",
          Traffic.TRAFFIC_FETCH);

  /** What Kafka's own defaults are. */
  private static final double NO_LIMIT = (double) Long.MAX_VALUE;

  CompletableFuture<DescribeClientQuotasResponseData> describe(
      Call<DescribeClientQuotasRequestData> call) {
    return access
        .listCallers(call.session())
        .thenApply(
            all ->
                new DescribeClientQuotasResponseData()
                    .setErrorMessage(null)
                    .setEntries(
                        all.getCallersList().stream()
                            .filter(caller -> caller.getQuotasCount() > 0)
                            .filter(caller -> matches(call.request(), caller.getName()))
                            .map(QuotaRequests::entryOf)
                            .toList()));
  }

  private static boolean matches(DescribeClientQuotasRequestData filter, String caller) {
    return filter.components().isEmpty()
        ? !filter.strict()
        : filter.components().stream().allMatch(component -> matches(component, caller));
  }

  private static boolean matches(ComponentData component, String caller) {
    return component.entityType().equals(ClientQuotaEntity.USER)
        && (component.matchType() == DescribeClientQuotasRequest.MATCH_TYPE_SPECIFIED
            || (component.matchType() == DescribeClientQuotasRequest.MATCH_TYPE_EXACT
                && caller.equals(component.match())));
  }

  private static DescribeClientQuotasResponseData.EntryData entryOf(CallerSummary caller) {
    var user =
        new DescribeClientQuotasResponseData.EntityData()
            .setEntityType(ClientQuotaEntity.USER)
            .setEntityName(caller.getName());
    return new DescribeClientQuotasResponseData.EntryData()
        .setEntity(List.of(user))
        .setValues(caller.getQuotasList().stream().map(QuotaRequests::valueOf).toList());
  }

  private static ValueData valueOf(RateQuota quota) {
    return new ValueData()
        .setKey(KEYS.inverse().get(quota.getTraffic()))
        .setValue(quota.getBytesPerSecond() == 0 ? NO_LIMIT : (double) quota.getBytesPerSecond());
  }

  /** The listing checks the caller's right, before any entry is judged. */
  CompletableFuture<AlterClientQuotasResponseData> alter(Call<AlterClientQuotasRequestData> call) {
    return access.listCallers(call.session()).thenCompose(allowed -> alterEach(call));
  }

  private CompletableFuture<AlterClientQuotasResponseData> alterEach(
      Call<AlterClientQuotasRequestData> call) {
    var response = new AlterClientQuotasResponseData();
    var parts = new Parts(Scope.CLUSTER);
    for (AlterClientQuotasRequestData.EntryData entry : call.request().entries()) {
      var answer = new AlterClientQuotasResponseData.EntryData().setErrorMessage(null);
      for (AlterClientQuotasRequestData.EntityData entity : entry.entity()) {
        answer
            .entity()
            .add(
                new AlterClientQuotasResponseData.EntityData()
                    .setEntityType(entity.entityType())
                    .setEntityName(entity.entityName()));
      }
      response.entries().add(answer);
      parts.add(
          () -> alter(call, entry),
          (code, message) -> answer.setErrorCode(code).setErrorMessage(message));
    }
    return parts.thenRespond(response);
  }

  /** Every change is decoded before the first is made. */
  private CompletableFuture<Void> alter(
      Call<AlterClientQuotasRequestData> call, AlterClientQuotasRequestData.EntryData entry) {
    String caller = callerOf(entry.entity());
    List<SetQuotaRequest> changes =
        Parts.byKey(entry.ops(), OpData::key).values().stream()
            .map(same -> changeOf(caller, Parts.only(same)))
            .toList();
    CompletableFuture<Void> done = completedFuture(null);
    for (SetQuotaRequest change : changes) {
      done =
          done.thenCompose(
              earlier ->
                  call.request().validateOnly()
                      ? access.checkQuota(call.session(), change)
                      : access
                          .setQuota(call.session(), change, call.relay(change))
                          .thenAccept(set -> {}));
    }
    return done;
  }

  private static String callerOf(List<AlterClientQuotasRequestData.EntityData> entity) {
    if (entity.size() != 1 || !entity.get(0).entityType().equals(ClientQuotaEntity.USER)) {
      throw Errors.INVALID_REQUEST.exception(
          "Lockstep has quotas only for users, not for client ids or addresses.");
    } else if (entity.get(0).entityName() == null) {
      throw Errors.INVALID_REQUEST.exception(
          "The default quotas are each node's settings caller-produce-rate and caller-fetch-rate.");
    }
    return entity.get(0).entityName();
  }

  private static SetQuotaRequest changeOf(String caller, OpData op) {
    Traffic traffic = KEYS.get(op.key());
    if (traffic == null) {
      throw Errors.INVALID_REQUEST.exception(
          "Lockstep has no quota %s. It has %s."
              .formatted(UserText.quote(op.key()), String.join(" and ", KEYS.keySet())));
    }
    SetQuotaRequest.Builder change =
        SetQuotaRequest.newBuilder().setCaller(caller).setTraffic(traffic);
    if (op.remove()) {
      return change.build();
    } else if (Double.isNaN(op.value()) || op.value() < 1) {
      throw Errors.INVALID_REQUEST.exception("A rate is at least 1 byte a second.");
    }
    return change.setBytesPerSecond(op.value() >= NO_LIMIT ? 0 : (long) op.value()).build();
  }

  /**
   * Kafka's tool asks this whenever it describes a user's quotas. SCRAM's user names here are the
   * ids of tokens, so no user has a credential.
   */
  CompletableFuture<DescribeUserScramCredentialsResponseData> describeScram(
      Call<DescribeUserScramCredentialsRequestData> call) {
    return access
        .listCallers(call.session())
        .handle(
            (allowed, refusal) -> {
              Errors error = refusal == null ? Errors.NONE : KafkaErrors.of(refusal, Scope.CLUSTER);
              Errors ofUser = refusal == null ? Errors.RESOURCE_NOT_FOUND : error;
              var response =
                  new DescribeUserScramCredentialsResponseData().setErrorCode(error.code());
              for (UserName user :
                  Objects.requireNonNullElse(call.request().users(), List.<UserName>of())) {
                response
                    .results()
                    .add(
                        new DescribeUserScramCredentialsResult()
                            .setUser(user.name())
                            .setErrorCode(ofUser.code()));
              }
              return response;
            });
  }
}
