---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
    helm.sh/resource-policy: keep
  name: rolloutrevisions.pacer.dev
spec:
  group: pacer.dev
  names:
    kind: RolloutRevision
    listKind: RolloutRevisionList
    plural: rolloutrevisions
    singular: rolloutrevision
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .app
      name: App
      type: string
    - jsonPath: .revision
      name: Revision
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          RolloutRevision holds one app definition of a Rollout's history, with its env, which may hold secrets.
          Only pacer makes one. It goes when the history no longer lists it, or when the Rollout does.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          app:
            description: App is the id of the Rollout's app.
            type: string
          definition:
            description: Definition is the app definition as JSON.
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
          revision:
            description: Revision is the version's name.
            type: string
        required:
        - app
        - definition
        - revision
        type: object
    served: true
    storage: true
    subresources: {}
