---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
    helm.sh/resource-policy: keep
  name: loadbalancers.pacer.dev
spec:
  group: pacer.dev
  names:
    categories:
    - pacer
    kind: LoadBalancer
    listKind: LoadBalancerList
    plural: loadbalancers
    shortNames:
    - lb
    singular: loadbalancer
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.driver
      name: Driver
      type: string
    - jsonPath: .status.role
      name: Role
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.conditions[?(@.type=="MarathonFresh")].reason
      name: Marathon
      type: string
    - jsonPath: .status.conditions[?(@.type=="Degraded")].reason
      name: Degraded
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.endpoint
      name: Endpoint
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          LoadBalancer is one device: a BIG-IP unit or an HAProxy instance. pacer creates it from
          its own settings. Addresses and credentials are never read from it.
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
            description: Spec holds what the person on call can set.
            properties:
              accept:
                description: Accept lets a new store replace what status.inherited
                  keeps. pacer accept and pacer restore set it.
                properties:
                  all:
                    description: All accepts every service and every Rollout.
                    type: boolean
                  restored:
                    description: Restored says that a backup was restored. It accepts
                      each service once that would change nothing on the device.
                    type: boolean
                  services:
                    description: Services names the LoadBalancerServices that are
                      accepted.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: set
                  store:
                    description: Store repeats status.store, so that the word does
                      not hold for a later loss.
                    type: string
                type: object
              follow:
                description: Follow confirms a move to the Marathon with this framework
                  id. pacer follow writes it.
                maxLength: 255
                type: string
              paused:
                description: Paused stops every write to the device. pacer goes on
                  reading it and shows what is pending.
                type: boolean
              release:
                description: Release lists ids from status.holds whose removals may
                  go ahead.
                items:
                  type: string
                maxItems: 16
                type: array
                x-kubernetes-list-type: set
            type: object
          status:
            default:
              observedGeneration: -1
            description: Status is the device's state. It is written only when it
              changes, and at each heartbeat of a member of the fleet.
            properties:
              changes:
                description: Changes holds the latest changes of this status, for
                  pacer history.
                type: string
              conditions:
                description: Conditions are Ready, MarathonFresh and, while they hold,
                  Stalled and Degraded.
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
              drift:
                description: Drift lists the latest 20 objects that something else
                  changed.
                items:
                  description: Drift is a change to one of pacer's objects that pacer
                    did not make.
                  properties:
                    count:
                      description: Count is how often it drifted, with less than an
                        hour between one time and the next.
                      format: int32
                      type: integer
                    last:
                      description: Last is when it was last found changed.
                      format: date-time
                      type: string
                    object:
                      description: Object is the kind and name on the device.
                      type: string
                    service:
                      description: Service is the LoadBalancerService that the object
                        belongs to.
                      type: string
                  required:
                  - count
                  - last
                  - object
                  - service
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              driver:
                description: Driver is bigip or haproxy.
                type: string
              endpoint:
                description: Endpoint is where pacer reaches the device. It is for
                  display only.
                type: string
              frameworkID:
                description: FrameworkID identifies the Marathon that pacer follows.
                type: string
              groups:
                description: Groups are the HAProxy groups that the instance serves.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              heartbeat:
                description: Heartbeat is when a member of the fleet last showed that
                  it runs, by its own clock. Other devices have none.
                format: date-time
                type: string
              holds:
                description: Holds are the removals that wait for their cause to pass,
                  or for pacer release.
                items:
                  description: Hold is a set of removals too large or too doubtful
                    to make unasked.
                  properties:
                    examples:
                      description: Examples name the first 20 services affected.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    id:
                      description: ID names exactly this set of removals. Put it in
                        spec.release to let them go ahead.
                      type: string
                    members:
                      description: Members is how many members would be removed.
                      format: int32
                      type: integer
                    services:
                      description: Services is how many services would be removed.
                      format: int32
                      type: integer
                    since:
                      description: Since is when the hold began.
                      format: date-time
                      type: string
                    source:
                      description: Source is Marathon, for what vanished from it,
                        or Deleted, for hand-written objects.
                      type: string
                    whileUp:
                      description: |-
                        WhileUp says that the removals are few, and are held only because a device's monitors still
                        have members up. Each app goes by itself once they have none of it up.
                      type: boolean
                  required:
                  - id
                  - since
                  - source
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - source
                x-kubernetes-list-type: map
              inherited:
                description: Inherited lists, by name, the services that the device
                  had before this store knew of them.
                items:
                  description: |-
                    InheritedService is a service that a device had, with pacer's mark, before this store knew of it.
                    It keeps its settings, and only its list of members follows the store, until a person restores or accepts.
                  properties:
                    checksum:
                      description: Checksum stands for the addresses of its members,
                        apart from those from Kubernetes.
                      type: string
                    members:
                      description: Members are those that were found out of service,
                        or with a weight of their own.
                      items:
                        description: InheritedMember is a member as a new store found
                          it.
                        properties:
                          drain:
                            description: Drain is how far it was out of service. Absent
                              means that it served.
                            enum:
                            - Disable
                            - Offline
                            type: string
                          member:
                            description: Member is the ADDRESS:PORT.
                            type: string
                          weight:
                            description: Weight is its weight on the device. Absent
                              means the usual one.
                            format: int32
                            type: integer
                        required:
                        - member
                        type: object
                      type: array
                      x-kubernetes-list-type: atomic
                    percent:
                      description: Percent is the share of its traffic that went to
                        Kubernetes, or that of a later pacer shift.
                      format: int32
                      type: integer
                    service:
                      description: Service is the name of its LoadBalancerService.
                      type: string
                  required:
                  - service
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              lastVerify:
                description: |-
                  LastVerify is the time of the latest verify when this status was written. Since nothing
                  is written at rest, use the metric pacer_device_last_verify_timestamp_seconds for alerts.
                format: date-time
                type: string
              leases:
                description: Leases are the addresses of the address pools that services
                  have, or had lately. Each BIG-IP has the same list.
                items:
                  description: Lease is an address of a pool that a service has, or
                    had lately.
                  properties:
                    address:
                      description: Address is an IPv4 or IPv6 literal, with an optional
                        %ID route domain.
                      maxLength: 64
                      type: string
                    freed:
                      description: Freed is when its last service gave it up. Until
                        --address-reuse-delay has passed, only the holder can have
                        it back.
                      format: date-time
                      type: string
                    holder:
                      description: Holder is the app, deployment group or hand-written
                        service that has it, or had it last.
                      type: string
                    pool:
                      description: Pool is the pool that the listener named. The address
                        applies only while it names that one.
                      maxLength: 63
                      type: string
                  required:
                  - address
                  - holder
                  - pool
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              observedGeneration:
                description: ObservedGeneration is the generation that the conditions
                  describe; -1 until pacer has seen the object.
                format: int64
                type: integer
              orderByWeight:
                description: OrderByWeight says that an HAProxy tries routes by priority
                  and then by app id, and not the closest match first.
                type: boolean
              orphans:
                description: Orphans are services that carry pacer's mark on the device
                  but have no object. At most 500 are listed for each origin.
                items:
                  description: Orphan is a service that is on the device but not in
                    the store.
                  properties:
                    group:
                      description: Group is the app id or deployment group it came
                        from.
                      type: string
                    object:
                      description: Object is its pool or iApp on the device.
                      type: string
                    origin:
                      description: Origin is the framework id of the Marathon it came
                        from, or declared.
                      type: string
                    service:
                      description: Service is the name that its LoadBalancerService
                        had.
                      type: string
                    up:
                      description: Up says that a monitor on the device has one of
                        its members up.
                      type: boolean
                  required:
                  - origin
                  - service
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              otherFrameworkID:
                description: |-
                  OtherFrameworkID identifies a different Marathon that answers in its place. Nothing
                  is taken from that one, or written to it, until spec.follow names it.
                type: string
              partitions:
                description: Partitions are the BIG-IP partitions that pacer manages.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              pending:
                description: |-
                  Pending is how many services differed from the device at the latest verify and could
                  not be written, because of a dry run or a pause.
                format: int32
                type: integer
              reachable:
                description: Reachable says that the device answers and accepts pacer's
                  credentials.
                type: boolean
              role:
                description: Role is Active, Standby or Unknown for a unit of an HA
                  pair, and absent otherwise.
                type: string
              store:
                description: Store is the id of the services' CRD, which a new store
                  makes anew. It is absent if pacer may not read that.
                type: string
              unclaimed:
                description: Unclaimed lists the first 50 objects in pacer's partitions
                  that it does not own, and leaves alone.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              unclaimedCount:
                description: UnclaimedCount is how many such objects there are.
                format: int32
                type: integer
              unsaved:
                description: Unsaved says that pacer has made changes that are not
                  yet in the device's saved configuration.
                type: boolean
              version:
                description: Version is the device's software version.
                type: string
            type: object
        type: object
    selectableFields:
    - jsonPath: .status.driver
    - jsonPath: .status.role
    served: true
    storage: true
    subresources:
      status: {}
