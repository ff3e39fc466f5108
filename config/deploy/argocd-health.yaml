# A patch for the ConfigMap argocd-cm. Argo CD takes a custom kind to be healthy unless a script says otherwise.
data:
  resource.customizations.health.pacer.dev_LoadBalancerService: &health |
    local status = obj.status or {}
    local ready, stalled
    for _, condition in ipairs(status.conditions or {}) do
      if condition.type == "Ready" then ready = condition end
      if condition.type == "Stalled" and condition.status == "True" then stalled = condition end
    end
    if ready == nil or status.observedGeneration ~= obj.metadata.generation then
      return {status = "Progressing", message = "Waiting for pacer"}
    elseif ready.reason == "Paused" or ready.reason == "DryRun" or ready.reason == "AwaitingApproval" then
      return {status = "Suspended", message = ready.message}
    elseif stalled ~= nil then
      return {status = "Degraded", message = stalled.message}
    elseif ready.status == "True" then
      return {status = "Healthy", message = ready.message}
    end
    return {status = "Progressing", message = ready.message}
  resource.customizations.health.pacer.dev_LoadBalancer: *health
  resource.customizations.health.pacer.dev_Rollout: *health
