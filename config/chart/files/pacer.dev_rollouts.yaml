---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
    helm.sh/resource-policy: keep
  name: rollouts.pacer.dev
spec:
  group: pacer.dev
  names:
    categories:
    - pacer
    kind: Rollout
    listKind: RolloutList
    plural: rollouts
    shortNames:
    - ro
    singular: rollout
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.app
      name: App
      type: string
    - jsonPath: .spec.method
      name: Method
      type: string
    - jsonPath: .status.wanted
      name: Wanted
      type: integer
    - description: Tasks of the target version that serve
      jsonPath: .status.happy
      name: Happy
      type: integer
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.target.app
      name: Target
      priority: 1
      type: string
    - jsonPath: .status.defaults.state
      name: Defaults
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
          Rollout is a Marathon app definition, a deployment method and a size. pacer starts the new
          version beside the old, and kills a task only after the load balancer has drained it.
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
            description: Spec is what should run, and how to get there.
            properties:
              app:
                description: |-
                  App is the Marathon app definition, kept whole. Its id cannot change. A change to
                  anything but instances makes a new version.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              autoscaling:
                description: Autoscaling takes the number of tasks from ZooKeeper,
                  in place of instances. Instances 0 still stops the app.
                properties:
                  instance:
                    description: Instance is the second part.
                    maxLength: 255
                    pattern: ^[A-Za-z0-9_][A-Za-z0-9_.-]*$
                    type: string
                  maxInstances:
                    description: MaxInstances is the greatest, and the number while
                      the node does not exist.
                    format: int32
                    maximum: 3000
                    minimum: 1
                    type: integer
                  minInstances:
                    description: MinInstances is the least number of tasks. Absent
                      means 1.
                    format: int32
                    minimum: 0
                    type: integer
                  service:
                    description: Service is the first part of the node's path.
                    maxLength: 255
                    pattern: ^[A-Za-z0-9_][A-Za-z0-9_.-]*$
                    type: string
                required:
                - instance
                - maxInstances
                - service
                type: object
                x-kubernetes-validations:
                - message: minInstances is above maxInstances
                  rule: '!has(self.minInstances) || self.minInstances <= self.maxInstances'
              blueGreen:
                description: BlueGreen tunes the bluegreen method.
                properties:
                  initialInstances:
                    description: InitialInstances is the size at which the new colour
                      starts. Absent means 1.
                    format: int32
                    minimum: 1
                    type: integer
                  stepDelay:
                    description: StepDelay is how long each step's tasks serve before
                      the next step. Absent means 5s.
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration such as 5s
                      rule: duration(self) >= duration('0s')
                type: object
              canary:
                description: Canary tunes the canary method.
                properties:
                  analysis:
                    description: Analysis holds Prometheus queries that must all be
                      within their limits for a step to end. It needs pacer's --prometheus.
                    items:
                      description: CanaryQuery is a Prometheus query whose result
                        must stay within limits.
                      properties:
                        failAfter:
                          description: FailAfter is how many readings beyond a limit,
                            with none within the limits between them, fail the canary.
                            Absent means 3.
                          format: int32
                          minimum: 1
                          type: integer
                        interval:
                          description: Interval is the time between two readings.
                            Absent means 10s.
                          type: string
                          x-kubernetes-validations:
                          - message: must be a duration such as 10s, and at least
                              1s
                            rule: duration(self) >= duration('1s')
                        max:
                          description: Max is the greatest.
                          type: number
                        min:
                          description: Min is the least value that any series may
                            have.
                          type: number
                        name:
                          description: Name identifies the query in the status.
                          maxLength: 63
                          pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]*$
                          type: string
                        query:
                          description: |-
                            Query is PromQL that gives a number or an instant vector. Inside its quoted strings, {{canary}} and {{stable}}
                            stand for the ids of the two Marathon apps, {{app}} for the id in spec.app, and {{revision}} for the new version's name.
                          maxLength: 2048
                          minLength: 1
                          type: string
                      required:
                      - name
                      - query
                      type: object
                      x-kubernetes-validations:
                      - message: set min, max or both
                        rule: has(self.min) || has(self.max)
                      - message: min is above max
                        rule: '!has(self.min) || !has(self.max) || self.min <= self.max'
                    maxItems: 10
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  errors:
                    description: Errors tunes the comparison of the two versions'
                      5xx answers and failed connections, which is on by default.
                    properties:
                      marginPercent:
                        description: |-
                          MarginPercent is by how many percentage points the canary's share of bad requests may exceed the
                          stable version's. Absent means 2, and 100 turns the comparison off.
                        format: int32
                        maximum: 100
                        minimum: 0
                        type: integer
                      minRequests:
                        description: MinRequests is how many requests the canary must
                          have had before it passes or fails. Absent means 20.
                        format: int32
                        minimum: 1
                        type: integer
                      required:
                        description: |-
                          Required holds a step until the canary has passed. Otherwise one that cannot be judged, for
                          want of requests or of a load balancer that counts them, goes on.
                        type: boolean
                    type: object
                  steps:
                    description: |-
                      Steps are taken in order, and then the new version gets all traffic.
                      Absent means 10 percent for a minute, then 50 percent for a minute.
                    items:
                      description: CanaryStep is one share of traffic, and the pause
                        at it.
                      properties:
                        pause:
                          description: Pause is how long the step lasts once the load
                            balancers have the weight. Absent means until promoted.
                          type: string
                          x-kubernetes-validations:
                          - message: must be a duration such as 5m
                            rule: duration(self) >= duration('0s')
                        weight:
                          description: Weight is the new version's share of traffic
                            in percent. It runs that share of the tasks, rounded up.
                          format: int32
                          maximum: 100
                          minimum: 1
                          type: integer
                      required:
                      - weight
                      type: object
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              drain:
                description: Drain says what must happen before a task is killed.
                properties:
                  delay:
                    description: Delay is the wait of method Delay. Absent means 1m.
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration such as 1m
                      rule: duration(self) >= duration('0s')
                  http:
                    description: HTTP holds the calls of method HTTP.
                    properties:
                      drain:
                        description: Drain tells the task to finish its work. It may
                          be called more than once.
                        properties:
                          method:
                            description: Method is the HTTP method. Absent means GET
                              for a drain call, and POST for preKill.
                            enum:
                            - GET
                            - POST
                            - PUT
                            - PATCH
                            - DELETE
                            type: string
                          successCodes:
                            description: SuccessCodes lists the statuses that mean
                              success, such as 200-299,404. Absent means 200-299.
                            maxLength: 255
                            pattern: ^[1-5][0-9]{2}(-[1-5][0-9]{2})?(,[1-5][0-9]{2}(-[1-5][0-9]{2})?)*$
                            type: string
                          timeout:
                            description: Timeout is how long the answer may take.
                              Absent means 15s.
                            type: string
                            x-kubernetes-validations:
                            - message: must be a duration such as 15s, above zero
                                and at most 1m
                              rule: duration(self) > duration('0s') && duration(self)
                                <= duration('1m')
                          url:
                            description: URL is where the request goes.
                            maxLength: 2048
                            pattern: ^https?://[^/\s]+(/\S*)?$
                            type: string
                        required:
                        - url
                        type: object
                      safeToKill:
                        description: SafeToKill succeeds once the task may be killed.
                        properties:
                          method:
                            description: Method is the HTTP method. Absent means GET
                              for a drain call, and POST for preKill.
                            enum:
                            - GET
                            - POST
                            - PUT
                            - PATCH
                            - DELETE
                            type: string
                          successCodes:
                            description: SuccessCodes lists the statuses that mean
                              success, such as 200-299,404. Absent means 200-299.
                            maxLength: 255
                            pattern: ^[1-5][0-9]{2}(-[1-5][0-9]{2})?(,[1-5][0-9]{2}(-[1-5][0-9]{2})?)*$
                            type: string
                          timeout:
                            description: Timeout is how long the answer may take.
                              Absent means 15s.
                            type: string
                            x-kubernetes-validations:
                            - message: must be a duration such as 15s, above zero
                                and at most 1m
                              rule: duration(self) > duration('0s') && duration(self)
                                <= duration('1m')
                          url:
                            description: URL is where the request goes.
                            maxLength: 2048
                            pattern: ^https?://[^/\s]+(/\S*)?$
                            type: string
                        required:
                        - url
                        type: object
                      undrain:
                        description: Undrain tells the task that it stays after all.
                          Absent means no call.
                        properties:
                          method:
                            description: Method is the HTTP method. Absent means GET
                              for a drain call, and POST for preKill.
                            enum:
                            - GET
                            - POST
                            - PUT
                            - PATCH
                            - DELETE
                            type: string
                          successCodes:
                            description: SuccessCodes lists the statuses that mean
                              success, such as 200-299,404. Absent means 200-299.
                            maxLength: 255
                            pattern: ^[1-5][0-9]{2}(-[1-5][0-9]{2})?(,[1-5][0-9]{2}(-[1-5][0-9]{2})?)*$
                            type: string
                          timeout:
                            description: Timeout is how long the answer may take.
                              Absent means 15s.
                            type: string
                            x-kubernetes-validations:
                            - message: must be a duration such as 15s, above zero
                                and at most 1m
                              rule: duration(self) > duration('0s') && duration(self)
                                <= duration('1m')
                          url:
                            description: URL is where the request goes.
                            maxLength: 2048
                            pattern: ^https?://[^/\s]+(/\S*)?$
                            type: string
                        required:
                        - url
                        type: object
                    required:
                    - drain
                    - safeToKill
                    type: object
                  method:
                    description: |-
                      Method LoadBalancer, the default, waits until no load balancer has a connection to the task.
                      Delay waits a fixed time and HTTP asks the task, both after it left the load balancers. None kills at once.
                    enum:
                    - LoadBalancer
                    - Delay
                    - HTTP
                    - None
                    type: string
                  onTimeout:
                    description: OnTimeout Kill, the default, kills a task that is
                      still busy and records what was cut. Wait never does.
                    enum:
                    - Kill
                    - Wait
                    type: string
                  preKill:
                    description: PreKill is sent the drained tasks as JSON, by default
                      in a POST. They are killed only once it succeeds.
                    properties:
                      method:
                        description: Method is the HTTP method. Absent means GET for
                          a drain call, and POST for preKill.
                        enum:
                        - GET
                        - POST
                        - PUT
                        - PATCH
                        - DELETE
                        type: string
                      successCodes:
                        description: SuccessCodes lists the statuses that mean success,
                          such as 200-299,404. Absent means 200-299.
                        maxLength: 255
                        pattern: ^[1-5][0-9]{2}(-[1-5][0-9]{2})?(,[1-5][0-9]{2}(-[1-5][0-9]{2})?)*$
                        type: string
                      timeout:
                        description: Timeout is how long the answer may take. Absent
                          means 15s.
                        type: string
                        x-kubernetes-validations:
                        - message: must be a duration such as 15s, above zero and
                            at most 1m
                          rule: duration(self) > duration('0s') && duration(self)
                            <= duration('1m')
                      url:
                        description: URL is where the request goes.
                        maxLength: 2048
                        pattern: ^https?://[^/\s]+(/\S*)?$
                        type: string
                    required:
                    - url
                    type: object
                  timeout:
                    description: Timeout is how long a task may stay busy after it
                      left the load balancers. Absent means 5m.
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration such as 5m, above zero
                      rule: duration(self) > duration('0s')
                type: object
                x-kubernetes-validations:
                - message: http and method HTTP go together
                  rule: has(self.http) == (has(self.method) && self.method == 'HTTP')
                - message: delay needs method Delay
                  rule: '!has(self.delay) || (has(self.method) && self.method == ''Delay'')'
              fallback:
                description: Fallback gives the fields that neither app nor the shared
                  defaults set. App files put PaaSTA's defaults here.
                properties:
                  backoffFactor:
                    description: BackoffFactor multiplies the wait after each failed
                      launch.
                    format: int32
                    minimum: 0
                    type: integer
                  disk:
                    description: Disk is each task's disk space, in MiB.
                    format: int32
                    minimum: 0
                    type: integer
                  maxLaunchDelaySeconds:
                    description: MaxLaunchDelaySeconds is the longest such wait.
                    format: int32
                    minimum: 0
                    type: integer
                  mem:
                    description: Mem is each task's memory, in MiB.
                    format: int32
                    minimum: 0
                    type: integer
                type: object
              idPolicy:
                description: |-
                  IDPolicy is Keep, under which the app has its own id at rest, or Versioned, under which each version is an
                  app of its own. Absent means Keep for a new Rollout, unless versioned apps run or the method is bluegreen,
                  and after that whatever status.idPolicy says.
                enum:
                - Keep
                - Versioned
                type: string
              instances:
                description: |-
                  Instances is the wanted number of tasks. Absent means the number in the app definition,
                  or else the number that already runs, or else 1.
                format: int32
                maximum: 3000
                minimum: 0
                type: integer
              marginPercent:
                description: |-
                  MarginPercent is the share of the wanted tasks that crossover keeps serving. Absent means 100,
                  or less if the app's upgradeStrategy allows that and leaves no other room for new tasks.
                format: int32
                maximum: 100
                minimum: 1
                type: integer
              method:
                default: crossover
                description: Method is how one version replaces another.
                enum:
                - crossover
                - upthendown
                - downthenup
                - brutal
                - down
                - bluegreen
                - canary
                type: string
              minUpPercent:
                description: MinUpPercent is the share of a service's load balancers
                  on which a happy task is up. Absent means 100.
                format: int32
                maximum: 100
                minimum: 1
                type: integer
              minUptime:
                description: MinUptime is how long a new task must have run before
                  it counts as happy. Absent means no time.
                type: string
                x-kubernetes-validations:
                - message: must be a duration such as 30s
                  rule: duration(self) >= duration('0s')
              onDeadline:
                description: |-
                  OnDeadline is what happens if the new version is not happy by the progress deadline: Stall,
                  the default, stops with the old version serving, and Rollback goes back to it.
                enum:
                - Stall
                - Rollback
                type: string
              paused:
                description: Paused stops the rollout where it is. Drained tasks still
                  return to service if they are needed.
                type: boolean
              progressDeadline:
                description: ProgressDeadline is how long the rollout may make no
                  progress, pauses aside. Absent means 10m.
                type: string
                x-kubernetes-validations:
                - message: must be a duration such as 10m, above zero
                  rule: duration(self) > duration('0s')
              request:
                description: Request asks for one action, once. The pacer rollout
                  commands write it.
                properties:
                  action:
                    description: |-
                      Action Promote ends a canary's step and PromoteFull all its steps. Abort goes back to the stable
                      version. Undo does too or, after a finished rollout, goes to the version before. Retry takes up
                      spec.app again after any of those or a missed deadline. Restart replaces every task.
                      TakeOver drains and deletes the apps of the group that pacer did not make.
                    enum:
                    - Promote
                    - PromoteFull
                    - Abort
                    - Undo
                    - Retry
                    - Restart
                    - TakeOver
                    type: string
                  to:
                    description: To is the number in status.history to which an Undo
                      goes, even if that version was given up.
                    format: int32
                    minimum: 1
                    type: integer
                  token:
                    description: Token is a copy of status.requestToken. Each works
                      once, so applying an old manifest repeats nothing.
                    maxLength: 64
                    minLength: 1
                    type: string
                required:
                - action
                - token
                type: object
                x-kubernetes-validations:
                - message: to needs action Undo
                  rule: '!has(self.to) || self.action == ''Undo'''
              restartToken:
                description: RestartToken is part of the version, so changing it replaces
                  every task. App files put their secrets' digest here.
                maxLength: 255
                type: string
            required:
            - app
            type: object
          status:
            default:
              observedGeneration: -1
            description: Status is the rollout's progress.
            properties:
              app:
                description: App is the id in spec.app, made absolute.
                type: string
              atRisk:
                description: AtRisk is the number of tasks, of any version, on hosts
                  that must be cleared.
                format: int32
                type: integer
              autoscaled:
                description: Autoscaled is the last good number from ZooKeeper, before
                  spec.autoscaling bounds it.
                format: int32
                type: integer
              canary:
                description: Canary has both versions' figures and the verdict on
                  the latest canary.
                properties:
                  message:
                    description: Message gives the grounds.
                    type: string
                  queries:
                    description: Queries holds the latest reading of each query in
                      spec.canary.analysis.
                    items:
                      description: QueryAnalysis is the latest reading of one query.
                      properties:
                        breaches:
                          description: Breaches counts the readings beyond a limit
                            since the last one within the limits.
                          format: int32
                          type: integer
                        message:
                          description: Message gives the grounds.
                          type: string
                        name:
                          description: Name is the query's name in the spec.
                          type: string
                        query:
                          description: Query is the text that is sent, with its placeholders
                            filled in.
                          type: string
                        readAt:
                          description: ReadAt is when the reading was asked for.
                          format: date-time
                          type: string
                        value:
                          description: Value is that of the series which is nearest
                            to a limit, or furthest beyond one. Absent means no data.
                          type: string
                        verdict:
                          description: Verdict is Passing, Failed, Inconclusive, which
                            holds the step, or NotJudged, which does not.
                          type: string
                      required:
                      - name
                      - query
                      - verdict
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  revision:
                    description: Revision is the name of the version on trial.
                    type: string
                  sample:
                    description: Sample is what the load balancers and Prometheus
                      are asked for. Absent means that the trial is over.
                    properties:
                      requestedBy:
                        description: RequestedBy names the writer, as in a drain.
                        type: string
                      round:
                        description: Round changes when a step begins and when its
                          pause is over, so that it ends on evidence that is read
                          afterwards.
                        format: int32
                        type: integer
                      token:
                        description: Token is new for each trial. Counts start from
                          zero when it changes.
                        maxLength: 64
                        type: string
                    required:
                    - token
                    type: object
                  services:
                    description: Services holds the load balancers' counts.
                    items:
                      description: ServiceAnalysis compares the two versions on one
                        service.
                      properties:
                        message:
                          description: Message gives the grounds.
                          type: string
                        name:
                          description: Name is the name of the LoadBalancerService.
                          type: string
                        passed:
                          description: Passed is the part of the total that has passed
                            and is set aside, so that a good start hides no later
                            fault.
                          properties:
                            canary:
                              description: Canary is the new version's.
                              properties:
                                failures:
                                  description: Failures is how many had their connection
                                    refused, cut or timed out.
                                  format: int64
                                  type: integer
                                requests:
                                  description: Requests is how many were answered
                                    or failed. One that is retried counts for each
                                    member that it went to.
                                  format: int64
                                  type: integer
                                serverErrors:
                                  description: ServerErrors is how many of those got
                                    a 5xx answer.
                                  format: int64
                                  type: integer
                                unanswered:
                                  description: Unanswered is how many more were sent,
                                    and have neither an answer nor a failure.
                                  format: int64
                                  type: integer
                              required:
                              - requests
                              type: object
                            stable:
                              description: Stable is the old version's.
                              properties:
                                failures:
                                  description: Failures is how many had their connection
                                    refused, cut or timed out.
                                  format: int64
                                  type: integer
                                requests:
                                  description: Requests is how many were answered
                                    or failed. One that is retried counts for each
                                    member that it went to.
                                  format: int64
                                  type: integer
                                serverErrors:
                                  description: ServerErrors is how many of those got
                                    a 5xx answer.
                                  format: int64
                                  type: integer
                                unanswered:
                                  description: Unanswered is how many more were sent,
                                    and have neither an answer nor a failure.
                                  format: int64
                                  type: integer
                              required:
                              - requests
                              type: object
                          required:
                          - canary
                          - stable
                          type: object
                        since:
                          description: Since is when the requests that are being judged
                            began.
                          format: date-time
                          type: string
                        total:
                          description: Total counts the requests since the canary
                            first had traffic. Absent means that no load balancer
                            counts them.
                          properties:
                            canary:
                              description: Canary is the new version's.
                              properties:
                                failures:
                                  description: Failures is how many had their connection
                                    refused, cut or timed out.
                                  format: int64
                                  type: integer
                                requests:
                                  description: Requests is how many were answered
                                    or failed. One that is retried counts for each
                                    member that it went to.
                                  format: int64
                                  type: integer
                                serverErrors:
                                  description: ServerErrors is how many of those got
                                    a 5xx answer.
                                  format: int64
                                  type: integer
                                unanswered:
                                  description: Unanswered is how many more were sent,
                                    and have neither an answer nor a failure.
                                  format: int64
                                  type: integer
                              required:
                              - requests
                              type: object
                            stable:
                              description: Stable is the old version's.
                              properties:
                                failures:
                                  description: Failures is how many had their connection
                                    refused, cut or timed out.
                                  format: int64
                                  type: integer
                                requests:
                                  description: Requests is how many were answered
                                    or failed. One that is retried counts for each
                                    member that it went to.
                                  format: int64
                                  type: integer
                                serverErrors:
                                  description: ServerErrors is how many of those got
                                    a 5xx answer.
                                  format: int64
                                  type: integer
                                unanswered:
                                  description: Unanswered is how many more were sent,
                                    and have neither an answer nor a failure.
                                  format: int64
                                  type: integer
                              required:
                              - requests
                              type: object
                          required:
                          - canary
                          - stable
                          type: object
                        verdict:
                          description: Verdict is Passing, Failed, Inconclusive, which
                            holds the step, or NotJudged, which does not.
                          type: string
                      required:
                      - name
                      - verdict
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  verdict:
                    description: Verdict is Passing, Failed, Inconclusive, which holds
                      the step, or NotJudged, which does not.
                    type: string
                required:
                - revision
                - verdict
                type: object
              changes:
                description: Changes holds the latest changes of this status, for
                  pacer history.
                type: string
              conditions:
                description: |-
                  Conditions are Ready, whose message says what the rollout waits for, and, while they hold,
                  Reconciling, Stalled and Degraded. Autoscaled says whether ZooKeeper decides the size.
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
              cuts:
                description: Cuts lists the latest 20 tasks that were killed at their
                  drain timeout since the target or size last changed.
                items:
                  description: Cut is a task that was killed while it was busy, or
                    not known to be idle.
                  properties:
                    at:
                      description: At is when the kill was decided.
                      format: date-time
                      type: string
                    connections:
                      description: Connections is how many the load balancers counted.
                        Absent means that none could count.
                      format: int64
                      type: integer
                    message:
                      description: Message says what the drain was still waiting for.
                      type: string
                    taskID:
                      description: TaskID is Marathon's id of the task.
                      type: string
                  required:
                  - at
                  - message
                  - taskID
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              defaults:
                description: Defaults holds the shared defaults that are merged under
                  spec.app, and says whether newer ones wait.
                properties:
                  foundRevision:
                    description: |-
                      FoundRevision is the version that already ran spec.app, with defaults that are not known, when the
                      Rollout was made. It stands for spec.app until the Rollout takes the defaults or spec.app changes.
                    type: string
                  foundSpec:
                    description: FoundSpec is the hash that spec.app had then, without
                      any defaults.
                    type: string
                  message:
                    description: Message explains any state but Current.
                    type: string
                  pending:
                    description: Pending are newer defaults that would change the
                      app. It takes them in its turn, or with its next deploy.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  pendingSince:
                    description: PendingSince is since when it has been behind. Turns
                      go in this order, and then by name.
                    format: date-time
                    type: string
                  readAt:
                    description: ReadAt is when pacer read the newer of the two.
                    format: date-time
                    type: string
                  state:
                    description: |-
                      State is Current; Waiting for a turn; Rolling, which takes one of the places that --defaults-max-rolling
                      allows; Held, when it cannot take a turn; or Off, when pacer runs without --defaults-dir.
                    type: string
                  taken:
                    description: Taken are the defaults that are merged under spec.app.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  turnAt:
                    description: TurnAt is when its last turn began. The next turn
                      of any Rollout is spaced from the latest of these.
                    format: date-time
                    type: string
                  turnRevision:
                    description: TurnRevision is the version that its turn is for,
                      until that is complete.
                    type: string
                  unproven:
                    description: Unproven says that no version has been completed
                      with the taken defaults.
                    type: boolean
                type: object
              draining:
                description: Draining lists the tasks that were chosen to go, at most
                  500 at a time.
                items:
                  description: DrainingTask is a task that was chosen to go.
                  properties:
                    approved:
                      description: Approved says that the preKill call succeeded.
                      type: boolean
                    callError:
                      description: CallError is why the latest HTTP call for the task
                        failed.
                      type: string
                    connections:
                      description: Connections is how many are open on all load balancers.
                        Absent means unknown.
                      format: int64
                      type: integer
                    offlineAt:
                      description: OfflineAt is when the load balancers had taken
                        it out. The drain's delay and timeout count from then.
                      format: date-time
                      type: string
                    returning:
                      description: Returning says that the drain is called off, and
                        waits for the HTTP undrain call.
                      type: boolean
                    safe:
                      description: Safe says that the task's safeToKill call succeeded.
                      type: boolean
                    taskID:
                      description: TaskID is Marathon's id of the task.
                      type: string
                    token:
                      description: Token is that of the drain in each of the group's
                        services.
                      type: string
                    told:
                      description: Told says that the task accepted the HTTP drain
                        call.
                      type: boolean
                    wasDown:
                      description: WasDown says that the task was not serving when
                        it was chosen.
                      type: boolean
                  required:
                  - taskID
                  - token
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              group:
                description: 'Group is the group that this Rollout has claimed: its
                  app id, or the deployment group in its labels.'
                type: string
              happy:
                description: Happy is the number of happy tasks of the target version.
                format: int32
                type: integer
              history:
                description: History lists the latest 20 turns to a version, oldest
                  first.
                items:
                  description: HistoryEntry is one turn of a Rollout to a version.
                    A RolloutRevision has the definition.
                  properties:
                    by:
                      description: By is who asked. Absent means unknown.
                      type: string
                    cause:
                      description: |-
                        Cause is Deploy, Defaults, Restart, Retry, Abort, Undo, Rollback when pacer went back by itself,
                        Edit when someone changed the app in Marathon, or Found for a version that was there before the history began.
                      type: string
                    changes:
                      description: Changes names the fields that differ from the entry
                        before. Of env it has only a count.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    finishedAt:
                      description: FinishedAt is when the result became final.
                      format: date-time
                      type: string
                    message:
                      description: Message says why the version stalled or was given
                        up.
                      type: string
                    number:
                      description: Number counts from 1, and is never used again.
                      format: int32
                      type: integer
                    repeats:
                      description: Repeats is the number of the latest earlier entry
                        with the same definition.
                      format: int32
                      type: integer
                    result:
                      description: Result is Progressing, Paused or Stalled, and in
                        the end Complete, RolledBack or Superseded.
                      type: string
                    revision:
                      description: Revision is the version's name.
                      type: string
                    startedAt:
                      description: StartedAt is when pacer took the version up. Absent
                        for one that was found.
                      format: date-time
                      type: string
                  required:
                  - cause
                  - number
                  - result
                  - revision
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              idPolicy:
                description: IDPolicy is the policy in force. Absent beside a target
                  means Versioned.
                enum:
                - Keep
                - Versioned
                type: string
              inPlace:
                description: InPlace is present while an app that cannot be copied
                  is updated, and says what capacity that costs.
                properties:
                  cause:
                    description: Cause says why no copy can run.
                    type: string
                  failure:
                    description: Failure says why the update was called off before
                      Marathon took it. A Retry or another version ends it.
                    type: string
                  instances:
                    description: Instances is the app's size before the update, which
                      it gets back if the update is called off.
                    format: int32
                    type: integer
                  leastServing:
                    description: LeastServing is how many tasks the app's upgradeStrategy
                      keeps serving. 0 means an outage.
                    format: int32
                    type: integer
                  message:
                    description: Message says all that in a sentence.
                    type: string
                  mostTasks:
                    description: MostTasks is how many tasks Marathon's restart may
                      run or wait for, while it lasts.
                    format: int32
                    type: integer
                  readyAt:
                    description: ReadyAt is since when the drains are done and only
                      the write to Marathon is missing.
                    format: date-time
                    type: string
                  revision:
                    description: Revision is the version that the app is updated to.
                    type: string
                  undrained:
                    description: Undrained is how many tasks Marathon kills at moments
                      of its own choice, with no drain.
                    format: int32
                    type: integer
                required:
                - cause
                - leastServing
                - message
                - revision
                - undrained
                type: object
              instances:
                description: Instances is the number of tasks of all versions.
                format: int32
                type: integer
              kills:
                description: Kills are written before Marathon is asked, and stay
                  until a later read shows the outcome.
                items:
                  description: Kill is a request to kill tasks and shrink their app,
                    which may or may not have reached Marathon.
                  properties:
                    app:
                      description: App is the id of the tasks' app.
                      type: string
                    appVersion:
                      description: AppVersion is the app's version in Marathon just
                        before. A kill that lands changes it.
                      type: string
                    at:
                      description: At is when the kill was decided.
                      format: date-time
                      type: string
                    tasks:
                      description: Tasks are the ids of the tasks.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                  required:
                  - app
                  - appVersion
                  - at
                  - tasks
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              lastRequest:
                description: LastRequest is the answer to the latest request.
                properties:
                  accepted:
                    description: Accepted is false if the request changed nothing.
                    type: boolean
                  action:
                    description: |-
                      Action Promote ends a canary's step and PromoteFull all its steps. Abort goes back to the stable
                      version. Undo does too or, after a finished rollout, goes to the version before. Retry takes up
                      spec.app again after any of those or a missed deadline. Restart replaces every task.
                      TakeOver drains and deletes the apps of the group that pacer did not make.
                    enum:
                    - Promote
                    - PromoteFull
                    - Abort
                    - Undo
                    - Retry
                    - Restart
                    - TakeOver
                    type: string
                  message:
                    description: Message says what was done, or why not.
                    type: string
                  to:
                    description: To is the number in status.history to which an Undo
                      goes, even if that version was given up.
                    format: int32
                    minimum: 1
                    type: integer
                  token:
                    description: Token is a copy of status.requestToken. Each works
                      once, so applying an old manifest repeats nothing.
                    maxLength: 64
                    minLength: 1
                    type: string
                required:
                - accepted
                - action
                - message
                - token
                type: object
                x-kubernetes-validations:
                - message: to needs action Undo
                  rule: '!has(self.to) || self.action == ''Undo'''
              observedGeneration:
                description: ObservedGeneration is the generation that the status
                  describes; -1 until pacer has seen the object.
                format: int64
                type: integer
              own:
                description: Own describes the app under the Rollout's own id, if
                  the policy is Keep.
                properties:
                  asked:
                    description: Asked are the sizes that pacer has asked for and
                      not yet seen. Any other new size is someone else's.
                    items:
                      format: int32
                      type: integer
                    type: array
                    x-kubernetes-list-type: atomic
                  askedAt:
                    description: AskedAt is when pacer last wrote to the app, while
                      the outcome is open or stale tasks run.
                    format: date-time
                    type: string
                  configVersion:
                    description: ConfigVersion is Marathon's lastConfigChangeAt for
                      that definition.
                    type: string
                  instances:
                    description: Instances is the app's size when it was last read.
                    format: int32
                    type: integer
                  revision:
                    description: Revision is the version whose definition the app
                      has.
                    type: string
                  scaled:
                    description: Scaled is someone else's size, while it stands in
                      for the Rollout's.
                    properties:
                      instances:
                        description: Instances is that size.
                        format: int32
                        type: integer
                      insteadOf:
                        description: InsteadOf is the size that the Rollout asked
                          for then. Asking for another ends this one.
                        format: int32
                        type: integer
                      revision:
                        description: Revision is the hash that spec.app had then.
                          A new one ends this size too.
                        type: string
                    required:
                    - instances
                    - insteadOf
                    type: object
                  staleUpTo:
                    description: StaleUpTo is the app's version in Marathon before
                      its update, while tasks of that or an older version run.
                    type: string
                  update:
                    description: Update is written before Marathon is given a definition,
                      and stays until a later read shows the outcome.
                    properties:
                      accepted:
                        description: Accepted says that Marathon has answered with
                          success.
                        type: boolean
                      appVersion:
                        description: AppVersion is the app's version in Marathon just
                          before. Absent if the app is being created.
                        type: string
                      fingerprint:
                        description: Fingerprint tells that definition from one that
                          someone else sent meanwhile.
                        type: string
                      revision:
                        description: Revision is the version that was sent.
                        type: string
                    required:
                    - fingerprint
                    - revision
                    type: object
                type: object
              phase:
                description: Phase is Progressing, Paused, Stalled, Complete, or RolledBack
                  when an earlier version runs in place of spec.app.
                type: string
              pins:
                additionalProperties:
                  type: string
                description: Pins are the labels that keep the names and ports on
                  the devices the same for every version.
                type: object
              previous:
                description: Previous is the stable version before that, to which
                  an undo goes.
                properties:
                  app:
                    description: App is the id of the Marathon app that runs it, or
                      will.
                    type: string
                  definition:
                    description: |-
                      Definition is the app definition, from which the version can be made again.
                      Its env is a reference into the RolloutEnv.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  givenUp:
                    description: GivenUp says that the rollout went back from this
                      version, so no undo goes to it.
                    type: boolean
                  name:
                    description: Name is a hash of the definition, with a suffix after
                      a restart.
                    type: string
                required:
                - definition
                - name
                type: object
              progress:
                description: Progress is what the progress deadline counts from. It
                  is absent at rest and in a pause.
                properties:
                  at:
                    description: At is when it was made.
                    format: date-time
                    type: string
                  happy:
                    description: Happy is the most happy tasks seen so far. Only more
                      count as progress, so a task that flaps makes none.
                    format: int32
                    type: integer
                required:
                - at
                type: object
              requestToken:
                description: RequestToken is what the next spec.request must carry.
                type: string
              setback:
                description: Setback says why the rollout has stopped moving towards
                  spec.app. A new spec.app or a Retry ends it.
                properties:
                  goingBack:
                    description: GoingBack says that the target is an earlier version.
                      Otherwise the rollout stands still.
                    type: boolean
                  message:
                    description: Message gives the detail.
                    type: string
                  reason:
                    description: Reason is Aborted, Undone, DeadlineExceeded, Refused,
                      Restored or NewStore.
                    type: string
                  revision:
                    description: Revision is the hash of the spec.app that was given
                      up.
                    type: string
                required:
                - reason
                - revision
                type: object
              settingsFrom:
                description: 'SettingsFrom is the app whose labels configure the load
                  balancers: the stable one while it exists.'
                type: string
              stable:
                description: Stable is the last version that was rolled out in full,
                  or the app that was taken over.
                properties:
                  app:
                    description: App is the id of the Marathon app that runs it, or
                      will.
                    type: string
                  definition:
                    description: |-
                      Definition is the app definition, from which the version can be made again.
                      Its env is a reference into the RolloutEnv.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  givenUp:
                    description: GivenUp says that the rollout went back from this
                      version, so no undo goes to it.
                    type: boolean
                  name:
                    description: Name is a hash of the definition, with a suffix after
                      a restart.
                    type: string
                required:
                - definition
                - name
                type: object
              step:
                description: Step counts the canary or bluegreen steps that are behind
                  the target version.
                format: int32
                type: integer
              stepReachedAt:
                description: StepReachedAt is when the pause of the present step began.
                format: date-time
                type: string
              target:
                description: Target is the version that the rollout moves towards.
                properties:
                  app:
                    description: App is the id of the Marathon app that runs it, or
                      will.
                    type: string
                  definition:
                    description: |-
                      Definition is the app definition, from which the version can be made again.
                      Its env is a reference into the RolloutEnv.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  givenUp:
                    description: GivenUp says that the rollout went back from this
                      version, so no undo goes to it.
                    type: boolean
                  name:
                    description: Name is a hash of the definition, with a suffix after
                      a restart.
                    type: string
                required:
                - definition
                - name
                type: object
              versions:
                description: Versions describes each app that pacer made or took over.
                  It changes no other.
                items:
                  description: VersionStatus describes one app of the group.
                  properties:
                    app:
                      description: App is the Marathon app's id.
                      type: string
                    connections:
                      description: Connections is the sum over its draining tasks.
                        Absent means that none drains, or that a count is unknown.
                      format: int64
                      type: integer
                    draining:
                      description: Draining is how many were chosen to go.
                      format: int32
                      type: integer
                    happy:
                      description: Happy is how many run, are healthy and ready, and
                        are up on the load balancers.
                      format: int32
                      type: integer
                    instances:
                      description: Instances is the app's size in Marathon.
                      format: int32
                      type: integer
                    revision:
                      description: Revision is the version's name. Absent for an app
                        that pacer did not make.
                      type: string
                    tasks:
                      description: Tasks is how many tasks it has, in any state short
                        of ended.
                      format: int32
                      type: integer
                    wantedWeight:
                      description: WantedWeight is the share of traffic, in percent,
                        that the canary step asks for.
                      format: int32
                      type: integer
                    weight:
                      description: Weight is the share that the load balancers have
                        accepted. It grows with the happy tasks.
                      format: int32
                      type: integer
                  required:
                  - app
                  - happy
                  - instances
                  - tasks
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              wanted:
                description: Wanted is the number of tasks that the target version
                  should have in the end.
                format: int32
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      scale:
        specReplicasPath: .spec.instances
        statusReplicasPath: .status.instances
      status: {}
