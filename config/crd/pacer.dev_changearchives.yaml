---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
    helm.sh/resource-policy: keep
  name: changearchives.pacer.dev
spec:
  group: pacer.dev
  names:
    kind: ChangeArchive
    listKind: ChangeArchiveList
    plural: changearchives
    singular: changearchive
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          ChangeArchive is one part of what pacer history shows: the changes that no longer fit on their objects,
          and those of objects that are gone. Only pacer makes one.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          cutAt:
            description: CutAt is the time of the newest change in the records that
              were dropped whole for lack of room.
            format: date-time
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
          records:
            description: Records has one item for each object.
            items:
              description: ChangeRecord is the archived changes of one object.
              properties:
                app:
                  description: App is the app id or deployment group that the object
                    belonged to.
                  type: string
                apps:
                  description: Apps are the latest apps of a deployment group. They
                    decide which tokens may read the record.
                  items:
                    type: string
                  type: array
                  x-kubernetes-list-type: atomic
                changes:
                  description: Changes has a line for each change, oldest first, with
                    tabs between its time, kind, who, what and why.
                  type: string
                cutAt:
                  description: CutAt is the time of the newest change that was dropped
                    for lack of room.
                  format: date-time
                  type: string
                name:
                  description: Name is the object's name, or the agent's host.
                  type: string
                object:
                  description: Object is service, rollout, device or agent.
                  type: string
              required:
              - name
              - object
              type: object
            type: array
            x-kubernetes-list-type: atomic
        type: object
    served: true
    storage: true
