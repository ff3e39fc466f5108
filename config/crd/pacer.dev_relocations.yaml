---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
    helm.sh/resource-policy: keep
  name: relocations.pacer.dev
spec:
  group: pacer.dev
  names:
    categories:
    - pacer
    kind: Relocation
    listKind: RelocationList
    plural: relocations
    singular: relocation
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.app
      name: App
      type: string
    - jsonPath: .status.size
      name: Size
      type: integer
    - jsonPath: .status.instances
      name: Instances
      type: integer
    - jsonPath: .status.atRisk
      name: At Risk
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          Relocation is pacer's record of moving the tasks of one app that has no Rollout. It remembers the
          app's own size while spares run, and goes when the app is back at that size. Only pacer makes one.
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
            description: Spec names the app.
            properties:
              app:
                description: App is the Marathon app's id. It cannot change.
                maxLength: 1024
                type: string
                x-kubernetes-validations:
                - message: cannot change
                  rule: self == oldSelf
            required:
            - app
            type: object
          status:
            description: Status is the progress. pacer keeps none of it in memory.
            properties:
              atRisk:
                description: AtRisk is the number of its tasks on hosts that must
                  be cleared.
                format: int32
                type: integer
              blocked:
                description: Blocked says that nothing moves until a person acts.
                type: boolean
              deployments:
                description: Deployments are the running deployments that pacer began.
                  It overrides no other.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              draining:
                description: Draining lists the tasks that were chosen to go.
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
              instances:
                description: Instances is its size in Marathon when last read, spares
                  included.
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
              message:
                description: Message says what the move waits for.
                type: string
              resize:
                description: Resize is written before Marathon is asked, so that pacer
                  can tell its own change from another's.
                properties:
                  appVersion:
                    description: AppVersion is the app's version in Marathon just
                      before.
                    type: string
                  at:
                    description: At is when it was last asked for.
                    format: date-time
                    type: string
                  configVersion:
                    description: ConfigVersion is when the app's definition had last
                      changed.
                    type: string
                  kill:
                    description: Kill says that tasks are killed with it.
                    type: boolean
                  to:
                    description: To is the size asked for.
                    format: int32
                    type: integer
                required:
                - at
                - to
                type: object
              size:
                description: 'Size is the app''s own size, at which it ends: what
                  it had at first, or what someone else has set since.'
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
