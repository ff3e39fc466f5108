# Holds each member of an HAProxy fleet to its own reports, which RBAC cannot do.
# A member's name is that of its pod, or else of its service account or user.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: pacer-haproxy
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [pacer.dev]
        apiVersions: [v1alpha1]
        operations: [CREATE, UPDATE, DELETE]
        resources: [loadbalancers, loadbalancers/status, loadbalancerservices/status]
  matchConditions:
    # Only a member may report on services that it could not create.
    - name: from-a-member
      expression: >-
        !authorizer.group('pacer.dev').resource('loadbalancerservices').namespace(request.namespace).check('create').allowed() &&
        authorizer.group('pacer.dev').resource('loadbalancerservices').subresource('status').namespace(request.namespace).check('update').allowed()
  variables:
    - name: member
      expression: >-
        has(request.userInfo.extra) && 'authentication.kubernetes.io/pod-name' in request.userInfo.extra
        ? request.userInfo.extra['authentication.kubernetes.io/pod-name'][0]
        : request.userInfo.username.substring(request.userInfo.username.lastIndexOf(':') + 1)
    - name: onService
      expression: request.resource.resource == 'loadbalancerservices'
    - name: subject
      expression: "dyn(request.operation == 'CREATE' ? object : oldObject)"
    - name: before
      expression: dyn(oldObject).?status.orValue({})
    - name: after
      expression: dyn(object).?status.orValue({})
    - name: question
      expression: variables.subject.?spec.?upcoming.?token.orValue('')
  validations:
    # A member of an earlier release drops the field. The central pacer then archives what it held.
    - message: a member of the fleet may not write history
      reason: Forbidden
      expression: >-
        request.operation == 'CREATE' ? !variables.subject.metadata.?annotations[?'pacer.dev/changes'].hasValue() :
        !variables.after.?changes.hasValue() || variables.before.?changes == variables.after.?changes
    - message: a member of the fleet may change no more of a service's status than its own report
      reason: Forbidden
      expression: >-
        !variables.onService || (
        variables.before.?source == variables.after.?source &&
        variables.before.?kubernetes == variables.after.?kubernetes &&
        variables.before.?devices.orValue([]).filter(d, d.name != variables.member) ==
        variables.after.?devices.orValue([]).filter(d, d.name != variables.member) &&
        variables.before.?verdicts.orValue([]).filter(v, v.device != variables.member && v.token == variables.question) ==
        variables.after.?verdicts.orValue([]).filter(v, v.device != variables.member && v.token == variables.question))
    - messageExpression: "'this member of the fleet may write only the LoadBalancer ' + variables.member + ', labelled pacer.dev/fleet'"
      reason: Forbidden
      expression: >-
        variables.onService || (
        variables.subject.metadata.name == variables.member &&
        variables.subject.metadata.?labels[?'pacer.dev/fleet'].orValue('') != '')
    - message: a member of the fleet may not join with finalizers, or with a decision that is a person's to make
      reason: Forbidden
      expression: >-
        request.operation != 'CREATE' || (
        !has(variables.subject.metadata.finalizers) && variables.subject.?spec.orValue({}).all(field, field == 'paused'))
    - message: a member of the fleet may not delete a paused LoadBalancer, which would end the pause
      reason: Forbidden
      expression: request.operation != 'DELETE' || !variables.subject.?spec.?paused.orValue(false)
    - message: a member of the fleet may not report as a BIG-IP, or change what the central pacer says of Marathon or of its holds
      reason: Forbidden
      expression: >-
        variables.onService || request.operation != 'UPDATE' || (
        variables.after.?driver.orValue('') != 'bigip' && !has(variables.after.role) &&
        variables.before.?frameworkID == variables.after.?frameworkID &&
        variables.before.?otherFrameworkID == variables.after.?otherFrameworkID &&
        variables.before.?holds.orValue([]).filter(h, h.source != 'Deleted') ==
        variables.after.?holds.orValue([]).filter(h, h.source != 'Deleted'))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: pacer-haproxy
spec:
  policyName: pacer-haproxy
  validationActions: [Deny]
