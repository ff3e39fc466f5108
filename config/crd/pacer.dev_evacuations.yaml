---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
    helm.sh/resource-policy: keep
  name: evacuations.pacer.dev
spec:
  group: pacer.dev
  names:
    categories:
    - pacer
    kind: Evacuation
    listKind: EvacuationList
    plural: evacuations
    shortNames:
    - evac
    singular: evacuation
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.host
      name: Host
      type: string
    - jsonPath: .status.tasks
      name: Tasks
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Clear")].status
      name: Clear
      type: string
    - jsonPath: .status.conditions[?(@.type=="Clear")].reason
      name: Reason
      type: string
    - jsonPath: .spec.mesos.start
      name: Window
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Clear")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          Evacuation asks that a host be cleared: its tasks are replaced elsewhere, drained and killed.
          Deleting it calls that off.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: Spec is which host to clear, and from when.
            properties:
              host:
                description: Host is the agent's host name or IP address, in any letter
                  case. It cannot change.
                maxLength: 254
                pattern: ^[A-Za-z0-9_:][A-Za-z0-9_.:-]*$
                type: string
                x-kubernetes-validations:
                - message: cannot change; make another Evacuation
                  rule: self == oldSelf
              mesos:
                description: Mesos is what Mesos last said of the machine. pacer makes,
                  changes and deletes the objects that have it.
                properties:
                  down:
                    description: Down says that the machine has been taken down.
                    type: boolean
                  end:
                    description: End is when the window closes. The host is kept clear
                      until it leaves the schedule. Absent means never.
                    format: date-time
                    type: string
                  ip:
                    description: IP is the machine's address, if Mesos gives one.
                    type: string
                  start:
                    description: Start is when the window opens. Absent means that
                      Mesos does not show it.
                    format: date-time
                    type: string
                type: object
              notBefore:
                description: NotBefore is when tasks begin to move. Absent means at
                  once.
                format: date-time
                type: string
              reason:
                description: Reason is free text for whoever is on call next.
                maxLength: 1024
                type: string
              requestedAt:
                description: |-
                  RequestedAt is when a person last asked. Like any change to the spec, a new value has pacer list
                  Marathon's tasks again before it calls the host clear.
                format: date-time
                type: string
            required:
            - host
            type: object
          status:
            default:
              observedGeneration: -1
            description: Status is what still runs there.
            properties:
              aliases:
                description: Aliases are other names and addresses that the host was
                  found to have. They stay if DNS fails.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              apps:
                description: Apps lists the first 200 apps and pods that have tasks
                  there, those that pacer does not move first.
                items:
                  description: AppAtRisk is an app or pod with tasks on a host that
                    must be cleared.
                  properties:
                    app:
                      description: App is its id in Marathon.
                      type: string
                    blocked:
                      description: Blocked says that the tasks stay until a person
                        acts.
                      type: boolean
                    message:
                      description: Message says what the move waits for, or why there
                        is none.
                      type: string
                    rollout:
                      description: Rollout names the Rollout that has the app, if
                        one does.
                      type: string
                    tasks:
                      description: Tasks are the ids of its tasks on the host.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                  required:
                  - app
                  - message
                  - tasks
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              conditions:
                description: Conditions has Clear, which is Unknown while Marathon
                  cannot be read or the host cannot be identified.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              mostTasks:
                description: MostTasks is the most that were seen there. 0 may mean
                  a misspelt host.
                format: int32
                type: integer
              observedGeneration:
                description: ObservedGeneration is the generation that the status
                  describes; -1 until pacer has seen the object.
                format: int64
                type: integer
              tasks:
                description: Tasks is how many tasks and pod instances are on the
                  host.
                format: int32
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
