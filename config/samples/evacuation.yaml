# Clears a Mesos agent of its tasks, as `pacer agent drain` does. Deleting the object calls that off.
apiVersion: pacer.dev/v1alpha1
kind: Evacuation
metadata:
  name: 192.0.2.7
spec:
  host: 192.0.2.7
  reason: kernel update
