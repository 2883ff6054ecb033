package dev.lockstep.server.listener.kafka.api;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;

import com.google.common.collect.ArrayListMultimap;
import com.google.common.collect.ListMultimap;
import dev.lockstep.api.v1.AddRuleRequest;
import dev.lockstep.api.v1.CallerSummary;
import dev.lockstep.api.v1.ListCallersResponse;
import dev.lockstep.api.v1.RemoveRuleRequest;
import dev.lockstep.api.v1.Rule;
import dev.lockstep.server.broker.AccessApi;
import dev.lockstep.server.listener.kafka.api.AclMapping.Wanted;
import dev.lockstep.server.listener.kafka.api.KafkaErrors.Scope;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import org.apache.kafka.common.acl.AccessControlEntryFilter;
import org.apache.kafka.common.acl.AclBinding;
import org.apache.kafka.common.acl.AclBindingFilter;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.acl.AclPermissionType;
import org.apache.kafka.common.message.CreateAclsRequestData;
import org.apache.kafka.common.message.CreateAclsRequestData.AclCreation;
import org.apache.kafka.common.message.CreateAclsResponseData;
import org.apache.kafka.common.message.CreateAclsResponseData.AclCreationResult;
import org.apache.kafka.common.message.DeleteAclsRequestData;
import org.apache.kafka.common.message.DeleteAclsRequestData.DeleteAclsFilter;
import org.apache.kafka.common.message.DeleteAclsResponseData;
import org.apache.kafka.common.message.DeleteAclsResponseData.DeleteAclsFilterResult;
import org.apache.kafka.common.message.DeleteAclsResponseData.DeleteAclsMatchingAcl;
import org.apache.kafka.common.message.DescribeAclsRequestData;
import org.apache.kafka.common.message.DescribeAclsResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.ApiError;
import org.apache.kafka.common.requests.DeleteAclsResponse;
import org.apache.kafka.common.requests.DescribeAclsResponse;
import org.apache.kafka.common.resource.PatternType;
import org.apache.kafka.common.resource.ResourcePatternFilter;
import org.apache.kafka.common.resource.ResourceType;

/** DescribeAcls, CreateAcls and DeleteAcls. */
record AclRequests(AccessApi access) {
  private static final String UNKNOWN_FILTER =
      "The filter has an unknown resource type, pattern type, operation or permission type.";

  private record Stored(String caller, Rule rule, AclBinding acl) {}

  CompletableFuture<DescribeAclsResponseData> describe(Call<DescribeAclsRequestData> call) {
    DescribeAclsRequestData asked = call.request();
    var filter =
        new AclBindingFilter(
            new ResourcePatternFilter(
                ResourceType.fromCode(asked.resourceTypeFilter()),
                asked.resourceNameFilter(),
                PatternType.fromCode(asked.patternTypeFilter())),
            new AccessControlEntryFilter(
                asked.principalFilter(),
                asked.hostFilter(),
                AclOperation.fromCode(asked.operation()),
                AclPermissionType.fromCode(asked.permissionType())));
    if (filter.isUnknown()) {
      return failedFuture(Errors.INVALID_REQUEST.exception(UNKNOWN_FILTER));
    }
    return stored(call, access.listCallers(call.session()))
        .thenApply(
            all ->
                new DescribeAclsResponseData()
                    .setErrorMessage(null)
                    .setResources(
                        DescribeAclsResponse.aclsResources(
                            all.stream().map(Stored::acl).filter(filter::matches).toList())));
  }

  private static CompletableFuture<List<Stored>> stored(
      Call<?> call, CompletableFuture<ListCallersResponse> callers) {
    return callers.thenApplyAsync(
        all ->
            all.getCallersList().stream()
                .flatMap(
                    caller ->
                        caller.getRulesList().stream()
                            .map(
                                rule ->
                                    new Stored(
                                        caller.getName(),
                                        rule,
                                        AclMapping.aclOf(caller.getName(), rule))))
                .toList(),
        call.session().quota().threads());
  }

  /** Rules come first, since the other ACLs are accepted only if rules imply them. */
  CompletableFuture<CreateAclsResponseData> create(Call<CreateAclsRequestData> call) {
    var response = new CreateAclsResponseData();
    var rules = new Parts(Scope.CLUSTER);

    ListMultimap<Wanted, Parts.Refusal> others = ArrayListMultimap.create();
    for (AclCreation acl : call.request().creations()) {
      var answer = new AclCreationResult().setErrorMessage(null);
      response.results().add(answer);
      Parts.Refusal refusal = (code, message) -> answer.setErrorCode(code).setErrorMessage(message);
      rules.add(
          () -> {
            Wanted wanted = AclMapping.wantedBy(acl);
            Optional<Rule> rule = wanted.rule();
            if (rule.isEmpty()) {
              others.put(wanted, refusal);
              return completedFuture(null);
            }
            var add =
                AddRuleRequest.newBuilder().setCaller(wanted.caller()).setRule(rule.get()).build();
            return access.addRule(call.session(), add, call.relay(add)).thenAccept(added -> {});
          },
          refusal);
    }
    return rules
        .thenRespond(response)
        .thenCompose(added -> access.listCallers(call.session()))
        .thenCompose(
            all -> {
              Map<String, List<Rule>> held =
                  all.getCallersList().stream()
                      .collect(
                          Collectors.toMap(CallerSummary::getName, CallerSummary::getRulesList));
              var implied = new Parts(Scope.CLUSTER);
              others.forEach(
                  (wanted, refusal) ->
                      implied.add(
                          () -> {
                            wanted.checkImplied(held.getOrDefault(wanted.caller(), List.of()));
                            return completedFuture(null);
                          },
                          refusal));
              return implied.thenRespond(response);
            });
  }

  /** A rule that several filters match is reported under the first. */
  CompletableFuture<DeleteAclsResponseData> delete(Call<DeleteAclsRequestData> call) {
    return stored(call, access.listCallersToRevoke(call.session()))
        .thenCompose(
            all -> {
              var response = new DeleteAclsResponseData();
              var parts = new Parts(Scope.CLUSTER);
              var left = new LinkedHashSet<>(all);
              for (DeleteAclsFilter asked : call.request().filters()) {
                var result = new DeleteAclsFilterResult().setErrorMessage(null);
                response.filterResults().add(result);
                AclBindingFilter filter = filterOf(asked);
                if (filter.isUnknown()) {
                  result
                      .setErrorCode(Errors.INVALID_REQUEST.code())
                      .setErrorMessage(UNKNOWN_FILTER);
                  continue;
                }
                for (Stored match :
                    left.stream().filter(stored -> filter.matches(stored.acl())).toList()) {
                  left.remove(match);
                  DeleteAclsMatchingAcl answer =
                      DeleteAclsResponse.matchingAcl(match.acl(), ApiError.NONE);
                  result.matchingAcls().add(answer);
                  var remove =
                      RemoveRuleRequest.newBuilder()
                          .setCaller(match.caller())
                          .setRule(match.rule())
                          .build();
                  parts.add(
                      () ->
                          access
                              .removeRule(call.session(), remove, call.relay(remove))
                              .thenAccept(removed -> {}),
                      (code, message) -> {
                        // Someone else has removed it meanwhile.
                        if (code != Errors.RESOURCE_NOT_FOUND.code()) {
                          answer.setErrorCode(code).setErrorMessage(message);
                        }
                      });
                }
              }
              return parts.thenRespond(response);
            });
  }

  private static AclBindingFilter filterOf(DeleteAclsFilter asked) {
    return new AclBindingFilter(
        new ResourcePatternFilter(
            ResourceType.fromCode(asked.resourceTypeFilter()),
            asked.resourceNameFilter(),
            PatternType.fromCode(asked.patternTypeFilter())),
        new AccessControlEntryFilter(
            asked.principalFilter(),
            asked.hostFilter(),
            AclOperation.fromCode(asked.operation()),
            AclPermissionType.fromCode(asked.permissionType())));
  }
}
